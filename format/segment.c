#include "format/segment.h"

#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "format/block.h"

#define ANY_U32 (UINT32_MAX + 1ULL)

void trace_segment_init(struct trace_segment *segment)
{
	*segment = (struct trace_segment){ 0 };
	stack_decoder_init(&segment->stacks);
}

void trace_segment_deinit(struct trace_segment *segment)
{
	vector_deinit(&segment->facts);
	vector_deinit(&segment->events);
	vector_deinit(&segment->threads);
	vector_deinit(&segment->modules);
	vector_deinit(&segment->functions);
	vector_deinit(&segment->series);
	vector_deinit(&segment->samples);
	vector_deinit(&segment->readings);
	vector_deinit(&segment->gaps);
	vector_deinit(&segment->usages);
	vector_deinit(&segment->lanes);
	vector_deinit(&segment->last_readings);
	string_vector_deinit(&segment->texts);
	stack_decoder_deinit(&segment->stacks);
}

#define CATCH_UP(table)                                                                       \
	do {                                                                                  \
		size_t known = starts_segment ? 0 : copy->table.count;                        \
                                                                                              \
		copy->table.count = segment->table.count;                                     \
		if (known < copy->table.count)                                                \
			memcpy(vector_reserve(&copy->table, copy->table.count) + known,       \
			       segment->table.items + known,                                  \
			       (copy->table.count - known) * vector_item_size(&copy->table)); \
	} while (0)

#define SWAP(rows)                                         \
	do {                                               \
		__typeof__(copy->rows) spent = copy->rows; \
                                                           \
		copy->rows = segment->rows;                \
		segment->rows = spent;                     \
	} while (0)

void trace_segment_hand_over(struct trace_segment *segment, struct trace_segment *copy,
			     bool starts_segment)
{
	if (starts_segment)
		string_vector_deinit(&copy->texts);
	vector_for_each (text, &segment->texts)
		vector_push(&copy->texts, *text);
	segment->texts.count = 0;
	copy->wall_clock = segment->wall_clock;
	CATCH_UP(facts);
	CATCH_UP(events);
	CATCH_UP(threads);
	CATCH_UP(modules);
	CATCH_UP(functions);
	CATCH_UP(series);
	CATCH_UP(stacks.nodes);
	SWAP(samples);
	SWAP(readings);
	SWAP(gaps);
	SWAP(usages);
}

static const char *read_text(struct cursor *cursor)
{
	return cursor_string(cursor, TRACE_MAX_NAME);
}

/* Each reader of a record returns how many of its kind there now are. */

static size_t read_wall_clock(struct trace_segment *segment, struct cursor *body)
{
	segment->wall_clock.time_us = cursor_varint(body);
	segment->wall_clock.unix_us = cursor_varint(body);
	segment->wall_clock.utc_offset_s = (int32_t)cursor_delta(body);
	return 1;
}

static size_t read_fact(struct trace_segment *segment, struct cursor *body)
{
	struct trace_fact fact;

	fact.key = read_text(body);
	fact.value = read_text(body);
	vector_push(&segment->facts, fact);
	return segment->facts.count;
}

static size_t read_event(struct trace_segment *segment, struct cursor *body)
{
	struct trace_event event;

	event.name = read_text(body);
	event.kind = cursor_below(body, ANY_U32);
	event.period_ns = cursor_varint(body);
	event.is_secondary = cursor_varint(body) & 1;
	vector_push(&segment->events, event);
	return segment->events.count;
}

static size_t read_thread(struct trace_segment *segment, struct cursor *body)
{
	struct trace_thread thread;

	thread.serial = cursor_varint(body);
	thread.pid = cursor_below(body, ANY_U32);
	thread.tid = (uint32_t)(thread.pid + cursor_delta(body));
	thread.comm = read_text(body);
	thread.process_comm = read_text(body);
	thread.cgroup = read_text(body);
	vector_push(&segment->threads, thread);
	return segment->threads.count;
}

static size_t read_module(struct trace_segment *segment, struct cursor *body)
{
	struct trace_module module;

	module.path = read_text(body);
	module.build_id = read_text(body);
	module.names_from = read_text(body);
	module.flags = cursor_below(body, ANY_U32);
	vector_push(&segment->modules, module);
	return segment->modules.count;
}

static size_t read_series(struct trace_segment *segment, struct cursor *body)
{
	struct trace_series series;

	series.meter = read_text(body);
	series.scope = read_text(body);
	series.name = read_text(body);
	series.unit = read_text(body);
	series.kind = cursor_below(body, ANY_U32);

	uint64_t scale_bits = cursor_u64(body);

	memcpy(&series.scale, &scale_bits, sizeof(series.scale));
	if (!isfinite(series.scale))
		cursor_fail(body);
	vector_push(&segment->series, series);
	vector_push(&segment->last_readings, { 0 });
	return segment->series.count;
}

static size_t read_gap(struct trace_segment *segment, struct cursor *body)
{
	struct trace_gap gap;

	gap.kind = cursor_below(body, ANY_U32);
	gap.time_us = cursor_varint(body);
	gap.count = cursor_varint(body);
	vector_push(&segment->gaps, gap);
	return segment->gaps.count;
}

static size_t read_usage(struct trace_segment *segment, struct cursor *body)
{
	struct trace_usage usage;

	usage.thread = cursor_below(body, segment->threads.count);
	usage.cpu_us = cursor_varint(body);
	usage.runnable_us = cursor_varint(body);
	vector_push(&segment->usages, usage);
	return segment->usages.count;
}

static const struct record_reader {
	const char *plural;
	size_t (*read)(struct trace_segment *segment, struct cursor *body);
	int limit;
} record_readers[RECORD_KIND_COUNT] = {
	[RECORD_WALL_CLOCK] = { "clocks", read_wall_clock, 1 },
	[RECORD_FACT] = { "facts", read_fact, TRACE_MAX_ENTRIES },
	[RECORD_EVENT] = { "events", read_event, TRACE_MAX_EVENTS },
	[RECORD_THREAD] = { "threads", read_thread, TRACE_MAX_ENTRIES },
	[RECORD_MODULE] = { "modules", read_module, TRACE_MAX_ENTRIES },
	[RECORD_SERIES] = { "series", read_series, TRACE_MAX_ENTRIES },
	[RECORD_GAP] = { "gaps", read_gap, TRACE_MAX_BLOCK_ROWS },
	[RECORD_USAGE] = { "usages", read_usage, TRACE_MAX_BLOCK_ROWS },
};

static bool over_limit(const char *plural, int limit, struct error *error)
{
	return error_set(error, "it claims more %s than the limit of %d", plural, limit);
}

static bool malformed(const char *plural, struct error *error)
{
	return error_set(error, "one of its %s is malformed, or past the format's limits", plural);
}

static bool decode_records(struct trace_segment *segment, struct cursor *records,
			   struct error *error)
{
	while (cursor_left(records)) {
		uint64_t kind = cursor_varint(records);
		struct cursor body = cursor_part(records, cursor_varint(records));

		if (records->failed)
			return malformed("records", error);
		if (kind >= RECORD_KIND_COUNT)
			continue;

		const struct record_reader *reader = &record_readers[kind];

		if (reader->read(segment, &body) > (size_t)reader->limit)
			return over_limit(reader->plural, reader->limit, error);
		if (body.failed)
			return malformed(reader->plural, error);
	}
	return true;
}

static bool decode_functions(struct trace_segment *segment, struct cursor *columns,
			     struct error *error)
{
	struct cursor *functions = &columns[COLUMN_FUNCTIONS];

	while (cursor_left(functions)) {
		struct trace_function function;

		function.module = cursor_below(functions, segment->modules.count);
		function.start = cursor_varint(functions);
		function.name = read_text(&columns[COLUMN_NAMES]);
		if (functions->failed || columns[COLUMN_NAMES].failed)
			return malformed("functions", error);
		if (segment->functions.count == TRACE_MAX_ENTRIES)
			return over_limit("functions", TRACE_MAX_ENTRIES, error);
		vector_push(&segment->functions, function);
	}
	stack_decoder_set_function_count(&segment->stacks, segment->functions.count);
	return true;
}

static inline uint32_t decode_node(struct stack_decoder *stacks, uint32_t previous,
				   struct cursor *columns)
{
	uint64_t code = cursor_varint(&columns[COLUMN_STACK]);

	if (code >= STACK_CODE_FIRST_ID)
		return stack_decoder_node_id(stacks, code - STACK_CODE_FIRST_ID,
					     &columns[COLUMN_NODE_LOW]);
	if (code == STACK_CODE_SAME)
		return previous;
	return stack_decoder_new_nodes(stacks, code, previous, columns);
}

/* All but the stack. Cursors are copied, so that they can stay in registers. */
static void decode_fields(struct trace_segment *segment, struct cursor *columns)
{
	struct cursor cpus = columns[COLUMN_CPU];
	struct cursor threads = columns[COLUMN_THREAD];
	struct cursor events = columns[COLUMN_EVENT];
	struct cursor times = columns[COLUMN_TIME];
	struct cursor weights = columns[COLUMN_WEIGHT];
	struct cursor clocks = columns[COLUMN_MHZ];
	struct trace_sample *sample = segment->samples.items;

	for (; cursor_left(&cpus) && sample < segment->samples.items + TRACE_MAX_BLOCK_ROWS;
	     sample++) {
		uint32_t lane = cursor_below(&cpus, TRACE_MAX_CPUS + 1);

		if (__builtin_expect(lane >= segment->lanes.count, 0))
			vector_extend(&segment->lanes, lane + 1);

		struct trace_sample *last = &segment->lanes.items[lane];
		uint32_t thread = cursor_below(&threads, segment->threads.count + 1);
		uint32_t event = cursor_below(&events, segment->events.count);

		sample->cpu = (int16_t)((int)lane + TRACE_CPU_UNKNOWN);
		sample->event = (uint16_t)event;
		sample->thread = last->thread = thread ? thread - 1 : last->thread;
		sample->time_us = last->time_us +=
			cursor_delta(&times) + segment->events.items[event].period_ns / NS_PER_US;
		sample->weight = last->weight += cursor_delta(&weights);
		sample->mhz = last->mhz += (uint32_t)cursor_delta(&clocks);
		sample->node = sample->leaf_offset = sample->end = 0;
	}
	segment->samples.count = (size_t)(sample - segment->samples.items);
	columns[COLUMN_CPU] = cpus;
	columns[COLUMN_THREAD] = threads;
	columns[COLUMN_EVENT] = events;
	columns[COLUMN_TIME] = times;
	columns[COLUMN_WEIGHT] = weights;
	columns[COLUMN_MHZ] = clocks;
}

static bool decode_samples(struct trace_segment *segment, struct cursor *columns,
			   enum trace_detail detail, struct error *error)
{
	if (cursor_left(&columns[COLUMN_CPU]) && !(segment->events.count && segment->threads.count))
		return malformed("samples", error);
	vector_reserve(&segment->samples,
		       MIN(cursor_left(&columns[COLUMN_CPU]), TRACE_MAX_BLOCK_ROWS));
	decode_fields(segment, columns);
	if (cursor_left(&columns[COLUMN_CPU]))
		return over_limit("samples", TRACE_MAX_BLOCK_ROWS, error);
	if (detail == TRACE_NO_STACKS)
		return true;
	vector_for_each (sample, &segment->samples) {
		struct trace_sample *last = &segment->lanes.items[sample->cpu - TRACE_CPU_UNKNOWN];

		sample->node = last->node = decode_node(&segment->stacks, last->node, columns);
	}
	vector_for_each (sample, &segment->samples) {
		sample->end = segment->stacks.ends.items[sample->node];
		if (detail == TRACE_LEAF_OFFSETS)
			sample->leaf_offset =
				stack_decoder_leaf_offset(&segment->stacks, sample->node, columns);
	}
	return true;
}

static bool decode_readings(struct trace_segment *segment, struct cursor *columns,
			    struct error *error)
{
	struct cursor *ids = &columns[COLUMN_READING_SERIES];
	struct cursor *values = &columns[COLUMN_READING_VALUE];

	while (cursor_left(ids)) {
		uint32_t id = cursor_below(ids, segment->series.count * TRACE_READING_STATES);

		if (ids->failed)
			return malformed("readings", error);
		if (segment->readings.count == TRACE_MAX_BLOCK_ROWS)
			return over_limit("readings", TRACE_MAX_BLOCK_ROWS, error);

		struct trace_reading *reading =
			&segment->last_readings.items[id / TRACE_READING_STATES];

		segment->last_reading_us += cursor_delta(&columns[COLUMN_READING_TIME]);
		reading->series = id / TRACE_READING_STATES;
		reading->state = id % TRACE_READING_STATES;
		reading->time_us = segment->last_reading_us;
		reading->value = (int64_t)((uint64_t)reading->value + cursor_delta(values));
		reading->span_us += cursor_delta(values);
		reading->enabled_ns += cursor_delta(values);
		reading->running_ns = reading->enabled_ns - cursor_delta(values);
		vector_push(&segment->readings, *reading);
	}
	return true;
}

/* The tables point into columns that hold text, so those are kept for the whole segment. */
static struct cursor keep_text(struct trace_segment *segment, const byte_buffer *column)
{
	if (!column->count)
		return cursor_over(NULL, 0);
	vector_push(&segment->texts, memory_resize(NULL, column->count, 1));
	segment->text_size += column->count;
	return cursor_over(memcpy(vector_last(&segment->texts), column->items, column->count),
			   column->count);
}

bool trace_segment_decode(struct trace_segment *segment, const byte_buffer *columns,
			  enum trace_detail detail, struct error *error)
{
	struct cursor cursors[COLUMN_COUNT];

	for (enum column_tag tag = 0; tag < COLUMN_COUNT; tag++) {
		if (tag == COLUMN_RECORDS || tag == COLUMN_NAMES)
			cursors[tag] = keep_text(segment, &columns[tag]);
		else
			cursors[tag] = cursor_over(columns[tag].items, columns[tag].count);
	}
	if (segment->text_size > TRACE_MAX_TEXT)
		return over_limit("bytes of text", TRACE_MAX_TEXT, error);
	segment->samples.count = 0;
	segment->readings.count = 0;
	segment->gaps.count = 0;
	segment->usages.count = 0;
	if (!decode_records(segment, &cursors[COLUMN_RECORDS], error) ||
	    !decode_functions(segment, cursors, error) ||
	    !decode_samples(segment, cursors, detail, error) ||
	    !decode_readings(segment, cursors, error))
		return false;
	for (enum column_tag tag = 0; tag < COLUMN_COUNT; tag++) {
		if (cursors[tag].failed || cursor_left(&cursors[tag]))
			return malformed("columns", error);
	}
	return true;
}
