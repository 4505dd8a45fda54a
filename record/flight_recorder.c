#include "record/flight_recorder.h"

#include "common/clock.h"
#include "common/log.h"
#include "format/writer.h"

#define DEFAULT_MAX_SIZE (64 << 20)
#define SEGMENTS_KEPT 10

struct kept_segment {
	byte_buffer blocks;
	uint64_t end_ns;
	struct scribe_totals totals;
};

struct flight_recorder {
	VECTOR(struct kept_segment) segments; /* the last is open */
	byte_buffer header;
	uint64_t keep_ns;
	uint64_t max_size;
	uint64_t size;
	uint64_t segment_start_ns;
	uint64_t end_ns;
	struct scribe_totals dropped;
	uint64_t dropped_until_ns;
};

struct flight_recorder *flight_recorder_create(uint64_t start_ns, uint64_t keep_ns,
					       uint64_t max_size)
{
	struct flight_recorder *recorder = memory_new(struct flight_recorder);

	recorder->keep_ns = keep_ns;
	recorder->max_size = max_size ? max_size : DEFAULT_MAX_SIZE;
	recorder->segment_start_ns = start_ns;
	trace_put_header(&recorder->header);
	recorder->size = recorder->header.count;
	vector_extend(&recorder->segments, 1);
	return recorder;
}

void flight_recorder_destroy(struct flight_recorder *recorder)
{
	if (!recorder)
		return;
	vector_for_each (segment, &recorder->segments)
		vector_deinit(&segment->blocks);
	vector_deinit(&recorder->segments);
	vector_deinit(&recorder->header);
	free(recorder);
}

bool flight_recorder_segment_is_due(const struct flight_recorder *recorder, uint64_t time_ns)
{
	return time_ns - recorder->segment_start_ns >= recorder->keep_ns / SEGMENTS_KEPT ||
	       vector_last(&recorder->segments).blocks.count >= recorder->max_size / SEGMENTS_KEPT;
}

bool flight_recorder_block_is_due(const struct flight_recorder *recorder, size_t size)
{
	return size >= recorder->max_size / 3;
}

static void drop_oldest(struct flight_recorder *recorder)
{
	struct kept_segment *oldest = recorder->segments.items;

	recorder->size -= oldest->blocks.count;
	recorder->dropped = oldest->totals;
	recorder->dropped_until_ns = oldest->end_ns;
	vector_deinit(&oldest->blocks);
	vector_splice(&recorder->segments, 0, 1, 0);
}

void flight_recorder_add(struct flight_recorder *recorder, const byte_buffer *block,
			 uint64_t end_ns, bool ends_segment, const struct scribe_totals *totals)
{
	struct kept_segment *open = &vector_last(&recorder->segments);

	buffer_put(&open->blocks, block->items, block->count);
	open->end_ns = recorder->end_ns = end_ns;
	open->totals = *totals;
	recorder->size += block->count;
	while (recorder->segments.count > 1 &&
	       (recorder->size > recorder->max_size ||
		end_ns - recorder->segments.items[0].end_ns >= recorder->keep_ns))
		drop_oldest(recorder);
	if (ends_segment) {
		vector_push(&recorder->segments, { 0 });
		recorder->segment_start_ns = end_ns;
	}
}

uint64_t flight_recorder_size(const struct flight_recorder *recorder)
{
	return recorder->size;
}

void flight_recorder_totals(const struct flight_recorder *recorder, struct scribe_totals *totals)
{
	totals->samples -= recorder->dropped.samples;
	totals->complete -= recorder->dropped.complete;
	totals->lost -= recorder->dropped.lost;
}

bool flight_recorder_write(const struct flight_recorder *recorder, struct output *output,
			   struct error *error)
{
	uint64_t kept_ns = recorder->end_ns - recorder->dropped_until_ns;

	if (recorder->dropped_until_ns && kept_ns < recorder->keep_ns)
		log_note("only the last %.1f s fit in memory; a larger --max-size keeps more",
			 (double)kept_ns / NS_PER_S);
	if (!output_write(output, recorder->header.items, recorder->header.count, error))
		return false;
	vector_for_each (segment, &recorder->segments) {
		if (!output_write(output, segment->blocks.items, segment->blocks.count, error))
			return false;
	}
	return true;
}
