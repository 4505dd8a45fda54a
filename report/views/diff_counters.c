/* `--counters --diff`: each counter's total in both traces, by change. */
#include <math.h>

#include "report/counter_rows.h"
#include "report/diff/baseline.h"
#include "report/diff/matching.h"
#include "report/diff/noise.h"
#include "report/readings.h"
#include "report/views/view.h"

struct counter_change {
	const struct counter_row *row; /* for its names */
	double values[SIDES];          /* NAN if it is unknown */
	bool is_seen[SIDES];
	int scope_length; /* that is shown: without the id, if several were added up */
};

struct counter_changes {
	struct interner keys;
	VECTOR(struct counter_change) all;
};

static void counter_changes_deinit(struct counter_changes *changes)
{
	interner_deinit(&changes->keys);
	vector_deinit(&changes->all);
}

static bool add_reading(void *state, struct report *report, const struct trace_reading *reading)
{
	bool is_selected = reading_is_selected(report, reading);

	if (is_selected)
		reading_totals_add(state, &report->model, reading);
	return is_selected;
}

static void deinit(void *state)
{
	reading_totals_deinit(state);
}

/* Of `comm-pid`, the name: ids differ between runs. A cgroup's path is kept whole. */
static int name_length(const char *scope)
{
	const char *dash = strrchr(scope, '-');
	bool has_id = *scope != '/' && dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789")];

	return (int)(has_id ? (size_t)(dash - scope) : strlen(scope));
}

static void add_side(struct counter_changes *changes, enum side side, const counter_rows *rows,
		     bool by_scope)
{
	vector_for_each (row, rows) {
		AUTO_FREE char *key =
			string_format("%.*s\n%s\n%s", by_scope ? name_length(row->scope) : 0,
				      row->scope, row->event, row->unit);
		uint32_t id = interner_index(&changes->keys, key);
		double value =
			row->total.state == TOTAL_KNOWN ? reading_total_value(&row->total) : NAN;

		if (id == changes->all.count)
			vector_push(&changes->all,
				    { row, { NAN, NAN }, .scope_length = (int)strlen(row->scope) });

		struct counter_change *change = &changes->all.items[id];

		if (change->is_seen[side])
			change->scope_length = name_length(change->row->scope);
		change->values[side] = value + (change->is_seen[side] ? change->values[side] : 0);
		change->is_seen[side] = true;
	}
}

/* Counters differ in unit, so they are ordered by relative change. What is unknown goes last. */
static double size_of(const struct counter_change *change)
{
	double base = change->values[SIDE_BASE];
	double new = change->values[SIDE_NEW];

	return isnan(base + new) ? -1 : fabs(new - base) / fmax(base + new, 1e-9);
}

static int compare_changes(const void *left, const void *right)
{
	const struct counter_change *a = left;
	const struct counter_change *b = right;
	int order = COMPARE(size_of(b), size_of(a));

	if (!order)
		order = strcmp(a->row->scope, b->row->scope);
	return order ? order : strcmp(a->row->event, b->row->event);
}

/* A count of a few events, such as migrations, varies between runs as a count of samples does. */
static struct amount amount_of(const struct counter_change *change, enum side side)
{
	return (struct amount){ change->values[side],
				*change->row->unit ? 0 : change->values[side] };
}

static void put_change(struct output *output, const struct counter_change *change, double limit)
{
	const struct counter_row *row = change->row;
	double base = change->values[SIDE_BASE];
	double new = change->values[SIDE_NEW];
	AUTO_FREE char *scope = string_copy_prefix(row->scope, (size_t)change->scope_length);
	bool is_significant = noise_is_exceeded(amount_of(change, SIDE_BASE),
						amount_of(change, SIDE_NEW), 1, limit);

	output_row(output, (struct cell[]){
				   cell_decimal(base, row->decimals),
				   cell_decimal(new, row->decimals),
				   cell_decimal(new - base, row->decimals),
				   cell_decimal(100 * (new - base) / base, 1),
				   isnan(base + new) ? cell_empty()
						     : cell_text(is_significant ? "yes" : "no"),
				   cell_text(row->unit),
				   cell_text(row->event),
				   cell_text(scope),
			   });
}

static bool has_several_scopes(const counter_rows *rows)
{
	int length = name_length(rows->items->scope);

	vector_for_each (row, rows) {
		if (name_length(row->scope) != length ||
		    strncmp(row->scope, rows->items->scope, (size_t)length) != 0)
			return true;
	}
	return false;
}

static void put_changes(struct output *output, const counter_rows *base, const counter_rows *new)
{
	static const struct column columns[] = {
		{ "base", COLUMN_IS_NUMBER },
		{ "new", COLUMN_IS_NUMBER },
		{ "delta", COLUMN_IS_NUMBER },
		{ "delta_pct", COLUMN_IS_NUMBER },
		{ "significant" },
		{ "unit" },
		{ "event", COLUMN_SHRINKS },
		{ "scope", COLUMN_SHRINKS },
	};
	static const struct table table = { columns, ARRAY_SIZE(columns) };
	CLEANUP(counter_changes_deinit) struct counter_changes changes = { 0 };
	/* A single scope is the target, whatever it was called in each run. */
	bool by_scope = has_several_scopes(base) || has_several_scopes(new);

	add_side(&changes, SIDE_NEW, new, by_scope);
	add_side(&changes, SIDE_BASE, base, by_scope);
	vector_sort(&changes.all, compare_changes);

	double limit = noise_limit(changes.all.count);

	output_begin(output, &table);
	vector_for_each (change, &changes.all)
		put_change(output, change, limit);
	output_end(output);
	if (counter_rows_are_multiplexed(base) || counter_rows_are_multiplexed(new))
		output_note(output, STYLE_WARM,
			    "Some counters were multiplexed, and are estimates.");
}

static bool finish(void *state, struct report *report, struct error *error)
{
	const struct query *query = report->query;
	CLEANUP(baseline_deinit) struct report baseline = { 0 };
	CLEANUP(reading_totals_deinit) struct reading_totals totals = { 0 };
	AUTO_VECTOR counter_rows base = { 0 };
	AUTO_VECTOR counter_rows new = { 0 };

	if (!baseline_read(&baseline, report, query->view, &totals, error))
		return false;
	counter_rows_list(&totals, &baseline.model, false, &base);
	counter_rows_list(state, &report->model, false, &new);
	if (!base.count || !new.count)
		return error_set(error,
				 "cannot compare: %s has no counters, or none that match; rec "
				 "--count takes them",
				 new.count ? query->diff_base : *query->traces.items);
	put_changes(&report->output, &base, &new);
	return true;
}

const struct view diff_counters_view = {
	.title = "a diff of counters",
	.takes = TAKES_CPU | TAKES_CGROUP | TAKES_TIME,
	.default_grouping = BY_ALL,
	.size = sizeof(struct reading_totals),
	.add_reading = add_reading,
	.finish = finish,
	.deinit = deinit,
};
