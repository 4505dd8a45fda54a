#include "format/writer.h"

#include <sys/param.h>

#include "common/clock.h"
#include "common/interner.h"
#include "format/block.h"
#include "format/stack_encoder.h"

/*
 * A segment's size trades restated names against the recorder's memory, the work to reach a given
 * time, and what one damaged byte takes with it.
 */
#define SEGMENT_NODES (192 << 10)
#define SEGMENT_FRAMES (48 << 10)
#define SEGMENT_ENTRIES (64 << 10)
#define SEGMENT_ROWS (192 << 10)
#define BLOCK_ROWS (32 << 10)
#define BLOCK_TEXT (1 << 20)

/* A CPU's previous sample, against which its next one is coded. */
struct lane {
	struct trace_sample sample;
	struct encoder_path path;
};

struct segment_state {
	struct stack_encoder stacks;
	VECTOR(struct lane) lanes;
	VECTOR(struct trace_reading) last_readings; /* by series */
	uint64_t last_reading_us;
	uint32_t thread_count;
	uint32_t module_count;
	uint32_t function_count;
	size_t row_count;
	size_t text_size;
};

struct trace_writer {
	ZSTD_CCtx *compressor;
	struct interner texts;
	VECTOR(struct trace_fact) facts;
	VECTOR(struct trace_event) events;
	struct segment_state segment;

	struct block_header header;
	byte_buffer columns[COLUMN_COUNT];
	byte_buffer record; /* the body being built */
	size_t block_rows;
};

static void put_text(struct trace_writer *writer, const char *text)
{
	buffer_put_string(&writer->record, text, TRACE_MAX_NAME);
}

static void put_number(struct trace_writer *writer, uint64_t number)
{
	buffer_put_varint(&writer->record, number);
}

static void end_record(struct trace_writer *writer, enum record_kind kind)
{
	byte_buffer *records = &writer->columns[COLUMN_RECORDS];

	buffer_put_varint(records, kind);
	buffer_put_varint(records, writer->record.count);
	buffer_put(records, writer->record.items, writer->record.count);
	writer->record.count = 0;
}

static void put_fact(struct trace_writer *writer, const struct trace_fact *fact)
{
	put_text(writer, fact->key);
	put_text(writer, fact->value);
	end_record(writer, RECORD_FACT);
}

static void put_event(struct trace_writer *writer, const struct trace_event *event)
{
	put_text(writer, event->name);
	put_number(writer, event->kind);
	put_number(writer, event->period_ns);
	put_number(writer, event->is_secondary);
	end_record(writer, RECORD_EVENT);
}

static void segment_state_deinit(struct segment_state *segment)
{
	stack_encoder_deinit(&segment->stacks);
	vector_for_each (lane, &segment->lanes) {
		vector_deinit(&lane->path.frames);
		vector_deinit(&lane->path.nodes);
	}
	vector_deinit(&segment->lanes);
	vector_deinit(&segment->last_readings);
}

static void start_segment(struct trace_writer *writer)
{
	segment_state_deinit(&writer->segment);
	writer->segment = (struct segment_state){ 0 };
	writer->header.flags = BLOCK_STARTS_SEGMENT;
	vector_for_each (fact, &writer->facts)
		put_fact(writer, fact);
	vector_for_each (event, &writer->events)
		put_event(writer, event);
}

struct trace_writer *trace_writer_create(uint64_t start_us)
{
	struct trace_writer *writer = memory_new(struct trace_writer);

	writer->compressor = ZSTD_createCCtx();
	writer->header = (struct block_header){
		.kind = BLOCK_KIND_DATA,
		.start_us = start_us,
		.end_us = start_us,
	};
	start_segment(writer);
	return writer;
}

void trace_writer_destroy(struct trace_writer *writer)
{
	if (!writer)
		return;
	segment_state_deinit(&writer->segment);
	for (enum column_tag tag = 0; tag < COLUMN_COUNT; tag++)
		vector_deinit(&writer->columns[tag]);
	vector_deinit(&writer->record);
	vector_deinit(&writer->facts);
	vector_deinit(&writer->events);
	interner_deinit(&writer->texts);
	ZSTD_freeCCtx(writer->compressor);
	free(writer);
}

void trace_writer_set_fact(struct trace_writer *writer, const char *key, const char *value)
{
	struct trace_fact new = { interner_text(&writer->texts, key),
				  interner_text(&writer->texts, value) };

	put_fact(writer, &new);
	vector_for_each (fact, &writer->facts) {
		if (fact->key == new.key) {
			*fact = new;
			return;
		}
	}
	vector_push(&writer->facts, new);
}

void trace_writer_set_wall_clock(struct trace_writer *writer, struct trace_wall_clock clock)
{
	put_number(writer, clock.time_us);
	put_number(writer, clock.unix_us);
	buffer_put_delta(&writer->record, (uint64_t)(int64_t)clock.utc_offset_s);
	end_record(writer, RECORD_WALL_CLOCK);
}

uint32_t trace_writer_add_event(struct trace_writer *writer, const struct trace_event *event)
{
	vector_push(&writer->events, *event);
	vector_last(&writer->events).name = interner_text(&writer->texts, event->name);
	put_event(writer, event);
	return (uint32_t)writer->events.count - 1;
}

uint32_t trace_writer_add_thread(struct trace_writer *writer, const struct trace_thread *thread)
{
	put_number(writer, thread->serial);
	put_number(writer, thread->pid);
	buffer_put_delta(&writer->record, (uint64_t)thread->tid - thread->pid);
	put_text(writer, thread->comm);
	put_text(writer, thread->process_comm);
	put_text(writer, thread->cgroup);
	end_record(writer, RECORD_THREAD);
	return writer->segment.thread_count++;
}

uint32_t trace_writer_add_module(struct trace_writer *writer, const struct trace_module *module)
{
	put_text(writer, module->path);
	put_text(writer, module->build_id);
	put_text(writer, module->names_from);
	put_number(writer, module->flags);
	end_record(writer, RECORD_MODULE);
	return writer->segment.module_count++;
}

uint32_t trace_writer_add_series(struct trace_writer *writer, const struct trace_series *series)
{
	uint64_t scale_bits;

	memcpy(&scale_bits, &series->scale, sizeof(scale_bits));
	put_text(writer, series->meter);
	put_text(writer, series->scope);
	put_text(writer, series->name);
	put_text(writer, series->unit);
	put_number(writer, series->kind);
	buffer_put_u64(&writer->record, scale_bits);
	end_record(writer, RECORD_SERIES);
	vector_push(&writer->segment.last_readings, { 0 });
	return (uint32_t)writer->segment.last_readings.count - 1;
}

uint32_t trace_writer_add_function(struct trace_writer *writer,
				   const struct trace_function *function)
{
	buffer_put_varint(&writer->columns[COLUMN_FUNCTIONS], function->module);
	buffer_put_varint(&writer->columns[COLUMN_FUNCTIONS], function->start);
	buffer_put_string(&writer->columns[COLUMN_NAMES], function->name, TRACE_MAX_NAME);
	return writer->segment.function_count++;
}

uint32_t trace_writer_add_frame(struct trace_writer *writer, uint32_t function, uint32_t offset,
				bool is_return_address)
{
	return stack_encoder_add_frame(&writer->segment.stacks, function,
				       call_site_of(offset, is_return_address));
}

/* Widens the block's time range to hold a new row. */
static void add_row(struct trace_writer *writer, uint64_t time_us)
{
	writer->header.start_us = MIN(writer->header.start_us, time_us);
	writer->header.end_us = MAX(writer->header.end_us, time_us);
	writer->block_rows++;
	writer->segment.row_count++;
}

void trace_writer_add_sample(struct trace_writer *writer, const struct trace_sample *sample,
			     enum stack_end end, const uint32_t *frames, size_t depth)
{
	byte_buffer *columns = writer->columns;
	size_t lane_index = (size_t)(sample->cpu - TRACE_CPU_UNKNOWN);

	vector_extend(&writer->segment.lanes, lane_index + 1);

	struct lane *lane = &writer->segment.lanes.items[lane_index];
	const struct trace_sample *previous = &lane->sample;
	uint64_t period_us = writer->events.items[sample->event].period_ns / NS_PER_US;

	buffer_put_varint(&columns[COLUMN_CPU], lane_index);
	buffer_put_varint(&columns[COLUMN_EVENT], sample->event);
	buffer_put_varint(&columns[COLUMN_THREAD],
			  sample->thread == previous->thread ? 0 : sample->thread + 1);
	buffer_put_delta(&columns[COLUMN_TIME], sample->time_us - previous->time_us - period_us);
	buffer_put_delta(&columns[COLUMN_WEIGHT], sample->weight - previous->weight);
	buffer_put_delta(&columns[COLUMN_MHZ], (uint64_t)sample->mhz - previous->mhz);
	stack_encoder_put(&writer->segment.stacks, &lane->path, end, frames, depth, columns);
	lane->sample = *sample;
	add_row(writer, sample->time_us);
}

void trace_writer_add_reading(struct trace_writer *writer, const struct trace_reading *reading)
{
	struct trace_reading *previous = &writer->segment.last_readings.items[reading->series];
	byte_buffer *values = &writer->columns[COLUMN_READING_VALUE];

	buffer_put_varint(&writer->columns[COLUMN_READING_SERIES],
			  (uint64_t)reading->series * TRACE_READING_STATES + reading->state);
	buffer_put_delta(&writer->columns[COLUMN_READING_TIME],
			 reading->time_us - writer->segment.last_reading_us);
	buffer_put_delta(values, (uint64_t)reading->value - (uint64_t)previous->value);
	buffer_put_delta(values, reading->span_us - previous->span_us);
	buffer_put_delta(values, reading->enabled_ns - previous->enabled_ns);
	buffer_put_delta(values, reading->enabled_ns - reading->running_ns);
	*previous = *reading;
	writer->segment.last_reading_us = reading->time_us;
	add_row(writer, reading->time_us);
}

void trace_writer_add_gap(struct trace_writer *writer, struct trace_gap gap)
{
	put_number(writer, gap.kind);
	put_number(writer, gap.time_us);
	put_number(writer, gap.count);
	end_record(writer, RECORD_GAP);
	add_row(writer, gap.time_us);
}

void trace_writer_add_usage(struct trace_writer *writer, struct trace_usage usage)
{
	put_number(writer, usage.thread);
	put_number(writer, usage.cpu_us);
	put_number(writer, usage.runnable_us);
	end_record(writer, RECORD_USAGE);
}

static size_t block_text_size(const struct trace_writer *writer)
{
	return writer->columns[COLUMN_RECORDS].count + writer->columns[COLUMN_NAMES].count;
}

bool trace_writer_block_is_full(const struct trace_writer *writer)
{
	return writer->block_rows >= BLOCK_ROWS || block_text_size(writer) >= BLOCK_TEXT;
}

bool trace_writer_segment_is_full(const struct trace_writer *writer)
{
	const struct segment_state *segment = &writer->segment;

	return segment->stacks.nodes.count >= SEGMENT_NODES ||
	       segment->stacks.frames.count >= SEGMENT_FRAMES ||
	       segment->thread_count >= SEGMENT_ENTRIES ||
	       segment->last_readings.count >= SEGMENT_ENTRIES ||
	       segment->row_count >= SEGMENT_ROWS || segment->text_size >= TRACE_MAX_TEXT / 8;
}

size_t trace_writer_block_bound(const struct trace_writer *writer)
{
	size_t size = BLOCK_HEADER_SIZE;

	for (enum column_tag tag = 0; tag < COLUMN_COUNT; tag++)
		size += writer->columns[tag].count + VARINT_MAX_SIZE;
	return size;
}

void trace_writer_flush(struct trace_writer *writer, uint64_t end_us, enum trace_boundary boundary,
			byte_buffer *output)
{
	struct block_header *header = &writer->header;

	header->end_us = MAX(header->end_us, end_us);
	if (boundary == TRACE_ENDS_TRACE)
		header->flags |= BLOCK_ENDS_TRACE;
	writer->segment.text_size += block_text_size(writer);
	block_put(output, *header, writer->columns, writer->compressor);
	header->sequence++;
	header->flags = 0;
	header->start_us = header->end_us;
	writer->block_rows = 0;
	if (boundary == TRACE_ENDS_SEGMENT)
		start_segment(writer);
}

void trace_writer_put_end(struct trace_writer *writer, byte_buffer *output)
{
	byte_buffer no_columns[COLUMN_COUNT] = { 0 };
	struct block_header header = writer->header;

	header.flags |= BLOCK_ENDS_TRACE;
	header.end_us = header.start_us;
	block_put(output, header, no_columns, writer->compressor);
}

void trace_put_header(byte_buffer *output)
{
	file_header_put(output);
}
