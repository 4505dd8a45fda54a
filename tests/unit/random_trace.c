#include "tests/unit/random_trace.h"

#include <sys/mman.h>

#include "common/file.h"
#include "format/reader.h"
#include "format/writer.h"

#define EVENTS 3
#define ENTRIES 12 /* threads, modules and series */
#define FUNCTIONS 40
#define FRAMES 120
#define BLOCK_US 1000

static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15;
	return (digest ^ digest >> 29) + 1;
}

static uint64_t mix_all(const uint64_t *values, size_t count)
{
	uint64_t digest = 0;

	for (size_t i = 0; i < count; i++)
		digest = mix(digest, values[i]);
	return digest;
}

#define DIGEST(...) mix_all((uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static uint64_t of_text(const char *text)
{
	uint64_t digest = 0;

	while (*text)
		digest = mix(digest, (uint8_t)*text++);
	return digest;
}

static uint64_t of_thread(const struct trace_thread *thread)
{
	return DIGEST(thread->serial, thread->pid, thread->tid, of_text(thread->comm),
		      of_text(thread->process_comm), of_text(thread->cgroup));
}

static uint64_t of_frame(const struct trace_module *modules, const struct trace_function *function,
			 uint32_t call_site)
{
	const struct trace_module *module = &modules[function->module];

	return DIGEST(of_text(module->path), of_text(module->build_id), of_text(module->names_from),
		      module->flags, function->start, of_text(function->name), call_site);
}

static uint64_t of_sample(const struct trace_sample *sample, const struct trace_thread *threads,
			  const struct trace_event *events, uint64_t stack)
{
	const struct trace_event *event = &events[sample->event];

	return DIGEST(sample->time_us, sample->weight, (uint64_t)sample->cpu, sample->mhz, stack,
		      of_thread(&threads[sample->thread]), of_text(event->name), event->kind,
		      event->period_ns, event->is_secondary);
}

static uint64_t of_reading(const struct trace_reading *reading, const struct trace_series *all)
{
	const struct trace_series *series = &all[reading->series];

	return DIGEST(reading->time_us, reading->span_us, (uint64_t)reading->value,
		      reading->enabled_ns, reading->running_ns, reading->state,
		      of_text(series->meter), of_text(series->scope), of_text(series->name),
		      of_text(series->unit), series->kind, (uint64_t)(series->scale * 1024));
}

static uint64_t of_gap(const struct trace_gap *gap)
{
	return DIGEST(gap->kind, gap->time_us, gap->count);
}

static uint64_t of_usage(const struct trace_usage *usage, const struct trace_thread *threads)
{
	return DIGEST(of_thread(&threads[usage->thread]), usage->cpu_us, usage->runnable_us);
}

struct generator {
	uint64_t state;
	uint64_t time_us;
	struct random_trace *trace;
	struct trace_writer *writer;
	string_vector texts;
	u32_vector stack;
	struct trace_event events[EVENTS];
	struct trace_thread threads[ENTRIES];
	struct trace_module modules[ENTRIES];
	struct trace_series series[ENTRIES];
	struct trace_function functions[FUNCTIONS];
	uint32_t frame_functions[FRAMES];
	uint32_t call_sites[FRAMES];
	uint32_t entry_count;
	uint32_t function_count;
	uint32_t frame_count;
};

static uint32_t below(struct generator *g, uint64_t limit)
{
	g->state = mix(g->state, 1);
	return (uint32_t)((g->state >> 16) % limit);
}

/* Of any length in bits, so that every size of varint occurs. */
static uint64_t any_number(struct generator *g)
{
	unsigned int shift = below(g, 64);

	return mix(g->state, 2) >> shift;
}

static const char *any_text(struct generator *g)
{
	char text[8] = "";

	for (uint32_t i = below(g, sizeof(text)); i--;)
		text[i] = (char)(1 + below(g, UINT8_MAX));
	vector_push(&g->texts, string_copy(text));
	return vector_last(&g->texts);
}

static void add_entries(struct generator *g)
{
	uint32_t id = g->entry_count++;

	g->threads[id] = (struct trace_thread){ any_number(g),
						(uint32_t)any_number(g),
						(uint32_t)any_number(g),
						any_text(g),
						any_text(g),
						any_text(g) };
	g->modules[id] =
		(struct trace_module){ any_text(g), any_text(g), any_text(g), below(g, 32) };
	g->series[id] = (struct trace_series){ any_text(g), any_text(g), any_text(g),
					       any_text(g), below(g, 2), below(g, 9999) / 1024.0 };
	trace_writer_add_thread(g->writer, &g->threads[id]);
	trace_writer_add_module(g->writer, &g->modules[id]);
	trace_writer_add_series(g->writer, &g->series[id]);
}

static uint32_t any_frame(struct generator *g)
{
	if (g->frame_count == FRAMES || (g->frame_count && below(g, 4)))
		return below(g, g->frame_count);
	if (g->function_count < FUNCTIONS && (!g->function_count || !below(g, 3))) {
		g->functions[g->function_count] =
			(struct trace_function){ below(g, g->entry_count), any_number(g),
						 any_text(g) };
		trace_writer_add_function(g->writer, &g->functions[g->function_count++]);
	}

	uint32_t function = below(g, g->function_count);
	uint32_t offset = (uint32_t)(any_number(g) % TRACE_MAX_OFFSET);
	bool is_return = below(g, 4);

	g->frame_functions[g->frame_count] = function;
	g->call_sites[g->frame_count++] = call_site_of(offset, is_return);
	return trace_writer_add_frame(g->writer, function, offset, is_return);
}

/* A stack keeps some of the one before it, as real ones do. */
static void add_sample(struct generator *g, unsigned int max_depth)
{
	u32_vector *stack = &g->stack;
	enum stack_end end = below(g, 3) ? STACK_END_ROOT : below(g, STACK_END_KNOWN);
	struct trace_sample sample = { g->time_us + below(g, BLOCK_US),
				       any_number(g),
				       below(g, g->entry_count),
				       (int16_t)(below(g, 50) ? (int)below(g, 3) - 1
							      : TRACE_MAX_CPUS - 1),
				       (uint16_t)below(g, EVENTS),
				       (uint32_t)any_number(g) };
	uint64_t digest = 0;

	if (below(g, 3))
		stack->count = below(g, stack->count + 1);
	for (size_t depth = below(g, 2) ? below(g, max_depth + 1) : 0; stack->count < depth;)
		vector_push(stack, any_frame(g));
	for (size_t i = stack->count; i--;) {
		uint32_t frame = stack->items[i];
		uint32_t site = g->call_sites[frame];

		digest = mix(digest,
			     of_frame(g->modules, &g->functions[g->frame_functions[frame]],
				      i + 1 == stack->count ? call_site_offset(site) : site));
	}
	trace_writer_add_sample(g->writer, &sample, end, stack->items, stack->count);
	vector_push(&g->trace->rows, of_sample(&sample, g->threads, g->events, mix(digest, end)));
}

static void add_rows(struct generator *g, struct random_shape shape)
{
	for (uint32_t i = below(g, shape.rows + 1); i; i--)
		add_sample(g, shape.depth);
	for (uint32_t i = below(g, shape.rows / 2 + 1); i; i--) {
		struct trace_reading reading = { g->time_us + below(g, BLOCK_US),
						 any_number(g),
						 (int64_t)any_number(g),
						 any_number(g),
						 any_number(g),
						 below(g, g->entry_count),
						 below(g, 3) };

		trace_writer_add_reading(g->writer, &reading);
		vector_push(&g->trace->rows, of_reading(&reading, g->series));
	}

	struct trace_gap gap = { below(g, TRACE_GAP_KINDS), g->time_us, any_number(g) };
	struct trace_usage usage = { below(g, g->entry_count), any_number(g), any_number(g) };

	trace_writer_add_gap(g->writer, gap);
	trace_writer_add_usage(g->writer, usage);
	vector_push(&g->trace->rows, of_gap(&gap));
	vector_push(&g->trace->rows, of_usage(&usage, g->threads));
}

void random_trace_init(struct random_trace *trace, uint64_t seed, struct random_shape shape)
{
	struct generator g = { .state = seed, .trace = trace, .writer = trace_writer_create(0) };
	unsigned int total = shape.segments * shape.blocks;

	*trace = (struct random_trace){ 0 };
	trace_put_header(&trace->bytes);
	for (unsigned int i = 0; i < EVENTS; i++) {
		g.events[i] = (struct trace_event){ any_text(&g), below(&g, 4), any_number(&g),
						    below(&g, 2) };
		trace_writer_add_event(g.writer, &g.events[i]);
	}
	for (unsigned int i = 0; i < total; i++) {
		bool starts_segment = i % shape.blocks == 0;
		enum trace_boundary boundary =
			(i + 1) % shape.blocks ? TRACE_ENDS_BLOCK : TRACE_ENDS_SEGMENT;

		if (starts_segment)
			g.stack.count = g.entry_count = g.function_count = g.frame_count = 0;
		if (g.entry_count < ENTRIES)
			add_entries(&g);
		add_rows(&g, shape);
		g.time_us += BLOCK_US;
		trace_writer_flush(g.writer, g.time_us,
				   i + 1 == total ? TRACE_ENDS_TRACE : boundary, &trace->bytes);
		vector_push(&trace->blocks,
			    { trace->bytes.count, trace->rows.count, starts_segment });
	}
	trace_writer_destroy(g.writer);
	string_vector_deinit(&g.texts);
	vector_deinit(&g.stack);
}

void random_trace_deinit(struct random_trace *trace)
{
	vector_deinit(&trace->bytes);
	vector_deinit(&trace->rows);
	vector_deinit(&trace->blocks);
}

static uint64_t of_stack(const struct trace_segment *segment, const struct trace_sample *sample)
{
	const struct trace_node *nodes = segment->stacks.nodes.items;
	const struct trace_node *node = &nodes[sample->node];
	uint64_t digest = 0;

	for (uint32_t site = sample->leaf_offset; node->depth; node = &nodes[node->parent]) {
		digest = mix(digest, of_frame(segment->modules.items,
					      &segment->functions.items[node->function], site));
		site = node->call_site;
	}
	return mix(digest, sample->end);
}

static void take_rows(const struct trace_segment *segment, u64_vector *rows)
{
	vector_for_each (sample, &segment->samples)
		vector_push(rows, of_sample(sample, segment->threads.items, segment->events.items,
					    of_stack(segment, sample)));
	vector_for_each (reading, &segment->readings)
		vector_push(rows, of_reading(reading, segment->series.items));
	vector_for_each (gap, &segment->gaps)
		vector_push(rows, of_gap(gap));
	vector_for_each (usage, &segment->usages)
		vector_push(rows, of_usage(usage, segment->threads.items));
}

struct read_back random_trace_read(const uint8_t *bytes, size_t size, uint64_t from_us)
{
	AUTO_CLOSE int fd = memfd_create("trace", MFD_CLOEXEC);
	struct trace_reader *reader = trace_reader_create(
		fd, (struct trace_reader_options){ .detail = TRACE_LEAF_OFFSETS });
	struct read_back result = { .has_failed = !file_write_all(fd, bytes, size) ||
						  lseek(fd, 0, SEEK_SET) };
	struct trace_position position;
	struct error error;

	for (enum trace_step step = TRACE_STEP_BLOCK;
	     step != TRACE_STEP_DONE && !result.has_failed;) {
		step = trace_reader_next(reader, &position, &error);
		if (step == TRACE_STEP_RECORDING)
			trace_reader_narrow(reader, from_us, UINT64_MAX);
		if (step == TRACE_STEP_BLOCK)
			take_rows(position.segment, &result.rows);
		result.recordings += step == TRACE_STEP_RECORDING;
		result.damages += step == TRACE_STEP_DAMAGE;
		result.cuts += step == TRACE_STEP_CUT_SHORT;
		result.has_failed = step == TRACE_STEP_FAILED;
	}
	trace_reader_destroy(reader);
	return result;
}
