#include "record/scribe.h"

#include <sys/param.h>

#include "common/clock.h"
#include "common/log.h"
#include "record/flight_recorder.h"
#include "record/thread.h"
#include "record/transcriber.h"

/* Together with the drain's interval, these keep what a killed recorder loses to a second. */
#define BLOCK_INTERVAL_NS (750 * NS_PER_MS)
#define SAMPLE_HOLD_NS (150 * NS_PER_MS)

/* Under --max-size, room for what a message usually adds to the last block, and for the end. */
#define SIZE_RESERVE 4096

struct scribe {
	pthread_t thread;
	struct queue *queue;
	struct output *output;
	struct scribe_options options;
	struct trace_writer *writer;
	struct transcriber *transcriber;
	struct flight_recorder *flight; /* or NULL */
	byte_buffer block;
	uint64_t time_ns; /* all samples up to here have been taken */
	struct scribe_totals totals;
	struct scribe_totals written_totals;
	struct error error;
	_Atomic enum scribe_state state;
	atomic_uint_least64_t size;
};

static void state_wall_clock(struct scribe *scribe)
{
	struct trace_wall_clock clock = scribe->options.wall_clock;

	if (scribe->options.is_live) {
		time_t now = time(NULL);
		struct tm local;

		clock.time_us = clock_now_ns() / NS_PER_US;
		clock.unix_us = clock_read_ns(CLOCK_REALTIME) / NS_PER_US;
		clock.utc_offset_s = localtime_r(&now, &local) ? (int32_t)local.tm_gmtoff : 0;
	}
	if (clock.unix_us)
		trace_writer_set_wall_clock(scribe->writer, clock);
}

static void write_block(struct scribe *scribe)
{
	if (scribe->state != SCRIBE_WRITING)
		return;
	if (output_write(scribe->output, scribe->block.items, scribe->block.count, &scribe->error))
		scribe->size += scribe->block.count;
	else
		scribe->state = SCRIBE_FAILED;
}

static bool would_pass_max_size(const struct scribe *scribe, size_t size)
{
	uint64_t max_size = scribe->options.max_size;

	/* A flight recorder makes room by dropping segments, which must be small for that. */
	if (scribe->flight)
		return flight_recorder_block_is_due(scribe->flight, size);
	return scribe->size + size + SIZE_RESERVE > max_size;
}

/* One sample can bring any amount of names, so a block may prove too large. It is then left out. */
static void write_within_max_size(struct scribe *scribe, enum trace_boundary boundary,
				  const byte_buffer *end_before)
{
	byte_buffer *block = &scribe->block;
	uint64_t max_size = scribe->options.max_size;
	bool is_last = boundary != TRACE_ENDS_TRACE &&
		       would_pass_max_size(scribe, block->count + SIZE_RESERVE / 4);

	if (is_last)
		trace_writer_put_end(scribe->writer, block);
	if (scribe->size + block->count > max_size) {
		block->count = 0;
		buffer_put(block, end_before->items, end_before->count);
		scribe->totals = scribe->written_totals;
		is_last = true;
	}
	scribe->written_totals = scribe->totals;
	write_block(scribe);
	if (is_last && scribe->state == SCRIBE_WRITING)
		scribe->state = SCRIBE_REACHED_MAX_SIZE;
}

static void flush(struct scribe *scribe, enum trace_boundary boundary)
{
	AUTO_VECTOR byte_buffer end_before = { 0 };

	trace_writer_put_end(scribe->writer, &end_before);
	if (scribe->flight && flight_recorder_segment_is_due(scribe->flight, scribe->time_ns))
		boundary = MAX(boundary, TRACE_ENDS_SEGMENT);
	trace_writer_flush(scribe->writer, scribe->time_ns / NS_PER_US, boundary, &scribe->block);
	if (scribe->flight) {
		flight_recorder_add(scribe->flight, &scribe->block, scribe->time_ns,
				    boundary != TRACE_ENDS_BLOCK, &scribe->totals);
		scribe->size = flight_recorder_size(scribe->flight);
	} else if (scribe->options.max_size) {
		write_within_max_size(scribe, boundary, &end_before);
	} else {
		write_block(scribe);
	}
	scribe->block.count = 0;
	if (boundary == TRACE_ENDS_SEGMENT) {
		state_wall_clock(scribe);
		transcriber_start_segment(scribe->transcriber, scribe->time_ns);
	}
}

static void dump(struct scribe *scribe, uint64_t time_ns)
{
	AUTO_VECTOR byte_buffer end = { 0 };
	struct output output;
	struct error error;

	scribe->time_ns = MAX(scribe->time_ns, time_ns);
	flush(scribe, TRACE_ENDS_BLOCK);
	trace_writer_put_end(scribe->writer, &end);
	if (output_init_numbered(&output, scribe->output, &error) &&
	    flight_recorder_write(scribe->flight, &output, &error) &&
	    output_write(&output, end.items, end.count, &error) && output_finish(&output, &error))
		log_note("wrote %s", output.path);
	else
		log_error("%s", error.text);
	output_deinit(&output);
}

static void count(struct scribe_totals *totals, const struct message_header *message)
{
	const struct sample_message *sample = (const void *)(message + 1);
	const struct trace_gap *gap = (const void *)(message + 1);

	if (message->kind == MESSAGE_SAMPLE && sample->is_counted) {
		totals->samples++;
		totals->complete += sample->end == STACK_END_ROOT;
	} else if (message->kind == MESSAGE_GAP && gap->kind == TRACE_GAP_LOST_SAMPLES) {
		totals->lost += gap->count;
	}
}

static void take_message(struct scribe *scribe, const struct message_header *message)
{
	if (message->kind == MESSAGE_DUMP)
		return dump(scribe, *(const uint64_t *)(message + 1));
	if (trace_writer_segment_is_full(scribe->writer))
		flush(scribe, TRACE_ENDS_SEGMENT);
	else if (trace_writer_block_is_full(scribe->writer) ||
		 (scribe->options.max_size && scribe->state == SCRIBE_WRITING &&
		  would_pass_max_size(scribe, trace_writer_block_bound(scribe->writer))))
		flush(scribe, TRACE_ENDS_BLOCK);
	if (scribe->state == SCRIBE_WRITING)
		count(&scribe->totals, message);
	transcriber_take(scribe->transcriber, message);
}

static void take_batch(struct scribe *scribe, const struct batch *batch)
{
	messages_for_each (message, &batch->messages)
		take_message(scribe, message);
	if (batch->lane == QUEUE_SAMPLES) {
		scribe->time_ns = MAX(scribe->time_ns, batch->time_ns);
		transcriber_advance(scribe->transcriber, scribe->time_ns);
	}
}

static void *run(void *argument)
{
	struct scribe *scribe = argument;
	bool is_live = scribe->options.is_live;
	uint64_t due_ns = is_live ? clock_now_ns() + BLOCK_INTERVAL_NS : FOREVER;
	bool is_closed;

	/* With the header on disk at once, a recorder that is killed early still leaves a trace. */
	if (!scribe->flight) {
		trace_put_header(&scribe->block);
		write_block(scribe);
		scribe->block.count = 0;
	}
	state_wall_clock(scribe);
	for (;;) {
		struct batch *batch =
			queue_take(scribe->queue, is_live ? SAMPLE_HOLD_NS : 0, due_ns, &is_closed);

		if (batch) {
			take_batch(scribe, batch);
			queue_recycle(scribe->queue, batch);
		} else if (is_closed) {
			break;
		}
		/* A queue that never runs dry must not hold up the block for good. */
		if (!batch || clock_now_ns() > clock_after(due_ns, SAMPLE_HOLD_NS)) {
			due_ns = clock_now_ns() + BLOCK_INTERVAL_NS;
			flush(scribe, TRACE_ENDS_BLOCK);
		}
	}
	flush(scribe, TRACE_ENDS_TRACE);
	return NULL;
}

struct scribe *scribe_start(struct queue *queue, struct output *output,
			    struct scribe_options options)
{
	struct scribe *scribe = memory_new(struct scribe);

	scribe->queue = queue;
	scribe->output = output;
	scribe->options = options;
	scribe->time_ns = options.start_ns;
	scribe->writer = trace_writer_create(options.start_ns / NS_PER_US);
	scribe->transcriber = transcriber_create(scribe->writer);
	if (options.keep_last_ns)
		scribe->flight = flight_recorder_create(options.start_ns, options.keep_last_ns,
							options.max_size);
	scribe->thread = thread_start("rec-write", run, scribe);
	return scribe;
}

enum scribe_state scribe_state(const struct scribe *scribe)
{
	return scribe->state;
}

uint64_t scribe_size(const struct scribe *scribe)
{
	return scribe->size;
}

void scribe_abandon(struct scribe *scribe)
{
	struct scribe_totals totals;
	struct error ignored;

	scribe->state = SCRIBE_FAILED;
	scribe_finish(scribe, &totals, &ignored);
}

bool scribe_finish(struct scribe *scribe, struct scribe_totals *totals, struct error *error)
{
	queue_close(scribe->queue);
	pthread_join(scribe->thread, NULL);
	*error = scribe->error;
	*totals = scribe->totals;
	if (scribe->flight)
		flight_recorder_totals(scribe->flight, totals);
	totals->size = scribe->size;
	totals->reached_max_size = scribe->state == SCRIBE_REACHED_MAX_SIZE;

	bool is_written =
		scribe->state != SCRIBE_FAILED &&
		(!scribe->flight || flight_recorder_write(scribe->flight, scribe->output, error)) &&
		output_finish(scribe->output, error);

	flight_recorder_destroy(scribe->flight);
	transcriber_destroy(scribe->transcriber);
	trace_writer_destroy(scribe->writer);
	vector_deinit(&scribe->block);
	free(scribe);
	return is_written;
}
