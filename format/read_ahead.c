#include "format/read_ahead.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

struct read_ahead {
	struct trace_reader *reader;
	pthread_t thread;
	sem_t is_asked;
	sem_t is_answered;
	bool has_asked;
	bool is_closed;
	struct trace_segment copy;

	/* The answer. */
	enum trace_step step;
	struct trace_position position;
	struct error error;
};

static void *run(void *argument)
{
	struct read_ahead *ahead = argument;

	while (!TEMP_FAILURE_RETRY(sem_wait(&ahead->is_asked)) && !ahead->is_closed) {
		ahead->step = trace_reader_next(ahead->reader, &ahead->position, &ahead->error);
		sem_post(&ahead->is_answered);
	}
	return NULL;
}

struct read_ahead *read_ahead_create(struct trace_reader *reader)
{
	struct read_ahead *ahead = memory_new(struct read_ahead);

	ahead->reader = reader;
	sem_init(&ahead->is_asked, false, 0);
	sem_init(&ahead->is_answered, false, 0);
	if (!pthread_create(&ahead->thread, NULL, run, ahead))
		return ahead;
	free(ahead);
	return NULL;
}

void read_ahead_destroy(struct read_ahead *ahead)
{
	if (!ahead)
		return;
	ahead->is_closed = true;
	sem_post(&ahead->is_asked);
	pthread_join(ahead->thread, NULL);
	trace_segment_deinit(&ahead->copy);
	free(ahead);
}

enum trace_step read_ahead_next(struct read_ahead *ahead, struct trace_position *position,
				struct error *error)
{
	if (!ahead->has_asked)
		sem_post(&ahead->is_asked);
	TEMP_FAILURE_RETRY(sem_wait(&ahead->is_answered));

	enum trace_step step = ahead->step;

	*position = ahead->position;
	*error = ahead->error;
	if (step == TRACE_STEP_BLOCK) {
		trace_segment_hand_over(position->segment, &ahead->copy, position->starts_segment);
		position->segment = &ahead->copy;
	}
	ahead->has_asked = step != TRACE_STEP_RECORDING && step != TRACE_STEP_DONE &&
			   step != TRACE_STEP_FAILED;
	if (ahead->has_asked)
		sem_post(&ahead->is_asked);
	return step;
}
