/* Turns one segment's ids into the model's. Stacks are expanded once each, when first needed. */
#pragma once

#include "format/segment.h"
#include "report/query.h"

/* Zeroed, with `model` and `query` set, is ready. */
struct translator {
	struct model *model;
	struct query *query;
	const struct trace_segment *segment;
	size_t fact_count;
	u32_vector events;
	u32_vector threads;
	u32_vector series;
	/* These hold an id plus 1, or 0 until it is needed. */
	u32_vector modules;
	u32_vector functions;
	u32_vector stacks; /* by node */
	struct map places; /* by function and call site: where its frames start in `place_frames` */
	u32_vector place_frames; /* for each place, a count and then the frames, outermost first */
	u32_vector path;
};

/* Forgets the previous segment's ids. */
void translator_reset(struct translator *translator);

/* Takes in what the latest block has added to the segment. */
void translator_update(struct translator *translator, const struct trace_segment *segment);

/* The stack with a frame on top that is no code, such as [runnable]. */
uint32_t translator_mark(struct translator *translator, uint32_t stack, const char *name);

uint32_t translator_expand(struct translator *translator, const struct trace_sample *sample);

static inline uint32_t translator_stack(struct translator *translator,
					const struct trace_sample *sample)
{
	uint32_t known = translator->stacks.items[sample->node];

	if (known && sample->node >= STACK_END_SLOTS && !translator->query->is_by_address)
		return known - 1;
	return translator_expand(translator, sample);
}
