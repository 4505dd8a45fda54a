#include "report/model.h"

#include <inttypes.h>

#include "common/text.h"

void model_init(struct model *model)
{
	stack_table_init(&model->stacks);
	model_add_module(model, &(struct trace_module){ "", "", "" });
}

static void forget_recording(struct model *model)
{
	map_deinit(&model->task_of_serial);
	map_deinit(&model->process_of_pid);
}

void model_deinit(struct model *model)
{
	forget_recording(model);
	interner_deinit(&model->texts);
	interner_deinit(&model->event_keys);
	interner_deinit(&model->module_keys);
	interner_deinit(&model->function_keys);
	interner_deinit(&model->series_keys);
	map_deinit(&model->marker_ids);
	map_deinit(&model->thread_ids);
	map_deinit(&model->identity_ids);
	map_deinit(&model->fact_of_key);
	vector_deinit(&model->facts);
	vector_deinit(&model->fact_origins);
	vector_deinit(&model->events);
	vector_deinit(&model->processes);
	vector_deinit(&model->tasks);
	vector_deinit(&model->threads);
	vector_deinit(&model->modules);
	vector_deinit(&model->functions);
	vector_deinit(&model->series);
	stack_table_deinit(&model->stacks);
}

void model_start_recording(struct model *model)
{
	forget_recording(model);
	model->recording_count++;
}

static uint32_t text_index(struct model *model, const char *raw)
{
	AUTO_FREE char *printable = text_printable(raw);

	return interner_index(&model->texts, printable);
}

const char *model_text(struct model *model, const char *raw)
{
	uint32_t index = text_index(model, raw);

	return model->texts.strings.items[index];
}

/* The id under a key, or the next one if there is none yet. */
static uint32_t id_in(struct map *ids, uint64_t key, size_t next)
{
	uint64_t *slot = map_slot(ids, key);

	if (!*slot)
		*slot = next + 1;
	return (uint32_t)*slot - 1;
}

void model_add_fact(struct model *model, const struct trace_fact *fact)
{
	struct trace_fact new = { model_text(model, fact->key), model_text(model, fact->value) };
	uint32_t id = id_in(&model->fact_of_key, (uintptr_t) new.key, model->facts.count);

	if (id == model->facts.count) {
		vector_push(&model->facts, new);
		vector_push(&model->fact_origins, { 0 });
	}

	struct trace_fact *known = &model->facts.items[id];
	struct fact_origin *origin = &model->fact_origins.items[id];

	origin->recording_count += origin->latest_recording != model->recording_count;
	origin->latest_recording = model->recording_count;
	if (known->value != new.value)
		known->value = origin->recording_count > 1 ? MODEL_MIXED : new.value;
}

/* Returns the number of facts if none has that key. */
static size_t find_fact(const struct model *model, const char *key)
{
	size_t id = 0;

	while (id < model->facts.count && strcmp(model->facts.items[id].key, key) != 0)
		id++;
	return id;
}

uint32_t model_count_fact(const struct model *model, const char *key)
{
	size_t id = find_fact(model, key);

	return id < model->facts.count ? model->fact_origins.items[id].recording_count : 0;
}

bool model_has_meter(const struct model *model, const char *meter)
{
	vector_for_each (series, &model->series) {
		if (!strncmp(series->meter, meter, strlen(meter)))
			return true;
	}
	return false;
}

const char *model_fact(const struct model *model, const char *key, const char *otherwise)
{
	size_t id = find_fact(model, key);

	return id < model->facts.count ? model->facts.items[id].value : otherwise;
}

/* Frees the key. Parts of a key are printable, so a newline can stand between them. */
static bool is_new(struct interner *keys, char *key, uint32_t *id)
{
	size_t count = keys->strings.count;

	*id = interner_index(keys, key);
	free(key);
	return *id == count;
}

uint32_t model_add_event(struct model *model, const struct trace_event *event)
{
	const char *name = model_text(model, event->name);
	uint32_t id;

	if (is_new(&model->event_keys, string_format("%s\n%" PRIu32, name, event->kind), &id))
		vector_push(&model->events,
			    { name, event->kind, event->period_ns, event->is_secondary });
	return id;
}

static uint32_t add_task(struct model *model, const struct trace_thread *thread, const char *comm)
{
	uint32_t id = id_in(&model->task_of_serial, thread->serial, model->tasks.count);

	if (id == model->tasks.count) {
		uint64_t earlier = map_get(&model->process_of_pid, thread->pid);

		/* A second main thread shows that the id has been used again. */
		if (earlier && thread->tid == thread->pid &&
		    model->processes.items[earlier - 1].has_main_thread)
			map_remove(&model->process_of_pid, thread->pid);

		uint32_t process =
			id_in(&model->process_of_pid, thread->pid, model->processes.count);

		if (process == model->processes.count)
			vector_push(&model->processes,
				    { thread->pid, model_text(model, thread->process_comm) });
		model->processes.items[process].has_main_thread |= thread->tid == thread->pid;
		vector_push(&model->tasks,
			    { .tid = thread->tid, .process = process, .comm = comm });
	}
	if (thread->tid == thread->pid)
		model->processes.items[model->tasks.items[id].process].comm = comm;
	return id;
}

uint32_t model_add_thread(struct model *model, const struct trace_thread *thread)
{
	struct thread new = { .comm = text_index(model, thread->comm),
			      .cgroup = text_index(model, thread->cgroup) };
	uint32_t identity = id_in(&model->identity_ids, map_key_of_pair(new.comm, new.cgroup),
				  model->identity_ids.count);

	new.task = add_task(model, thread, model->texts.strings.items[new.comm]);

	uint32_t id = id_in(&model->thread_ids, map_key_of_pair(new.task, identity),
			    model->threads.count);

	if (id == model->threads.count)
		vector_push(&model->threads, new);
	return id;
}

uint32_t model_add_module(struct model *model, const struct trace_module *module)
{
	struct module new = {
		.path = model_text(model, module->path),
		.build_id = model_text(model, module->build_id),
		.names_from = model_text(model, module->names_from),
		.flags = module->flags,
	};
	uint32_t id;

	new.name = *basename(new.path) ? basename(new.path) : new.path;
	if (is_new(&model->module_keys,
		   string_format("%s\n%s\n%" PRIu32, new.path, new.build_id, new.flags), &id))
		vector_push(&model->modules, new);
	else if (!strcmp(model->modules.items[id].names_from, "none"))
		model->modules.items[id].names_from = new.names_from;
	return id;
}

uint32_t model_add_series(struct model *model, const struct trace_series *series)
{
	struct trace_series new = {
		model_text(model, series->meter),
		model_text(model, series->scope),
		model_text(model, series->name),
		model_text(model, series->unit),
		series->kind,
		series->scale,
	};
	uint32_t id;

	if (is_new(&model->series_keys,
		   string_format("%s\n%s\n%s\n%s\n%" PRIu32 "\n%a", new.meter, new.scope, new.name,
				 new.unit, new.kind, new.scale),
		   &id))
		vector_push(&model->series, new);
	return id;
}

uint32_t model_add_function(struct model *model, uint32_t module, const char *name, uint64_t start)
{
	AUTO_FREE char *shown =
		*name ? text_printable(name)
		      : string_format("%s+0x%" PRIx64, model->modules.items[module].name, start);
	char *key = string_format("%" PRIu32 "\n%s", module, shown);
	uint32_t id;

	/* The key holds the name, so that needs no copy of its own. */
	if (is_new(&model->function_keys, key, &id))
		vector_push(&model->functions,
			    { .name = strchr(model->function_keys.strings.items[id], '\n') + 1,
			      .module = module,
			      .is_named = *name != '\0' });
	return id;
}

uint32_t model_add_marker(struct model *model, const char *name)
{
	uint64_t *id = map_slot(&model->marker_ids, (uintptr_t)name);

	if (!*id)
		*id = 1 + model_add_function(model, MODULE_NONE, name, 0);
	return (uint32_t)*id - 1;
}

uint32_t model_add_address(struct model *model, uint32_t function, uint64_t start, uint32_t offset)
{
	struct function place = model->functions.items[function];
	uint32_t id;

	place.address = start + offset;
	place.offset = offset;
	if (is_new(&model->function_keys,
		   string_format("%" PRIu32 "@%" PRIx64, function, place.address), &id))
		vector_push(&model->functions, place);
	return id;
}
