/*
 * Takes the records of several rings in time order, where they lie. Taken ring by ring, a sample
 * could come before the record of the mapping that it is in.
 */
#pragma once

#include "record/sources/decoder.h"
#include "record/sources/ring.h"

struct merge_entry {
	uint64_t time_ns;
	const struct perf_event_header *record;
	struct ring *ring;
};

/* Zeroed is empty. */
struct ring_merge {
	VECTOR(struct ring *) rings;
	VECTOR(struct merge_entry) heap;
	bool may_have_overflowed; /* any of them, until the owner clears it */
};

/* Decodes every record up to `cut_ns`, a time read before this call. Later ones stay. */
void ring_merge_drain(struct ring_merge *merge, struct decoder *decoder, uint64_t cut_ns);
void ring_merge_deinit(struct ring_merge *merge);
