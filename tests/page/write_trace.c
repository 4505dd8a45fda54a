/*
 * Turns lines of tab-separated fields on standard input into a trace on standard output.
 * `tests/scripted_trace.py` writes the lines, and documents them. Ids count from 0.
 */
#include <stdio.h>

#include "common/file.h"
#include "format/writer.h"

struct script {
	struct trace_writer *writer;
	byte_buffer output;
	u32_vector frames;
	char *rest; /* of the line */
	uint64_t time_us;
};

static const char *text(struct script *script)
{
	const char *field = strsep(&script->rest, "\t\n");

	if (!field)
		abort();
	return field;
}

static uint64_t number(struct script *script)
{
	return strtoull(text(script), NULL, 10);
}

static void add_fact(struct script *script)
{
	const char *key = text(script);

	trace_writer_set_fact(script->writer, key, text(script));
}

static void set_wall_clock(struct script *script)
{
	trace_writer_set_wall_clock(script->writer,
				    (struct trace_wall_clock){ .unix_us = number(script) });
}

static void add_event(struct script *script)
{
	struct trace_event event = { .name = text(script) };

	event.kind = (uint32_t)number(script);
	event.period_ns = number(script);
	event.is_secondary = number(script);
	trace_writer_add_event(script->writer, &event);
}

static void add_thread(struct script *script)
{
	struct trace_thread thread = { .serial = number(script), .cgroup = "" };

	thread.pid = thread.tid = (uint32_t)thread.serial;
	thread.comm = thread.process_comm = text(script);
	trace_writer_add_thread(script->writer, &thread);
}

static void add_module(struct script *script)
{
	struct trace_module module = { .path = text(script), .names_from = "symtab" };

	module.build_id = text(script);
	trace_writer_add_module(script->writer, &module);
}

/* Each function has one frame, which so has the same id. */
static void add_function(struct script *script)
{
	struct trace_function function = { .module = (uint32_t)number(script) };

	function.start = number(script);
	function.name = text(script);
	trace_writer_add_frame(script->writer, trace_writer_add_function(script->writer, &function),
			       1, false);
}

static void add_series(struct script *script)
{
	struct trace_series series = { .meter = text(script), .scale = 1 };

	series.scope = text(script);
	series.name = text(script);
	series.unit = text(script);
	series.kind = (uint32_t)number(script);
	trace_writer_add_series(script->writer, &series);
}

static void add_sample(struct script *script)
{
	struct trace_sample sample = { .time_us = script->time_us = number(script) };

	sample.event = (uint16_t)number(script);
	sample.thread = (uint32_t)number(script);
	sample.weight = number(script);
	sample.cpu = (int16_t)number(script);
	sample.mhz = (uint32_t)number(script);
	for (script->frames.count = 0; script->rest && *script->rest;)
		vector_push(&script->frames, (uint32_t)number(script));
	trace_writer_add_sample(script->writer, &sample, STACK_END_ROOT, script->frames.items,
				script->frames.count);
}

static void add_reading(struct script *script)
{
	struct trace_reading reading = { .time_us = script->time_us = number(script) };

	reading.series = (uint32_t)number(script);
	reading.value = (int64_t)number(script);
	reading.span_us = number(script);
	reading.enabled_ns = number(script);
	reading.running_ns = number(script);
	trace_writer_add_reading(script->writer, &reading);
}

static void add_usage(struct script *script)
{
	struct trace_usage usage = { .thread = (uint32_t)number(script) };

	usage.cpu_us = number(script);
	usage.runnable_us = number(script);
	trace_writer_add_usage(script->writer, usage);
}

static void add_gap(struct script *script)
{
	struct trace_gap gap = { .kind = (uint32_t)number(script), .time_us = script->time_us };

	gap.count = number(script);
	trace_writer_add_gap(script->writer, gap);
}

static void end_block(struct script *script)
{
	trace_writer_flush(script->writer, number(script), TRACE_ENDS_BLOCK, &script->output);
}

static void end(struct script *script)
{
	trace_writer_flush(script->writer, number(script), TRACE_ENDS_TRACE, &script->output);
}

static const struct {
	const char *name;
	void (*run)(struct script *script);
} commands[] = {
	{ "sample", add_sample }, { "reading", add_reading },
	{ "fact", add_fact },     { "event", add_event },
	{ "thread", add_thread }, { "module", add_module },
	{ "series", add_series }, { "function", add_function },
	{ "usage", add_usage },   { "wall_clock", set_wall_clock },
	{ "block", end_block },   { "end", end },
	{ "gap", add_gap },
};

int main(void)
{
	struct script script = { .writer = trace_writer_create(0) };
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	trace_put_header(&script.output);
	while (getline(&line, &size, stdin) > 0) {
		script.rest = line;

		const char *name = text(&script);

		if (trace_writer_block_is_full(script.writer))
			trace_writer_flush(script.writer, script.time_us, TRACE_ENDS_BLOCK,
					   &script.output);
		for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
			if (!strcmp(name, commands[i].name))
				commands[i].run(&script);
		}
	}

	bool succeeded = file_write_all(STDOUT_FILENO, script.output.items, script.output.count);

	trace_writer_destroy(script.writer);
	vector_deinit(&script.output);
	vector_deinit(&script.frames);
	return !succeeded;
}
