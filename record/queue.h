/*
 * Carries batches of messages to the write thread. Adding never waits. The queue is bounded in that
 * senders drop samples and readings, and count them as lost, while it says that it is full.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "common/buffer.h"

/* Readings go ahead of the samples of the same time, which take their clock speed from them. */
enum queue_lane {
	QUEUE_READINGS,
	QUEUE_SAMPLES,
	QUEUE_LANES
};

struct batch {
	struct batch *next;
	byte_buffer messages;
	uint64_t time_ns; /* nothing in it is later */
	enum queue_lane lane;
};

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t has_room;
	struct batch *first[QUEUE_LANES];
	struct batch **last[QUEUE_LANES];
	struct batch *spares;
	atomic_size_t spare_count;
	atomic_size_t size;
	atomic_uint series_count;
	bool is_urgent;
	bool is_closed;
};

void queue_init(struct queue *queue);
void queue_deinit(struct queue *queue);

/* Takes the messages, and leaves an empty buffer. */
void queue_add(struct queue *queue, enum queue_lane lane, byte_buffer *messages, uint64_t time_ns);
bool queue_is_full(const struct queue *queue);

/* For a source that can wait, as a file can. */
void queue_wait_for_room(struct queue *queue);

/* Makes the write thread take everything now; after closing, for the last time. */
void queue_hurry(struct queue *queue);
void queue_close(struct queue *queue);

/*
 * Waits for a batch. Samples are held until they are `hold_ns` old. To save wake-ups, batches pile
 * up until `due_ns` unless they are many. NULL when that time has come, or the queue is closed, and
 * nothing is left to take. Hand the batch back with queue_recycle.
 */
struct batch *queue_take(struct queue *queue, uint64_t hold_ns, uint64_t due_ns, bool *is_closed);
void queue_recycle(struct queue *queue, struct batch *batch);
