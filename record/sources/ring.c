#include "record/sources/ring.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "common/memory.h"

#define MAX_RECORD_SIZE UINT16_MAX
#define LARGEST_MAPPING (PATH_MAX + 256)
#define CACHE_LINE 64
#define PREFETCHED_SIZE 1024

void ring_init(struct ring *ring, void *mapping, size_t data_size)
{
	*ring = (struct ring){
		.control = mapping,
		.data = (const uint8_t *)mapping + sysconf(_SC_PAGESIZE),
		.size = data_size,
	};
	ring->head = ring->tail = ring->earlier_tail = ring->control->data_tail;
}

void ring_deinit(struct ring *ring)
{
	free(ring->joined);
}

void ring_load_head(struct ring *ring)
{
	/* Pairs with the kernel's barrier between writing records and moving the head. */
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	ring->may_have_overflowed |=
		ring->head - ring->earlier_tail + ring->largest_size + LARGEST_MAPPING > ring->size;
	ring->earlier_tail = ring->tail;
}

static void store_tail(struct ring *ring, uint64_t tail)
{
	ring->tail = tail;
	/* Our reads of the record must be done before the kernel may write over it. */
	__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
}

/*
 * Samples with stack copies are all one size and far apart, so each would start with misses in the
 * TLB and the cache. A sample's last word, which says how much was copied, adjoins the next one.
 */
static void prefetch_following(const struct ring *ring, size_t size)
{
	uint64_t next = ring->tail + size;

	if (size < PREFETCHED_SIZE || next + size > ring->head)
		return;
	for (uint64_t at = next; at < next + PREFETCHED_SIZE; at += CACHE_LINE)
		__builtin_prefetch(ring->data + (at & (ring->size - 1)));
	__builtin_prefetch(ring->data + ((next + size - 1) & (ring->size - 1)));
}

const struct perf_event_header *ring_peek(struct ring *ring)
{
	if (ring->tail == ring->head)
		return NULL;

	/* Records are 8-aligned, so a header is never split. */
	size_t offset = (size_t)(ring->tail & (ring->size - 1));
	const struct perf_event_header *record = (const void *)(ring->data + offset);
	size_t until_end = (size_t)ring->size - offset;
	size_t size = record->size;

	/* Only a faulty driver writes such a size, and nothing after it can be found. */
	if (size < sizeof(*record) || size % sizeof(uint64_t) || size > ring->head - ring->tail ||
	    size > ring->size) {
		ring->broken_count++;
		store_tail(ring, ring->head & ~(uint64_t)(sizeof(uint64_t) - 1));
		ring->head = ring->tail;
		return NULL;
	}
	prefetch_following(ring, size);
	if (size <= until_end)
		return record;
	if (!ring->joined)
		ring->joined = memory_resize(NULL, MAX_RECORD_SIZE, 1);
	memcpy(ring->joined, record, until_end);
	memcpy(ring->joined + until_end, ring->data, size - until_end);
	return (const struct perf_event_header *)ring->joined;
}

void ring_consume(struct ring *ring, const struct perf_event_header *record)
{
	ring->largest_size = MAX(ring->largest_size, record->size);
	store_tail(ring, ring->tail + record->size);
}
