#include "record/transcriber.h"

#include <sys/param.h>

#include "common/clock.h"
#include "record/clock_history.h"
#include "record/stacks/namer.h"

/* Ids in the current segment are stored plus 1; 0 means that it has not been told yet. */

struct known_thread {
	struct thread_message info;
	uint32_t id;
};

struct known_series {
	struct series_message info;
	struct trace_reading latest;
	bool has_reading;
	uint32_t id;
};

struct transcriber {
	struct trace_writer *writer;
	struct namer *namer;
	struct clock_history clocks;
	VECTOR(struct known_thread) threads; /* by slot */
	VECTOR(struct known_series) series;
};

struct transcriber *transcriber_create(struct trace_writer *writer)
{
	struct transcriber *transcriber = memory_new(struct transcriber);

	transcriber->writer = writer;
	transcriber->namer = namer_create(writer);
	return transcriber;
}

void transcriber_destroy(struct transcriber *transcriber)
{
	vector_for_each (known, &transcriber->threads)
		thread_message_deinit(&known->info);
	vector_for_each (known, &transcriber->series)
		series_message_deinit(&known->info);
	vector_deinit(&transcriber->threads);
	vector_deinit(&transcriber->series);
	clock_history_deinit(&transcriber->clocks);
	namer_destroy(transcriber->namer);
	free(transcriber);
}

static uint32_t thread_id(struct transcriber *transcriber, uint32_t slot)
{
	struct known_thread *known = &transcriber->threads.items[slot];

	if (!known->id)
		known->id = 1 + trace_writer_add_thread(transcriber->writer, &known->info.thread);
	return known->id - 1;
}

static void take_sample(struct transcriber *transcriber, const void *body)
{
	const struct sample_message *message = body;
	const u32_vector *frames = namer_stack(transcriber->namer, message);
	struct trace_sample sample = {
		.time_us = message->time_ns / NS_PER_US,
		.weight = message->weight,
		.thread = thread_id(transcriber, message->thread_slot),
		.cpu = message->cpu,
		.event = message->event,
		.mhz = clock_history_mhz(&transcriber->clocks, message->cpu, message->time_ns),
	};

	trace_writer_add_sample(transcriber->writer, &sample, message->end, frames->items,
				frames->count);
}

static void take_thread(struct transcriber *transcriber, const void *body)
{
	const struct thread_message *message = body;

	vector_extend(&transcriber->threads, message->slot + 1);
	thread_message_deinit(&transcriber->threads.items[message->slot].info);
	transcriber->threads.items[message->slot] = (struct known_thread){ .info = *message };
}

static void take_usage(struct transcriber *transcriber, const void *body)
{
	struct trace_usage usage = *(const struct trace_usage *)body;

	usage.thread = thread_id(transcriber, usage.thread);
	trace_writer_add_usage(transcriber->writer, usage);
}

static void take_module(struct transcriber *transcriber, const void *body)
{
	namer_add_module(transcriber->namer, body);
}

static void take_module_gone(struct transcriber *transcriber, const void *body)
{
	namer_remove_module(transcriber->namer, *(const uint32_t *)body);
}

static void take_jit_map(struct transcriber *transcriber, const void *body)
{
	namer_grow_jit_map(transcriber->namer, body);
}

static void take_event(struct transcriber *transcriber, const void *body)
{
	trace_writer_add_event(transcriber->writer, body);
}

static void take_series(struct transcriber *transcriber, const void *body)
{
	const struct series_message *message = body;

	vector_extend(&transcriber->series, message->slot + 1);
	transcriber->series.items[message->slot].info = *message;
}

static void write_reading(struct transcriber *transcriber, struct known_series *known,
			  struct trace_reading reading)
{
	if (!known->id)
		known->id = 1 + trace_writer_add_series(transcriber->writer, &known->info.series);
	reading.series = known->id - 1;
	trace_writer_add_reading(transcriber->writer, &reading);
}

static void take_reading(struct transcriber *transcriber, const void *body)
{
	const struct trace_reading *reading = body;
	struct known_series *known = &transcriber->series.items[reading->series];
	uint32_t mhz = reading->state == TRACE_READING_VALID ? (uint32_t)reading->value : 0;

	if (known->info.is_clock)
		clock_history_add(&transcriber->clocks, known->info.clock,
				  (struct clock_reading){ reading->time_us * NS_PER_US, mhz });
	if (!known->has_reading || reading->time_us >= known->latest.time_us)
		known->latest = *reading;
	known->has_reading = true;
	write_reading(transcriber, known, *reading);
}

static void take_gap(struct transcriber *transcriber, const void *body)
{
	trace_writer_add_gap(transcriber->writer, *(const struct trace_gap *)body);
}

static void take_fact(struct transcriber *transcriber, const void *body)
{
	const struct trace_fact *fact = body;

	trace_writer_set_fact(transcriber->writer, fact->key, fact->value);
}

void transcriber_take(struct transcriber *transcriber, const struct message_header *message)
{
	static void (*const takers[MESSAGE_KINDS])(struct transcriber *, const void *) = {
		[MESSAGE_SAMPLE] = take_sample,   [MESSAGE_THREAD] = take_thread,
		[MESSAGE_USAGE] = take_usage,     [MESSAGE_MODULE] = take_module,
		[MESSAGE_JIT_MAP] = take_jit_map, [MESSAGE_MODULE_GONE] = take_module_gone,
		[MESSAGE_EVENT] = take_event,     [MESSAGE_SERIES] = take_series,
		[MESSAGE_READING] = take_reading, [MESSAGE_GAP] = take_gap,
		[MESSAGE_FACT] = take_fact,
	};

	takers[message->kind](transcriber, message + 1);
	/* The writer has made its own copies of these. */
	if (message->kind == MESSAGE_EVENT || message->kind == MESSAGE_FACT)
		message_deinit(message);
}

void transcriber_advance(struct transcriber *transcriber, uint64_t time_ns)
{
	clock_history_forget(&transcriber->clocks, time_ns - MIN(time_ns, NS_PER_S));
}

void transcriber_start_segment(struct transcriber *transcriber, uint64_t time_ns)
{
	namer_start_segment(transcriber->namer);
	vector_for_each (known, &transcriber->threads)
		known->id = 0;
	vector_for_each (known, &transcriber->series) {
		struct trace_reading level = known->latest;

		known->id = 0;
		level.time_us = MAX(level.time_us, time_ns / NS_PER_US);
		/* What the probe measured a while ago says nothing about now. */
		if (known->has_reading && trace_reading_lasts(&known->info.series, &level) &&
		    !known->info.clock.reach_ns)
			write_reading(transcriber, known, level);
	}
}
