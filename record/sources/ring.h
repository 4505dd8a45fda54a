/*
 * The reading side of a perf ring buffer, which lperf has too. The kernel adds records and moves
 * the head; we take them and move the tail. Both only grow, and are masked to index the data.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head; /* as last loaded */
	uint64_t tail;
	uint64_t earlier_tail;    /* as the head was last loaded */
	uint16_t largest_size;    /* of a record so far */
	bool may_have_overflowed; /* until the reader clears it */
	uint8_t *joined;          /* holds a record that wraps around the end */
	uint64_t broken_count;    /* times that malformed records were skipped */
};

/* `mapping` is the control page, followed by `data_size` bytes. */
void ring_init(struct ring *ring, void *mapping, size_t data_size);
void ring_deinit(struct ring *ring);

/* Makes the records that have been added so far visible to ring_peek. */
void ring_load_head(struct ring *ring);

/* The oldest record, in one piece and valid until ring_consume; NULL if there is none. */
const struct perf_event_header *ring_peek(struct ring *ring);

/* Gives the record's room back to the kernel. */
void ring_consume(struct ring *ring, const struct perf_event_header *record);
