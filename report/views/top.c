#include "report/views/top.h"

#include "report/call_tree.h"
#include "report/groups.h"
#include "report/live.h"
#include "report/views/view.h"

#define SHARE (COLUMN_IS_NUMBER | COLUMN_FOR_PEOPLE)

static size_t put_group(struct report *report, const struct tally_group *group,
			const struct function_weights *weights, uint64_t limit)
{
	const char *label = group_describe(report, group->id).label;
	const struct model *model = &report->model;
	size_t shown = 0;

	vector_for_each (weight, &weights->all) {
		if (shown == limit ||
		    query_trims(report->query, shown, weight->total, group->weight))
			continue;
		output_row(&report->output,
			   (struct cell[]){
				   cell_text(label), cell_percent(weight->self, group->weight),
				   cell_integer(weight->self),
				   cell_percent(weight->total, group->weight),
				   cell_integer(weight->total),
				   cell_text(model->functions.items[weight->function].name),
				   cell_text(model_module_of(model, weight->function)->name) });
		shown++;
	}
	return weights->all.count - shown;
}

size_t top_put(const struct tally *stacks, struct report *report, uint64_t limit)
{
	enum grouping by = report->query->by;
	const struct column columns[] = {
		{ "group", by == BY_ALL ? COLUMN_IS_HIDDEN : COLUMN_SHRINKS },
		{ "self%", SHARE },
		{ "self", COLUMN_IS_NUMBER },
		{ "total%", SHARE },
		{ "total", COLUMN_IS_NUMBER },
		{ "function", COLUMN_SHRINKS },
		{ "module", COLUMN_SHRINKS },
	};
	const struct table table = { columns, ARRAY_SIZE(columns) };
	CLEANUP(call_tree_deinit) struct call_tree tree = { 0 };
	CLEANUP(function_weights_deinit) struct function_weights weights = { 0 };
	size_t left_out = 0;

	output_begin(&report->output, &table);
	vector_for_each (group, &stacks->groups) {
		call_tree_build(&tree, &report->model.stacks, group);
		call_tree_weigh_functions(&tree, &report->model, &weights);
		left_out += put_group(
			report, group, &weights,
			query_trims(report->query, 0, group->weight, stacks->weight) ? 0 : limit);
	}
	output_end(&report->output);
	return left_out;
}

/* The table is by function already. */
static bool prepare(void *state, struct query *query, struct error *error)
{
	if (query->by == BY_FUNCTION)
		query->by = BY_ALL;
	return true;
}

static bool finish(void *state, struct report *report, struct error *error)
{
	tally_sort(state);
	view_note_trimmed(report, top_put(state, report, UINT64_MAX), "functions");
	return true;
}

const struct view top_view = {
	.option = { "", "top", .help = "functions, by their own weight and with what they call" },
	.takes = TAKES_PROFILE | TAKES_BY,
	.default_grouping = BY_ALL,
	.needs_stacks = true,
	.size = sizeof(struct tally),
	.prepare = prepare,
	.add_samples = view_tally_stacks,
	.refresh = live_redraw,
	.finish = finish,
	.deinit = view_free_tally,
};
