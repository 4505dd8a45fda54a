/* --counters: counts and metrics by scope, in the field order of `perf stat -x,`. */
#include <math.h>

#include "common/log.h"
#include "report/counter_rows.h"
#include "report/readings.h"
#include "report/views/intervals.h"

#define METRIC_DECIMALS 2
#define SMALL_METRIC 0.1
#define SMALL_METRIC_DECIMALS 4
#define PERCENT_DECIMALS 2

static const struct column columns[] = {
	{ "value", COLUMN_IS_NUMBER },
	{ "unit" },
	{ "event", COLUMN_SHRINKS },
	{ "scope", COLUMN_SHRINKS },
	{ "running_ns", COLUMN_IS_NUMBER | COLUMN_FOR_PROGRAMS },
	{ "running_pct", COLUMN_IS_NUMBER | COLUMN_FOR_PROGRAMS },
	{ "counted%", COLUMN_IS_NUMBER | COLUMN_FOR_PEOPLE },
	{ "metric", COLUMN_IS_NUMBER },
	{ "metric_unit" },
};

static void add_columns(void *state, struct report *report, const struct reading_totals *totals)
{
	struct intervals *intervals = state;

	intervals_add_time_column(intervals);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		vector_push(&intervals->columns, columns[i]);
}

/* Rounded down, so that 100 means all. */
static struct cell running_cell(const struct reading_total *total)
{
	const struct count_sum *sum = &total->sum;

	if (!sum->enabled_ns)
		return cell_decimal(total->state == TOTAL_KNOWN ? 100 : 0, PERCENT_DECIMALS);
	return cell_decimal(floor(1e4 * ((double)sum->running_ns / (double)sum->enabled_ns)) / 100,
			    PERCENT_DECIMALS);
}

static struct cell metric_cell(const struct counter_row *row)
{
	if (isfinite(row->metric))
		return cell_decimal(row->metric, row->metric > 0 && row->metric < SMALL_METRIC
							 ? SMALL_METRIC_DECIMALS
							 : METRIC_DECIMALS);
	if (row->is_idle)
		return cell_text("idle");
	return *row->metric_unit ? cell_text("n/a") : cell_empty();
}

/* --event applies only now, because a metric needs the other events. */
static void list_rows(const struct report *report, const struct reading_totals *totals,
		      counter_rows *rows)
{
	const struct filter *filter = &report->query->filter;
	size_t kept = 0;

	counter_rows_list(totals, &report->model, report->query->by == BY_CPU, rows);
	vector_for_each (row, rows) {
		if (!filter->event || filter_names_event(filter, row->event))
			rows->items[kept++] = *row;
	}
	rows->count = kept;
}

static void put_rows(void *state, struct report *report, const struct reading_totals *totals)
{
	AUTO_VECTOR counter_rows rows = { 0 };

	list_rows(report, totals, &rows);
	vector_for_each (row, &rows) {
		const struct reading_total *total = &row->total;

		intervals_put_row(
			state, report,
			(struct cell[]){
				intervals_time_cell(totals),
				cell_of_total(total, reading_total_value(total), row->decimals),
				cell_text(row->unit), cell_text(row->event), cell_text(row->scope),
				cell_integer(total->sum.running_ns), running_cell(total),
				row->is_idle ? cell_text("idle") : running_cell(total),
				metric_cell(row), cell_text(row->metric_unit) });
	}
}

static void add_notes(void *state, struct report *report)
{
	const struct intervals *intervals = state;
	const char *unsupported = model_fact(&report->model, "count_unsupported", NULL);
	AUTO_VECTOR counter_rows rows = { 0 };
	bool includes_idle_time = false;
	bool has_cpus = false;
	uint32_t cpu;

	list_rows(report, &intervals->whole, &rows);
	if (!rows.count)
		report->selected_rows = 0;
	vector_for_each (row, &rows) {
		includes_idle_time |= row->includes_idle_time;
		has_cpus |= scope_is_cpu(row->scope, &cpu);
	}
	if (rows.count && report->query->by == BY_CPU && !has_cpus)
		log_error("these counts cannot be split by CPU; those of rec -a or -C can");
	if (unsupported)
		output_note(&report->output, STYLE_FAINT, "Not supported: %s.", unsupported);
	if (counter_rows_are_multiplexed(&rows))
		output_note(&report->output, STYLE_FAINT,
			    "Events under 100%% took turns on the hardware, and are scaled up.");
	if (includes_idle_time)
		output_note(&report->output, STYLE_FAINT,
			    "The clock of whole CPUs, and of the root cgroup, includes idle time.");
}

static bool prepare(void *state, struct query *query, struct error *error)
{
	static const struct interval_table type = {
		COUNT_METER,
		"--count",
		.add_columns = add_columns,
		.put_rows = put_rows,
		.add_notes = add_notes,
	};

	((struct intervals *)state)->type = &type;
	return query->by == BY_DEFAULT || query->by == BY_CPU || query->by == BY_CGROUP ||
	       error_usage(error,
			   "--counters has a row for each thread, process or cgroup that rec "
			   "was given; only --by cpu splits it further");
}

const struct view counters_view = {
	.option = { "", "counters", .help = "counts, and metrics such as instructions per cycle" },
	.takes = TAKES_CPU | TAKES_CGROUP | TAKES_EVENT | TAKES_TIME | TAKES_LIMIT | TAKES_BY |
		 TAKES_INTERVAL,
	.default_grouping = BY_ALL,
	.size = sizeof(struct intervals),
	.prepare = prepare,
	.add_reading = intervals_add_reading,
	.refresh = intervals_refresh,
	.finish = intervals_finish,
	.deinit = intervals_deinit,
};
