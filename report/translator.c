#include "report/translator.h"

#include "common/symbols.h"

void translator_reset(struct translator *translator)
{
	vector_deinit(&translator->events);
	vector_deinit(&translator->threads);
	vector_deinit(&translator->series);
	vector_deinit(&translator->modules);
	vector_deinit(&translator->functions);
	vector_deinit(&translator->stacks);
	vector_deinit(&translator->place_frames);
	vector_deinit(&translator->path);
	map_deinit(&translator->places);
	translator->fact_count = 0;
}

static uint32_t add_thread(struct translator *translator, const struct trace_thread *thread)
{
	struct model *model = translator->model;
	uint32_t id = model_add_thread(model, thread);
	struct thread *identity = &model->threads.items[id];
	struct task *task = &model->tasks.items[identity->task];

	identity->is_selected = filter_selects_thread(&translator->query->filter, model, id);
	task->is_selected |= identity->is_selected;
	if (identity->is_selected)
		task->comm = model->texts.strings.items[identity->comm];
	return id;
}

void translator_update(struct translator *translator, const struct trace_segment *segment)
{
	struct model *model = translator->model;

	translator->segment = segment;
	while (translator->fact_count < segment->facts.count)
		model_add_fact(model, &segment->facts.items[translator->fact_count++]);
	for (size_t i = translator->events.count; i < segment->events.count; i++)
		vector_push(&translator->events, model_add_event(model, &segment->events.items[i]));
	for (size_t i = translator->threads.count; i < segment->threads.count; i++)
		vector_push(&translator->threads,
			    add_thread(translator, &segment->threads.items[i]));
	for (size_t i = translator->series.count; i < segment->series.count; i++)
		vector_push(&translator->series,
			    model_add_series(model, &segment->series.items[i]));
	vector_extend(&translator->modules, segment->modules.count);
	vector_extend(&translator->functions, segment->functions.count);
	vector_extend(&translator->stacks, segment->stacks.nodes.count);
}

static uint32_t module_of(struct translator *translator, uint32_t local)
{
	uint32_t *id = &translator->modules.items[local];

	if (!*id)
		*id = 1 + model_add_module(translator->model,
					   &translator->segment->modules.items[local]);
	return *id - 1;
}

static uint32_t function_of(struct translator *translator, uint32_t local)
{
	const struct trace_function *function = &translator->segment->functions.items[local];
	uint32_t *id = &translator->functions.items[local];

	if (*id)
		return *id - 1;

	uint32_t module = module_of(translator, function->module);
	AUTO_FREE char *name =
		*function->name ? NULL
				: symbolizer_name(&translator->query->symbolizer, translator->model,
						  module, function->start);

	*id = 1 + model_add_function(translator->model, module, name ? name : function->name,
				     function->start);
	return *id - 1;
}

static uint32_t add_source_frame(struct model *model, uint32_t outermost,
				 const struct source_frame *frame)
{
	struct function function = model->functions.items[outermost];
	AUTO_FREE char *inlined = frame->name ? symbol_demangle(frame->name) : NULL;
	AUTO_FREE char *position =
		frame->file && frame->line
			? string_format(" (%s:%d)", basename(frame->file), frame->line)
			: string_copy("");
	AUTO_FREE char *name = string_format("%s%s%s", inlined ? inlined : function.name, position,
					     inlined ? " [inlined]" : "");
	uint32_t id = model_add_function(model, function.module, name, 0);

	model->functions.items[id].bare_name = inlined ? model_text(model, inlined) : function.name;
	return id;
}

static void add_place_frames(struct translator *translator, uint32_t local, uint32_t call_site)
{
	struct query *query = translator->query;
	struct model *model = translator->model;
	uint32_t function = function_of(translator, local);
	uint64_t start = translator->segment->functions.items[local].start;
	uint32_t offset = call_site_offset(call_site);
	AUTO_VECTOR source_frames sources = { 0 };

	if (query->symbolizer.wants_lines)
		symbolizer_lines(&query->symbolizer, model, model->functions.items[function].module,
				 start + offset - call_site_is_return_address(call_site), &sources);
	for (size_t i = 0; i < sources.count || !i; i++) {
		uint32_t frame = sources.count
					 ? add_source_frame(model, function, &sources.items[i])
					 : function;

		vector_push(&translator->place_frames,
			    query->is_raw ? model_add_address(model, frame, start, offset) : frame);
	}
}

/* The stack with the frames of one address on top; with inlining there are several. */
static uint32_t push_place(struct translator *translator, uint32_t stack, uint32_t local,
			   uint32_t call_site)
{
	u32_vector *frames = &translator->place_frames;
	uint64_t *first = map_slot(&translator->places, map_key_of_pair(local, call_site));

	if (!*first) {
		vector_push(frames, 0);
		*first = frames->count;
		add_place_frames(translator, local, call_site);
		frames->items[*first - 1] = (uint32_t)(frames->count - *first);
	}
	for (uint32_t i = 0; i < frames->items[*first - 1]; i++)
		stack = stack_table_child(&translator->model->stacks, stack,
					  frames->items[*first + i]);
	return stack;
}

uint32_t translator_mark(struct translator *translator, uint32_t stack, const char *name)
{
	struct model *model = translator->model;

	return stack_table_child(&model->stacks, stack, model_add_marker(model, name));
}

/* By address, a node's stack stops short of its own function, where the address is not known yet.
 */
static uint32_t extend(struct translator *translator, uint32_t stack, uint32_t id)
{
	const struct trace_node *nodes = translator->segment->stacks.nodes.items;
	const struct trace_node *node = &nodes[id];

	if (!node->depth)
		return stack_end_is_incomplete(id)
			       ? translator_mark(translator, stack, "[incomplete]")
			       : stack;
	if (!translator->query->is_by_address)
		return stack_table_child(&translator->model->stacks, stack,
					 function_of(translator, node->function));
	if (node->depth == 1)
		return stack;
	return push_place(translator, stack, nodes[node->parent].function, node->call_site);
}

uint32_t translator_expand(struct translator *translator, const struct trace_sample *sample)
{
	const struct trace_node *nodes = translator->segment->stacks.nodes.items;
	uint32_t *known = translator->stacks.items;
	u32_vector *path = &translator->path;
	uint32_t id = sample->node;

	for (; !known[id]; id = nodes[id].parent) {
		vector_push(path, id);
		if (!nodes[id].depth)
			break;
	}

	uint32_t stack = known[id] ? known[id] - 1 : STACK_EMPTY;

	while (path->count) {
		id = path->items[--path->count];
		stack = extend(translator, stack, id);
		known[id] = 1 + stack;
	}
	if (!nodes[sample->node].depth)
		return translator_mark(translator, stack, "[no stack]");
	if (!translator->query->is_by_address)
		return stack;
	return push_place(translator, stack, nodes[sample->node].function,
			  call_site_of(sample->leaf_offset, false));
}
