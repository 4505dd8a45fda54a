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
	uint64_t from_us;   /* the wanted range, from that start */
	uint64_t to_us;
	uint64_t unscaled_ns;
	VECTOR(bool) shown_events; /* by the segment's ids */
	VECTOR(struct sample) samples;
};

void selector_init(struct selector *selector, struct report *report);
void selector_deinit(struct selector *selector);

void selector_take_block(struct selector *selector, const struct trace_segment *segment,
			 bool starts_segment);
