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

void ring_merge_drain(struct ring_merge *merge, struct decoder *decoder, uint64_t cut_ns)
{
	struct merge_entry *heap = vector_reserve(&merge->heap, merge->rings.count);
	size_t count = 0;

	vector_for_each (ring, &merge->rings)
		ring_load_head(*ring);
	vector_for_each (ring, &merge->rings) {
		heap[count].ring = *ring;
		count += peek(&heap[count], decoder, cut_ns);
	}
	for (size_t at = count / 2; at--;)
		sift_down(heap, count, at);
	while (count) {
		decoder_take(decoder, heap->record);
		ring_consume(heap->ring, heap->record);
		if (!peek(heap, decoder, cut_ns))
			*heap = heap[--count];
		sift_down(heap, count, 0);
	}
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
