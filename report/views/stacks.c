#include <inttypes.h>
#include <stdio.h>

#include "common/clock.h"
#include "report/call_tree.h"
#include "report/groups.h"
#include "report/outputs/tree_layout.h"
#include "report/views/threads.h"
#include "report/views/view.h"

struct stacks {
	struct tally tally;
	bool is_inverted;
	bool is_raw;
};

static char *lperf_heading(struct report *report, const struct tally_group *group,
			   struct group about)
{
	const struct task *task =
		report->query->by == BY_THREAD ? &report->model.tasks.items[group->id] : NULL;
	AUTO_FREE char *cpu_time =
		task && thread_cpu_time_is_known(report, task)
			? string_format("%" PRIu64 "ms", task->cpu_us / US_PER_MS)
			: string_copy("unknown");

	if (!about.has_id)
		return string_format("%s, Count: %" PRIu64, about.name, group->weight);
	return string_format("Tid: %" PRIu32 ", ThreadName: %s, Cputime: %s, Count: %" PRIu64,
			     about.id, about.name, cpu_time, group->weight);
}

static char *heading(struct report *report, const struct tally_group *group, struct group about,
		     uint64_t whole)
{
	AUTO_FREE char *id =
		about.has_id ? string_format("%s %" PRIu32 ", ",
					     report->query->by == BY_THREAD ? "Thread" : "Process",
					     about.id)
			     : string_copy("");

	return string_format("%s%s: %" PRIu64 " %s (%.1f%%)", id, about.name, group->weight,
			     report_unit(report), 100 * (double)group->weight / (double)whole);
}

static bool has_short_addresses(const struct model *model)
{
	const char *arch = model_fact(model, "arch", "64");

	return !strstr(arch, "64") && strcmp(arch, "s390x") != 0;
}

static void fill_frame(const struct model *model, uint32_t id, int pc_digits, char *pc,
		       struct cell *row)
{
	const struct function *function = &model->functions.items[id];
	const struct module *module = model_module_of(model, id);
	bool is_unknown = !strcmp(function->name, "[unknown]");

	if (pc_digits)
		snprintf(pc, CELL_TEXT_SIZE, "%0*" PRIx64, pc_digits, function->address);
	row[TREE_FUNCTION] = cell_text(function->name);
	row[TREE_MODULE] = cell_text(module->name);
	row[TREE_PC] = cell_text(pc);
	row[TREE_OFFSET] = cell_integer_if(function->is_named && !is_unknown &&
						   function->module != MODULE_NONE,
					   function->offset);
	row[TREE_BUILD_ID] = cell_text(module->build_id);
	row[TREE_PATH] = cell_text(function->module == MODULE_NONE     ? function->name
				   : strcmp(module->path, "[unknown]") ? module->path
								       : "[Unknown]");
}

/* Returns how many branches were trimmed. */
static size_t put_tree(const struct stacks *stacks, struct report *report,
		       const struct tally_group *group, const struct call_tree *tree)
{
	struct group about = group_describe(report, group->id);
	AUTO_FREE char *title = stacks->is_raw
					? lperf_heading(report, group, about)
					: heading(report, group, about, stacks->tally.weight);
	struct cell row[TREE_COLUMNS] = {
		[TREE_TID] = cell_integer_if(about.has_id, about.id),
		[TREE_COMM] = cell_text(about.name),
		[TREE_HEADING] = cell_text(title),
		[TREE_WHOLE] = cell_integer(group->weight),
	};
	int pc_digits = !stacks->is_raw ? 0 : has_short_addresses(&report->model) ? 8 : 16;
	char pc[CELL_TEXT_SIZE] = "";
	size_t trimmed = 0;
	bool is_shown = true;
	int depth = -1;

	for (uint32_t id = 0; (id = call_tree_next(tree, id, is_shown, &depth));) {
		const struct call_node *node = &tree->nodes.items[id];

		is_shown = !query_trims(report->query, 0, node->total, group->weight);
		trimmed += !is_shown;
		if (!is_shown)
			continue;
		row[TREE_DEPTH] = cell_integer((uint64_t)depth);
		row[TREE_TOTAL] = cell_integer(node->total);
		row[TREE_SELF] = cell_integer(node->self);
		fill_frame(&report->model, node->function, pc_digits, pc, row);
		output_row(&report->output, row);
		row[TREE_HEADING] = cell_empty();
	}
	return trimmed;
}

static bool finish(void *state, struct report *report, struct error *error)
{
	struct stacks *stacks = state;
	unsigned int raw_only = stacks->is_raw ? 0 : COLUMN_IS_HIDDEN;
	const struct column columns[TREE_COLUMNS] = {
		{ "tid" },
		{ "comm" },
		{ "depth" },
		{ "total" },
		{ "self" },
		{ "function" },
		{ "module" },
		{ "pc", raw_only },
		{ "offset", raw_only },
		{ "build_id", raw_only },
		{ "", COLUMN_FOR_PEOPLE },
		{ "", COLUMN_FOR_PEOPLE },
		{ "", COLUMN_FOR_PEOPLE },
	};
	const struct table table = { columns, TREE_COLUMNS,
				     stacks->is_raw ? tree_layout_lperf : tree_layout,
				     .layout_takes_pieces = stacks->is_raw };
	CLEANUP(call_tree_deinit) struct call_tree tree = { 0 };
	size_t trimmed = 0;
	size_t shown = 0;

	tally_sort(&stacks->tally);
	output_begin(&report->output, &table);
	vector_for_each (group, &stacks->tally.groups) {
		if (query_trims(report->query, shown, group->weight, stacks->tally.weight))
			break;
		if (stacks->is_inverted)
			call_tree_build_inverted(&tree, &report->model.stacks, group,
						 (uint64_t)(report->query->min_percent / 100 *
							    (double)group->weight));
		else
			call_tree_build(&tree, &report->model.stacks, group);
		call_tree_sort(&tree, &report->model);
		trimmed += put_tree(stacks, report, group, &tree);
		shown++;
	}
	output_end(&report->output);
	view_note_trimmed(report, trimmed, "branches");
	view_note_trimmed(report, stacks->tally.groups.count - shown, "trees");
	return true;
}

static bool prepare(void *state, struct query *query, struct error *error)
{
	const struct stacks *stacks = state;

	query->is_raw = stacks->is_raw;
	/* lperf's layout is read by programs too, and has no way to say that it was trimmed. */
	if (stacks->is_raw)
		query_trim_only_on_request(query);
	return true;
}

static const struct cli_option options[] = {
	{ "", "callers", NULL, cli_set_flag, offsetof(struct stacks, is_inverted),
	  "with --stacks: from where the time went, up through the callers" },
	{ "", "raw", NULL, cli_set_flag, offsetof(struct stacks, is_raw),
	  "with --stacks: by exact address, in lperf's layout" },
	{ 0 },
};

const struct view stacks_view = {
	.option = { "", "stacks", .help = "a call tree for each thread, heaviest first" },
	.own_options = options,
	.takes = TAKES_PROFILE | TAKES_BY,
	.default_grouping = BY_THREAD,
	.needs_stacks = true,
	.size = sizeof(struct stacks),
	.prepare = prepare,
	.add_samples = view_tally_stacks,
	.finish = finish,
	.deinit = view_free_tally,
};
