/* Passes a block's rows through the filters to the view. */
#pragma once

#include "report/report.h"
#include "report/translator.h"

/* Zeroed, then selector_init. */
struct selector {
	struct report *report;
	struct translator translator;
	uint64_t start_us;  /* of the recording, on its own clock */
	uint64_t offset_us; /* of that start on the report's */
	struct time_window window;
	uint64_t wall_remainder_ns;
	struct map remainders; /* of rescaling: by thread and stack, nanoseconds plus 1 */
	VECTOR(struct earlier_level {
		struct trace_reading reading;
		bool is_present;
	}) earlier_levels;         /* by series */
	VECTOR(bool) shown_events; /* by the segment's ids */
	VECTOR(struct sample) samples;
};

void selector_init(struct selector *selector, struct report *report);
void selector_deinit(struct selector *selector);

void selector_take_block(struct selector *selector, const struct trace_segment *segment,
			 bool starts_segment);

/* Call after each recording, which has lasted so long. */
void selector_end_recording(struct selector *selector, uint64_t duration_us);
