/* Samples from perf_event_open. */
#pragma once

#include "record/sources/source.h"

struct source *perf_source_open(const struct settings *settings, const struct targets *targets,
				struct collector *collector, struct error *error);
