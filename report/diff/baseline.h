/* The trace of `--diff`, read through the same filters as the new one, into a report of its own. */
#pragma once

#include "report/report.h"

/* Feeds `view`, with `state` as its state. `base` is zeroed; call baseline_deinit in any case. */
bool baseline_read(struct report *base, struct report *new, const struct view *view, void *state,
		   struct error *error);
bool baseline_is_incomplete(const struct report *base);
void baseline_deinit(struct report *base);
