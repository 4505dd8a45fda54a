/* What `rec` tells the user while it records, and at the end. */
#pragma once

#include "record/scribe.h"

void status_show_progress(uint64_t elapsed_ns, uint64_t samples, uint64_t lost, uint64_t size);

/* `is_unwound`: the stacks could have reached their root, so the share that did is of interest. */
void status_show_result(const struct scribe_totals *totals, const struct output *output,
			bool has_samples, bool is_unwound);
