#include "record/sources/ring_merge.h"

static void sift_down(struct merge_entry *heap, size_t count, size_t at)
{
	struct merge_entry entry = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
		if (entry.time_ns <= heap[child].time_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = entry;
}

static bool peek(struct merge_entry *entry, const struct decoder *decoder, uint64_t cut_ns)
{
	entry->record = ring_peek(entry->ring);
	if (!entry->record)
		return false;
	entry->time_ns = decoder_time(decoder, entry->record);
	return entry->time_ns <= cut_ns;
}

static void take(const struct merge_entry *entry, struct decoder *decoder)
{
	struct ring *ring = entry->ring;
	bool is_sample = entry->record->type == PERF_RECORD_SAMPLE;

	decoder_take(decoder, entry->record);
	ring_consume(ring, entry->record);
	if (!ring->may_have_overflowed || ring->tail != ring->head)
		return;
	/* A loss is reported with the ring's next record, but the task may go on elsewhere. */
	if (!is_sample)
		collector_doubt_maps(decoder->collector);
	ring->may_have_overflowed = false;
}

static void load_heads(struct ring_merge *merge)
{
	vector_for_each (ring, &merge->rings) {
		ring_load_head(*ring);
		merge->may_have_overflowed |= (*ring)->may_have_overflowed;
		/* Taking its last record has dealt with that, and no further one may come. */
		(*ring)->may_have_overflowed &= (*ring)->tail != (*ring)->head;
	}
}

void ring_merge_drain(struct ring_merge *merge, struct decoder *decoder, uint64_t cut_ns)
{
	struct merge_entry *heap = vector_reserve(&merge->heap, merge->rings.count);
	size_t count = 0;

	load_heads(merge);
	vector_for_each (ring, &merge->rings) {
		heap[count].ring = *ring;
		count += peek(&heap[count], decoder, cut_ns);
	}
	for (size_t at = count / 2; at--;)
		sift_down(heap, count, at);
	while (count) {
		take(heap, decoder);
		if (!peek(heap, decoder, cut_ns))
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
	/* A ring may have filled up while we were at it. */
	load_heads(merge);
	vector_for_each (ring, &merge->rings) {
		collector_add_gap(decoder->collector, TRACE_GAP_LOST_RECORDS, decoder->time_ns,
				  (*ring)->broken_count);
		(*ring)->broken_count = 0;
	}
}

void ring_merge_deinit(struct ring_merge *merge)
{
	vector_deinit(&merge->rings);
	vector_deinit(&merge->heap);
}
