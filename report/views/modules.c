#include "report/tally.h"
#include "report/views/view.h"
#include "report/weight.h"

struct module_row {
	uint64_t samples;
	const struct module *module;
};

static void add_samples(void *state, struct report *report, const struct sample *samples,
			size_t count)
{
	const struct model *model = &report->model;

	for (size_t i = 0; i < count; i++)
		tally_add(state, 0,
			  model->functions.items[model->stacks.all.items[samples[i].stack].function]
				  .module,
			  weight_in_samples(report, &samples[i]));
}

static int compare_rows(const void *left, const void *right)
{
	const struct module_row *a = left;
	const struct module_row *b = right;

	return a->samples != b->samples ? COMPARE(b->samples, a->samples)
					: COMPARE(a->module, b->module);
}

/* A module that holds only callers has no samples of its own, and may still lack names: all are
 * shown. */
static bool prepare(void *state, struct query *query, struct error *error)
{
	query_trim_only_on_request(query);
	return true;
}

static bool finish(void *state, struct report *report, struct error *error)
{
	static const struct column columns[] = {
		{ "module", COLUMN_SHRINKS },
		{ "path", COLUMN_SHRINKS },
		{ "build_id", COLUMN_SHRINKS },
		{ "samples", COLUMN_IS_NUMBER },
		{ "names_from" },
	};
	static const struct table table = { columns, ARRAY_SIZE(columns) };
	const struct model *model = &report->model;
	struct tally *tally = state;
	AUTO_VECTOR VECTOR(struct module_row) rows = { 0 };
	size_t shown = 0;

	tally_sort(tally);
	vector_extend(&tally->firsts, model->modules.count);
	for (size_t id = MODULE_NONE + 1; id < model->modules.count; id++)
		vector_push(&rows, { tally->firsts.items[id].weight, &model->modules.items[id] });
	vector_sort(&rows, compare_rows);
	output_begin(&report->output, &table);
	for (; shown < rows.count &&
	       !query_trims(report->query, shown, rows.items[shown].samples, tally->weight);
	     shown++) {
		const struct module *module = rows.items[shown].module;

		output_row(&report->output,
			   (struct cell[]){ cell_text(module->name), cell_text(module->path),
					    cell_text(module->build_id),
					    cell_integer(rows.items[shown].samples),
					    cell_text(module->names_from) });
	}
	output_end(&report->output);
	view_note_trimmed(report, rows.count - shown, "modules");
	return true;
}

const struct view modules_view = {
	.option = { "", "modules",
		    .help = "the binaries, their build ids, and where their names came from" },
	.takes = TAKES_FILTERS | TAKES_TRIMMING,
	.default_grouping = BY_ALL,
	.needs_stacks = true,
	.size = sizeof(struct tally),
	.prepare = prepare,
	.add_samples = add_samples,
	.finish = finish,
	.deinit = view_free_tally,
};
