#include "record/queue.h"

#include <sys/param.h>

#include "common/clock.h"
#include "record/messages.h"

/* Room for many seconds of samples while the output stalls. */
#define FULL_SIZE (64 << 20)
#define WAITING_SENDER_SIZE (2 << 20)
#define WORTH_WAKING_SIZE (256 << 10)
/* Very deep stacks would fill megabytes while they were held. */
#define UNHELD_SIZE (768 << 10)
/* What piled up during a stall is given back. */
#define MAX_SPARES 32

void queue_init(struct queue *queue)
{
	pthread_condattr_t monotonic;

	*queue = (struct queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				 .has_room = PTHREAD_COND_INITIALIZER };
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&queue->has_work, &monotonic);
	for (enum queue_lane lane = 0; lane < QUEUE_LANES; lane++)
		queue->last[lane] = &queue->first[lane];
}

static void free_batches(struct batch *batch)
{
	for (struct batch *next; batch; batch = next) {
		next = batch->next;
		messages_discard(&batch->messages);
		free(batch);
	}
}

void queue_deinit(struct queue *queue)
{
	for (enum queue_lane lane = 0; lane < QUEUE_LANES; lane++)
		free_batches(queue->first[lane]);
	free_batches(queue->spares);
	pthread_cond_destroy(&queue->has_work);
}

void queue_add(struct queue *queue, enum queue_lane lane, byte_buffer *messages, uint64_t time_ns)
{
	struct batch *batch = NULL;

	pthread_mutex_lock(&queue->lock);
	/* Fresh memory costs a page fault for each 4 KiB, so the large buffers go round. */
	if (lane == QUEUE_SAMPLES && queue->spares) {
		batch = queue->spares;
		queue->spares = batch->next;
		queue->spare_count--;
	} else {
		batch = memory_new(struct batch);
	}

	byte_buffer empty = batch->messages;

	*batch = (struct batch){ .messages = *messages, .time_ns = time_ns, .lane = lane };
	*messages = empty;
	*queue->last[lane] = batch;
	queue->last[lane] = &batch->next;
	queue->size += batch->messages.count;
	if (queue->size >= WORTH_WAKING_SIZE)
		pthread_cond_signal(&queue->has_work);
	pthread_mutex_unlock(&queue->lock);
}

bool queue_is_full(const struct queue *queue)
{
	return atomic_load_explicit(&queue->size, memory_order_relaxed) >= FULL_SIZE;
}

void queue_wait_for_room(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (queue->size >= WAITING_SENDER_SIZE)
		pthread_cond_wait(&queue->has_room, &queue->lock);
	pthread_mutex_unlock(&queue->lock);
}

static void raise_flag(struct queue *queue, bool *flag)
{
	pthread_mutex_lock(&queue->lock);
	*flag = true;
	pthread_cond_signal(&queue->has_work);
	pthread_mutex_unlock(&queue->lock);
}

void queue_hurry(struct queue *queue)
{
	raise_flag(queue, &queue->is_urgent);
}

void queue_close(struct queue *queue)
{
	raise_flag(queue, &queue->is_closed);
}

static struct batch *take_first(struct queue *queue, enum queue_lane lane)
{
	struct batch *batch = queue->first[lane];

	queue->first[lane] = batch->next;
	if (!batch->next)
		queue->last[lane] = &queue->first[lane];
	queue->size -= batch->messages.count;
	pthread_cond_signal(&queue->has_room);
	return batch;
}

static struct batch *take_ready(struct queue *queue, uint64_t hold_ns, uint64_t now)
{
	const struct batch *samples = queue->first[QUEUE_SAMPLES];

	if (queue->first[QUEUE_READINGS])
		return take_first(queue, QUEUE_READINGS);
	if (samples && (!hold_ns || queue->is_urgent || queue->is_closed ||
			queue->size >= UNHELD_SIZE || samples->time_ns + hold_ns <= now))
		return take_first(queue, QUEUE_SAMPLES);
	return NULL;
}

struct batch *queue_take(struct queue *queue, uint64_t hold_ns, uint64_t due_ns, bool *is_closed)
{
	struct batch *batch;
	uint64_t now = clock_now_ns();

	pthread_mutex_lock(&queue->lock);
	while (!(batch = take_ready(queue, hold_ns, now)) && !queue->is_closed && now < due_ns) {
		struct timespec due = clock_deadline_of(MIN(due_ns, now + NS_PER_S));

		queue->is_urgent = false;
		pthread_cond_timedwait(&queue->has_work, &queue->lock, &due);
		now = clock_now_ns();
	}
	*is_closed = queue->is_closed;
	pthread_mutex_unlock(&queue->lock);
	return batch;
}

void queue_recycle(struct queue *queue, struct batch *batch)
{
	batch->next = NULL;
	batch->messages.count = 0;
	if (batch->lane != QUEUE_SAMPLES || queue->spare_count >= MAX_SPARES)
		return free_batches(batch);
	pthread_mutex_lock(&queue->lock);
	batch->next = queue->spares;
	queue->spares = batch;
	queue->spare_count++;
	pthread_mutex_unlock(&queue->lock);
}
