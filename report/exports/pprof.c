/*
 * A gzipped pprof profile. Protocol buffers that follow one another merge into one, so the profile
 * is packed a piece at a time and never exists as a whole.
 */
#include <inttypes.h>

#include "pprof.pb-c.h"
#include "report/exports/gzip.h"
#include "report/tally.h"
#include "report/views/view.h"
#include "report/weight.h"

#define MAX_LABELS 5

struct pprof {
	struct report *report;
	struct interner texts;
	byte_buffer bytes;
	u32_vector frames;
	u64_vector location_ids;
};

static int64_t text_of(struct pprof *pprof, const char *text)
{
	return interner_index(&pprof->texts, text);
}

static void put(struct pprof *pprof, const Pprof__Profile *piece)
{
	pprof__profile__pack(piece,
			     buffer_append(&pprof->bytes, pprof__profile__get_packed_size(piece)));
}

static Pprof__Measure measure_of(struct pprof *pprof, const char *name, const char *unit)
{
	Pprof__Measure measure = PPROF__MEASURE__INIT;

	measure.name_text = text_of(pprof, name);
	measure.unit_text = text_of(pprof, unit);
	return measure;
}

/* The first value is rep's own number. If that counts samples of a clock, a second is their time.
 */
static uint64_t sample_ns(const struct report *report)
{
	return weight_is_microseconds(report) ? 0 : weight_ns(report);
}

static void put_header(struct pprof *pprof)
{
	static const char *const shown_names[] = {
		[SHOW_CPU] = "cpu", [SHOW_OFF] = "off_cpu", [SHOW_WALL] = "wall"
	};
	const struct report *report = pprof->report;
	const struct totals *totals = &report->totals;
	uint64_t ns = sample_ns(report);
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	const char *shown = shown_names[report->query->show];
	Pprof__Measure weight = weight_is_microseconds(report)
					? measure_of(pprof, shown, "microseconds")
					: measure_of(pprof, report_unit(report), "count");
	Pprof__Measure time = measure_of(pprof, shown, "nanoseconds");
	Pprof__Measure *measures[] = { &weight, &time };

	piece.measures = measures;
	piece.n_measures = ns ? 2 : 1;
	piece.period_measure = measures[piece.n_measures - 1];
	piece.period = ns ? (int64_t)ns : 1;
	piece.start_unix_ns =
		totals->start.unix_us
			? (int64_t)((totals->start.unix_us + totals->chosen_from_us) * NS_PER_US)
			: 0;
	piece.duration_ns = (int64_t)((totals->chosen_to_us - totals->chosen_from_us) * NS_PER_US);
	put(pprof, &piece);
}

static size_t label_thread(struct pprof *pprof, uint32_t id, Pprof__Label *labels)
{
	const struct model *model = &pprof->report->model;
	const struct thread *thread = &model->threads.items[id];
	const struct task *task = model_task_of(model, id);
	const struct process *process = &model->processes.items[task->process];
	AUTO_FREE char *tid = string_format("%" PRIu32, task->tid);
	AUTO_FREE char *pid = string_format("%" PRIu32, process->pid);
	const struct trace_fact all[MAX_LABELS] = {
		{ "thread", model->texts.strings.items[thread->comm] },
		{ "tid", tid },
		{ "process", process->comm },
		{ "pid", pid },
		{ "cgroup", model->texts.strings.items[thread->cgroup] },
	};
	size_t count = 0;

	for (size_t i = 0; i < MAX_LABELS; i++) {
		if (!*all[i].value)
			continue;
		pprof__label__init(&labels[count]);
		labels[count].key_text = text_of(pprof, all[i].key);
		labels[count++].value_text = text_of(pprof, all[i].value);
	}
	return count;
}

static void put_thread(struct pprof *pprof, const struct tally_group *group)
{
	uint64_t ns = sample_ns(pprof->report);
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Sample *samples[] = { &sample };
	Pprof__Label labels[MAX_LABELS];
	Pprof__Label *label_list[MAX_LABELS];
	int64_t values[2];

	for (size_t i = 0; i < MAX_LABELS; i++)
		label_list[i] = &labels[i];
	sample.labels = label_list;
	sample.n_labels = label_thread(pprof, group->id, labels);
	sample.values = values;
	sample.n_values = ns ? 2 : 1;
	piece.samples = samples;
	piece.n_samples = 1;
	for (size_t i = 0; i < group->count; i++) {
		stack_table_expand(&pprof->report->model.stacks, group->entries[i].key,
				   &pprof->frames);
		pprof->location_ids.count = 0;
		vector_for_each (function, &pprof->frames)
			vector_push(&pprof->location_ids, *function + UINT64_C(1));
		sample.location_ids = pprof->location_ids.items;
		sample.n_location_ids = pprof->location_ids.count;
		values[0] = (int64_t)group->entries[i].weight;
		values[1] = (int64_t)(group->entries[i].weight * ns);
		put(pprof, &piece);
	}
}

/* A function and its one location share an id. MODULE_NONE is 0, which means no mapping. */
static void put_function(struct pprof *pprof, uint32_t id)
{
	const struct function *source = &pprof->report->model.functions.items[id];
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;

	function.id = location.id = line.function_id = id + UINT64_C(1);
	function.name_text = text_of(pprof, source->name);
	location.mapping_id = source->module;
	location.lines = (Pprof__Line *[]){ &line };
	piece.functions = (Pprof__Function *[]){ &function };
	piece.locations = (Pprof__Location *[]){ &location };
	piece.n_functions = piece.n_locations = location.n_lines = 1;
	put(pprof, &piece);
}

static void put_module(struct pprof *pprof, uint32_t id)
{
	const struct module *module = &pprof->report->model.modules.items[id];
	Pprof__Profile piece = PPROF__PROFILE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	mapping.id = id;
	mapping.path_text = text_of(pprof, module->path);
	mapping.build_id_text = text_of(pprof, module->build_id);
	mapping.has_functions = true;
	piece.mappings = (Pprof__Mapping *[]){ &mapping };
	piece.n_mappings = 1;
	put(pprof, &piece);
}

static void put_profile(struct pprof *pprof, const struct tally *stacks)
{
	const struct model *model = &pprof->report->model;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	text_of(pprof, "");
	put_header(pprof);
	vector_for_each (group, &stacks->groups)
		put_thread(pprof, group);
	for (uint32_t id = MODULE_NONE + 1; id < model->modules.count; id++)
		put_module(pprof, id);
	for (uint32_t id = 0; id < model->functions.count; id++)
		put_function(pprof, id);
	piece.texts = pprof->texts.strings.items;
	piece.n_texts = pprof->texts.strings.count;
	put(pprof, &piece);
}

static void pprof_deinit(struct pprof *pprof)
{
	interner_deinit(&pprof->texts);
	vector_deinit(&pprof->bytes);
	vector_deinit(&pprof->frames);
	vector_deinit(&pprof->location_ids);
}

static bool prepare(void *state, struct query *query, struct error *error)
{
	return query->output_path || !isatty(STDOUT_FILENO) ||
	       error_usage(error,
			   "a pprof profile is binary; write it to a file with -o run.pb.gz");
}

static void add_samples(void *state, struct report *report, const struct sample *samples,
			size_t count)
{
	for (const struct sample *sample = samples; sample < samples + count; sample++)
		tally_add(state, sample->thread, sample->stack, sample->weight);
}

static bool finish(void *state, struct report *report, struct error *error)
{
	CLEANUP(pprof_deinit) struct pprof pprof = { .report = report };
	AUTO_VECTOR byte_buffer packed = { 0 };

	tally_sort(state);
	put_profile(&pprof, state);
	if (!gzip_pack(&pprof.bytes, &packed, error))
		return false;
	output_bytes(&report->output, packed.items, packed.count);
	return true;
}

const struct view pprof_view = {
	.title = "a pprof profile",
	.takes = TAKES_PROFILE & ~TAKES_TRIMMING,
	.default_grouping = BY_THREAD,
	.needs_stacks = true,
	.size = sizeof(struct tally),
	.prepare = prepare,
	.add_samples = add_samples,
	.finish = finish,
	.deinit = view_free_tally,
};
