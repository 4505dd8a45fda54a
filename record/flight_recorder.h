/* `--last`: keeps the latest segments in memory. Each can be read alone, so old ones just go. */
#pragma once

#include "record/scribe.h"

struct flight_recorder;

/* `max_size` may be 0, for the default. */
struct flight_recorder *flight_recorder_create(uint64_t start_ns, uint64_t keep_ns,
					       uint64_t max_size);
void flight_recorder_destroy(struct flight_recorder *recorder);

/* Segments are short, so that little more than the time asked for is kept. */
bool flight_recorder_segment_is_due(const struct flight_recorder *recorder, uint64_t time_ns);

/* Whether a block of this size, before compression, is large for the memory allowed. */
bool flight_recorder_block_is_due(const struct flight_recorder *recorder, size_t size);

/* `totals` are those of the whole run, up to the end of this block. */
void flight_recorder_add(struct flight_recorder *recorder, const byte_buffer *block,
			 uint64_t end_ns, bool ends_segment, const struct scribe_totals *totals);

uint64_t flight_recorder_size(const struct flight_recorder *recorder);

/* Takes what has been dropped out of the whole run's totals. */
void flight_recorder_totals(const struct flight_recorder *recorder, struct scribe_totals *totals);

bool flight_recorder_write(const struct flight_recorder *recorder, struct output *output,
			   struct error *error);
