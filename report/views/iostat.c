/* --iostat: PCIe traffic by root port, in the table of `perf iostat`. */
#include <ctype.h>

#include "report/views/intervals.h"

#define LEADING_COLUMNS 2
#define HISILICON_DECIMALS 2

struct iostat {
	struct intervals intervals;
	bool shows_rate;
	struct interner directions; /* the names of the series, one for each column */
	struct interner names;      /* keeps those of the columns */
};

static void add_direction(struct iostat *iostat, const char *direction)
{
	AUTO_FREE char *name =
		string_format("%s(%s)", direction, iostat->shows_rate ? "MB/s" : "MB");
	AUTO_FREE char *element =
		string_format("%s_%s", direction, iostat->shows_rate ? "MB_per_s" : "MB");

	/* A trace may call a series anything, and XML is strict about names. */
	for (char *at = element; at < element + strlen(direction); at++)
		*at = isascii(*at) && isalpha(*at) ? (char)tolower(*at) : '_';
	vector_push(&iostat->intervals.columns,
		    { interner_text(&iostat->names, name), COLUMN_IS_NUMBER,
		      interner_text(&iostat->names, element) });
}

static void add_columns(void *state, struct report *report, const struct reading_totals *totals)
{
	struct iostat *iostat = state;

	iostat->intervals.table.has_trailing_separator = true;
	intervals_add_time_column(&iostat->intervals);
	vector_push(&iostat->intervals.columns, { "port" });
	vector_for_each (id, &totals->series)
		interner_index(&iostat->directions, report->model.series.items[*id].name);
	vector_for_each (direction, &iostat->directions.strings)
		add_direction(iostat, *direction);
}

/* As in perf, a HiSilicon port, which has a function number, has decimals. So have rates. */
static struct cell traffic_cell(const struct iostat *iostat, const char *port,
				const struct reading_total *total)
{
	double value =
		iostat->shows_rate ? reading_total_per_second(total) : reading_total_value(total);
	bool has_decimals = value > 0 && (iostat->shows_rate || strchr(port, '.'));

	return cell_of_total(total, value, has_decimals ? HISILICON_DECIMALS : 0);
}

static void put_rows(void *state, struct report *report, const struct reading_totals *totals)
{
	struct iostat *iostat = state;
	size_t width = iostat->intervals.columns.count;
	AUTO_FREE struct cell *cells = memory_zeroed(width, sizeof(*cells));

	/* A port's series follow one another. */
	vector_for_each (id, &totals->series) {
		const struct trace_series *series = &report->model.series.items[*id];
		size_t column = LEADING_COLUMNS + interner_index(&iostat->directions, series->name);

		if (column < width)
			cells[column] =
				traffic_cell(iostat, series->scope, &totals->by_series.items[*id]);
		if (id != &vector_last(&totals->series) &&
		    report->model.series.items[id[1]].scope == series->scope)
			continue;
		cells[0] = intervals_time_cell(totals);
		cells[1] = cell_text(series->scope);
		intervals_put_row(state, report, cells);
		memset(cells, 0, width * sizeof(*cells));
	}
}

static void add_notes(void *state, struct report *report)
{
	const struct intervals *intervals = state;

	vector_for_each (total, &intervals->whole.by_series) {
		if (total->sum.running_ns < total->sum.enabled_ns)
			return output_note(&report->output, STYLE_FAINT,
					   "Ports of one PMU took turns on its counters, and are "
					   "scaled up; rec --iostat=PORT counts one exactly.");
	}
}

static bool prepare(void *state, struct query *query, struct error *error)
{
	static const struct interval_table type = {
		"iostat",
		"--iostat",
		.add_columns = add_columns,
		.put_rows = put_rows,
		.add_notes = add_notes,
	};

	((struct intervals *)state)->type = &type;
	return true;
}

static void deinit(void *state)
{
	struct iostat *iostat = state;

	intervals_deinit(state);
	interner_deinit(&iostat->directions);
	interner_deinit(&iostat->names);
}

static const struct cli_option options[] = {
	{ "", "rate", NULL, cli_set_flag, offsetof(struct iostat, shows_rate), "in MB/s" },
	{ 0 },
};

const struct view iostat_view = {
	.option = { "", "iostat", .help = "PCIe traffic by root port, in MB" },
	.own_options = options,
	.takes = TAKES_TIME | TAKES_LIMIT | TAKES_INTERVAL,
	.default_grouping = BY_ALL,
	.size = sizeof(struct iostat),
	.prepare = prepare,
	.add_reading = intervals_add_reading,
	.refresh = intervals_refresh,
	.finish = intervals_finish,
	.deinit = deinit,
};
