/* `--diff`: functions and stacks by their change in time. */
#include "report/views/diff.h"

#include <math.h>

#include "report/diff/comparison.h"
#include "report/folding.h"
#include "report/groups.h"
#include "report/views/view.h"
#include "report/weight.h"

#define SHARE_FOR_PEOPLE (COLUMN_IS_NUMBER | COLUMN_FOR_PEOPLE)
#define SHARE_FOR_PROGRAMS (COLUMN_IS_NUMBER | COLUMN_FOR_PROGRAMS)
#define CALLERS_SHOWN 6

bool diff_choose_view(struct query *query, struct error *error)
{
	static const struct {
		const struct view *plain;
		const struct view *compared;
	} pairs[] = {
		{ &summary_view, &diff_functions_view }, { &top_view, &diff_functions_view },
		{ &stacks_view, &diff_stacks_view },     { &folded_view, &diff_folded_view },
		{ &counters_view, &diff_counters_view }, { &page_view, &page_view },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if (query->view == pairs[i].plain) {
			query->view = pairs[i].compared;
			return true;
		}
	}
	return error_usage(error,
			   "--diff applies only to --top, --stacks, --folded, --counters and "
			   "--format html");
}

/* A terminal cuts a line at its end, so there the nearest callers come first. */
static void name_callers(const struct model *model, uint32_t stack, byte_buffer *text)
{
	const struct stack *stacks = model->stacks.all.items;

	text->count = 0;
	for (int shown = 0; (stack = stacks[stack].parent) != STACK_EMPTY && shown <= CALLERS_SHOWN;
	     shown++) {
		const char *name = shown < CALLERS_SHOWN
					   ? model->functions.items[stacks[stack].function].name
					   : "...";

		buffer_put(text, " < ", shown ? strlen(" < ") : 0);
		buffer_put(text, name, strlen(name));
	}
	vector_push(text, 0);
}

static void put_change(struct report *report, const struct comparison *comparison,
		       const struct change *change, uint32_t function, const char *stack)
{
	const struct model *joint = &comparison->matching.joint;
	const struct amount *totals = comparison->total.sides;
	double scale = weight_shown_scale(report);
	int decimals = weight_ns(report) ? 1 : 0;
	double base = change->sides[SIDE_BASE].value;
	double new = change->sides[SIDE_NEW].value;
	AUTO_FREE char *relative =
		base > 0 ? string_format("%+.0f%%", 100 * (new - base) / base) : string_copy("new");

	output_row(&report->output, (struct cell[]){
					    cell_decimal(scale * base, decimals),
					    cell_decimal(scale * new, decimals),
					    cell_decimal(scale * (new - base), decimals),
					    cell_text(relative),
					    cell_decimal(100 * base / totals[SIDE_BASE].value, 1),
					    cell_decimal(100 * new / totals[SIDE_NEW].value, 1),
					    cell_text(change->is_significant ? "yes" : "no"),
					    cell_text(joint->functions.items[function].name),
					    cell_text(model_module_of(joint, function)->name),
					    cell_text(stack),
				    });
}

static bool is_trimmed(const struct query *query, const struct comparison *comparison,
		       const struct change *change, size_t index)
{
	const struct amount *totals = comparison->total.sides;
	double share = fmax(change->sides[SIDE_BASE].value / totals[SIDE_BASE].value,
			    change->sides[SIDE_NEW].value / totals[SIDE_NEW].value);

	return index >= query->limit || 100 * share < query->min_percent;
}

static void put_changes(struct report *report, const struct comparison *comparison, bool by_stack,
			uint64_t limit)
{
	bool is_time = weight_ns(report);
	bool is_for_people = report->output.format->is_for_people;
	const struct column columns[] = {
		{ is_time ? "base_ms" : "base_count", COLUMN_IS_NUMBER },
		{ is_time ? "new_ms" : "new_count", COLUMN_IS_NUMBER },
		{ is_time ? "delta_ms" : "delta_count", COLUMN_IS_NUMBER },
		{ "change", SHARE_FOR_PEOPLE },
		{ "base_pct", SHARE_FOR_PROGRAMS },
		{ "new_pct", SHARE_FOR_PROGRAMS },
		{ "significant" },
		{ "function", COLUMN_SHRINKS },
		{ "module", by_stack ? COLUMN_FOR_PROGRAMS : COLUMN_SHRINKS },
		{ is_for_people ? "callers" : "stack",
		  by_stack ? COLUMN_SHRINKS : COLUMN_IS_HIDDEN },
	};
	const struct table table = { columns, ARRAY_SIZE(columns) };
	const struct model *joint = &comparison->matching.joint;
	CLEANUP(folder_deinit) struct folder folder = { 0 };
	AUTO_VECTOR change_vector changes = { 0 };
	AUTO_VECTOR byte_buffer callers = { 0 };
	size_t shown = 0;

	comparison_list(comparison, !by_stack, &changes);
	output_begin(&report->output, &table);
	vector_for_each (change, &changes) {
		if (shown == limit || is_trimmed(report->query, comparison, change, shown))
			continue;
		shown++;
		if (!by_stack) {
			put_change(report, comparison, change, change->id, "");
			continue;
		}
		name_callers(joint, change->id, &callers);
		put_change(report, comparison, change, joint->stacks.all.items[change->id].function,
			   is_for_people ? (char *)callers.items
					 : folder_fold(&folder, joint, change->id));
	}
	output_end(&report->output);
	view_note_trimmed(report, changes.count - shown, by_stack ? "stacks" : "functions");
}

void diff_put_functions(struct report *report, const struct comparison *comparison, uint64_t limit)
{
	put_changes(report, comparison, false, limit);
}

static bool finish_table(void *state, struct report *report, struct error *error)
{
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };

	if (!comparison_make(&comparison, report, state, error))
		return false;

	AUTO_FREE char *verdict = comparison_verdict(&comparison, report);

	output_note(&report->output, STYLE_PLAIN,
		    "Compared a recording of %.2f s with %s, of %.2f s.",
		    (double)report->totals.duration_us / US_PER_S,
		    model_text(&report->model, report->query->diff_base),
		    (double)comparison.baseline.totals.duration_us / US_PER_S);
	output_note(&report->output, STYLE_STRONG, "%s", verdict);
	output_note(&report->output, STYLE_PLAIN, "%s", "");
	put_changes(report, &comparison, report->query->view == &diff_stacks_view, UINT64_MAX);
	return true;
}

struct folded_line {
	uint64_t key; /* the name of its group, and its joint stack */
	double weights[SIDES];
};

typedef VECTOR(struct folded_line) folded_lines;

static void add_lines(folded_lines *lines, struct comparison *comparison, enum side side,
		      struct report *report, struct tally *stacks)
{
	tally_sort(stacks);
	vector_for_each (group, &stacks->groups) {
		uint32_t name = interner_index(&comparison->matching.joint.texts,
					       group_describe(report, group->id).name);

		for (size_t i = 0; i < group->count; i++) {
			uint32_t stack =
				comparison->matching.stacks[side].items[group->entries[i].key];
			struct folded_line line = { map_key_of_pair(name, stack) };

			line.weights[side] = (double)group->entries[i].weight;
			vector_push(lines, line);
		}
	}
}

static bool finish_folded(void *state, struct report *report, struct error *error)
{
	struct compared_side *new = state;
	CLEANUP(comparison_deinit) struct comparison comparison = { 0 };
	CLEANUP(folder_deinit) struct folder folder = { 0 };
	AUTO_VECTOR folded_lines lines = { 0 };
	const struct model *joint = &comparison.matching.joint;
	struct output *output = &report->output;

	if (!comparison_make(&comparison, report, new, error))
		return false;
	add_lines(&lines, &comparison, SIDE_BASE, &comparison.baseline, &comparison.base.stacks);
	add_lines(&lines, &comparison, SIDE_NEW, report, &new->stacks);
	vector_sort_by_key(&lines);
	vector_for_each (line, &lines) {
		if (line != &vector_last(&lines) && line[1].key == line->key) {
			line[1].weights[SIDE_BASE] += line->weights[SIDE_BASE];
			line[1].weights[SIDE_NEW] += line->weights[SIDE_NEW];
			continue;
		}
		folding_put_name(&output->pending, joint->texts.strings.items[line->key >> 32]);
		output_format(output, ";%s %.15g %.15g\n",
			      folder_fold(&folder, joint, (uint32_t)line->key),
			      round(100 * line->weights[SIDE_BASE] * comparison.base_scale) / 100,
			      line->weights[SIDE_NEW]);
	}
	return true;
}

static bool prepare_folded(void *state, struct query *query, struct error *error)
{
	return folded_view.prepare(state, query, error);
}

#define COMPARES_STACKS                                             \
	.needs_stacks = true, .size = sizeof(struct compared_side), \
	.add_samples = compared_side_add, .deinit = compared_side_deinit

const struct view diff_functions_view = {
	.title = "a diff",
	.takes = TAKES_PROFILE,
	.default_grouping = BY_ALL,
	.finish = finish_table,
	COMPARES_STACKS,
};

const struct view diff_stacks_view = {
	.title = "a diff",
	.takes = TAKES_PROFILE,
	.default_grouping = BY_ALL,
	.finish = finish_table,
	COMPARES_STACKS,
};

const struct view diff_folded_view = {
	.title = "a folded diff",
	.takes = (TAKES_PROFILE & ~TAKES_TRIMMING) | TAKES_BY,
	.default_grouping = BY_COMM,
	.prepare = prepare_folded,
	.finish = finish_folded,
	COMPARES_STACKS,
};
