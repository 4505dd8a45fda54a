/* Samples from /dev/lperf, in as many sessions as the recording needs. */
#pragma once

#include "record/sources/source.h"

struct source *lperf_source_open(const struct settings *settings, const struct targets *targets,
				 struct collector *collector, struct error *error);
