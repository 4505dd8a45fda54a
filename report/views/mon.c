/* --mon: cache occupancy and memory bandwidth for each interval, in the layouts of pqos. */
#include <math.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/mon_series.h"
#include "common/text.h"
#include "report/outputs/text.h"
#include "report/views/intervals.h"

#define KB 1024.0
#define MB (KB * KB)
#define LABEL_WIDTH 8
#define VALUE_WIDTH 12
#define TIME_SIZE 64

enum quantity {
	IPC,
	MISSES,
	OCCUPANCY,
	LOCAL,
	REMOTE,
	TOTAL,
	SHOWN_QUANTITIES,
	CYCLES = SHOWN_QUANTITIES,
	QUANTITIES
};

enum {
	TIME_COLUMN,
	PID_COLUMN,
	CORE_COLUMN,
	FIRST_VALUE_COLUMN
};

static const struct {
	const char *series;
	const char *name;
	const char *element;
	int decimals;
} quantities[QUANTITIES] = {
	[IPC] = { MON_INSTRUCTIONS, "IPC", "ipc", 2 },
	[MISSES] = { MON_MISSES, "LLC Misses", "llc_misses", 0 },
	[OCCUPANCY] = { MON_OCCUPANCY, "LLC[KB]", "l3_occupancy_kB", 1 },
	[LOCAL] = { MON_LOCAL, "MBL[MB/s]", "mbm_local_MB", 1 },
	[REMOTE] = { MON_REMOTE, "MBR[MB/s]", "mbm_remote_MB", 1 },
	[TOTAL] = { MON_TOTAL, "MBT[MB/s]", "mbm_total_MB", 1 },
	[CYCLES] = { MON_CYCLES },
};

struct mon {
	struct intervals intervals;
	bool shows_percent;
	bool sorts_by_occupancy;
	bool is_by_pid;
	double l3_size;
};

struct group {
	uint64_t rank;
	const char *label;
	struct reading_total totals[QUANTITIES];
	byte_buffer cpus;
};

typedef VECTOR(struct group) group_vector;

static enum quantity quantity_of(const struct trace_series *series)
{
	enum quantity quantity = 0;

	while (quantity < QUANTITIES && strcmp(series->name, quantities[quantity].series) != 0)
		quantity++;
	return quantity;
}

/* Right-aligned. A label is cut to its width, and a value always has a space before it. */
static void put_cell(struct output *output, size_t column, const char *text)
{
	bool is_label = column < FIRST_VALUE_COLUMN;
	size_t width = is_label ? LABEL_WIDTH : VALUE_WIDTH;
	AUTO_FREE char *shown =
		string_copy_prefix(text, is_label ? text_bytes_fitting(text, width) : strlen(text));

	text_put_spaces(output, text_width(shown) < width ? width - text_width(shown) : !is_label);
	output_text(output, shown);
	output_bytes(output, " ", column == PID_COLUMN);
}

/* Without cells, the header. */
static void put_line(struct output *output, const struct table *table, const struct cell *cells)
{
	static const char *const headers[FIRST_VALUE_COLUMN + SHOWN_QUANTITIES] = {
		[CORE_COLUMN] = "CORE", [FIRST_VALUE_COLUMN + MISSES] = "MISSES"
	};
	char storage[CELL_TEXT_SIZE];

	for (size_t i = PID_COLUMN; i < table->column_count; i++) {
		if (!output_shows(output, &table->columns[i]))
			continue;
		if (!cells) {
			put_cell(output, i, headers[i] ? headers[i] : table->columns[i].name);
		} else if (i == FIRST_VALUE_COLUMN + MISSES && cells[i].kind == CELL_DECIMAL) {
			AUTO_FREE char *thousands = string_format("%.0fk", cells[i].decimal / 1000);

			put_cell(output, i, thousands);
		} else {
			put_cell(output, i, cell_to_text(&cells[i], storage));
		}
	}
	output_text(output, "\n");
}

static void lay_out(struct output *output, const struct grid *grid)
{
	if (!grid->row_count)
		return;
	output_format(output, "TIME %s\n", grid->cells[TIME_COLUMN].text);
	put_line(output, grid->table, NULL);
	for (size_t row = 0; row < grid->row_count; row++)
		put_line(output, grid->table, grid_row(grid, row));
}

static void add_columns(void *state, struct report *report, const struct reading_totals *totals)
{
	struct mon *mon = state;
	struct intervals *intervals = &mon->intervals;
	bool is_recorded[QUANTITIES + 1] = { 0 };

	mon->l3_size = strtod(model_fact(&report->model, MON_L3_SIZE, ""), NULL);
	vector_for_each (id, &totals->series) {
		const struct trace_series *series = &report->model.series.items[*id];

		is_recorded[quantity_of(series)] = true;
		mon->is_by_pid |= !strcmp(series->meter, MON_PID_METER);
	}
	intervals->table.layout = lay_out;
	vector_push(&intervals->columns, { "Time", 0, "time" });
	vector_push(&intervals->columns,
		    { "PID", mon->is_by_pid ? COLUMN_IS_QUOTED : COLUMN_IS_HIDDEN, "pid" });
	vector_push(&intervals->columns, { "Core", COLUMN_IS_QUOTED, "core" });
	for (enum quantity quantity = 0; quantity < SHOWN_QUANTITIES; quantity++) {
		bool is_percent = quantity == OCCUPANCY && mon->shows_percent;

		vector_push(&intervals->columns,
			    { is_percent ? "LLC[%]" : quantities[quantity].name,
			      is_recorded[quantity] ? COLUMN_IS_NUMBER : COLUMN_IS_HIDDEN,
			      is_percent ? "l3_occupancy_percent" : quantities[quantity].element });
	}
}

static void add_series(struct group *group, const struct trace_series *series,
		       const struct reading_total *total)
{
	size_t length = strlen(MON_THREADS_ON_CPU);

	if (quantity_of(series) < QUANTITIES) {
		group->totals[quantity_of(series)] = *total;
	} else if (!strncmp(series->name, MON_THREADS_ON_CPU, length)) {
		buffer_put(&group->cpus, ",", group->cpus.count > 0);
		buffer_put(&group->cpus, series->name + length, strlen(series->name + length));
	}
}

static void gather(const struct model *model, const struct reading_totals *totals,
		   group_vector *groups)
{
	CLEANUP(interner_deinit) struct interner labels = { 0 };

	vector_for_each (id, &totals->series) {
		const struct trace_series *series = &model->series.items[*id];
		uint32_t index = interner_index(&labels, series->scope);

		vector_extend(groups, index + 1);
		groups->items[index].label = series->scope;
		add_series(&groups->items[index], series, &totals->by_series.items[*id]);
	}
}

static double value_of(const struct mon *mon, const struct group *group, enum quantity quantity)
{
	const struct reading_total *total = &group->totals[quantity];
	double value = reading_total_value(total);

	switch (quantity) {
	case IPC:
		return value / reading_total_value(&group->totals[CYCLES]);
	case MISSES:
		return value;
	case OCCUPANCY:
		return mon->shows_percent ? 100 * value / mon->l3_size : value / KB;
	default:
		return reading_total_per_second(total) / MB;
	}
}

static struct cell value_cell(const struct mon *mon, const struct group *group,
			      enum quantity quantity)
{
	enum total_state state = group->totals[quantity].state;
	double value = value_of(mon, group, quantity);

	if (state == TOTAL_ABSENT)
		return cell_empty();
	return state == TOTAL_KNOWN && isfinite(value)
		       ? cell_decimal(value, quantities[quantity].decimals)
		       : cell_text("n/a");
}

static void put_rows(void *state, struct report *report, const struct reading_totals *totals)
{
	struct mon *mon = state;
	AUTO_VECTOR group_vector groups = { 0 };
	struct cell cells[FIRST_VALUE_COLUMN + SHOWN_QUANTITIES];
	char time[TIME_SIZE] = "n/a";
	struct tm parts;

	if (mon->intervals.clock && gmtime_r(&mon->intervals.clock, &parts))
		strftime(time, sizeof(time), "%F %T", &parts);
	gather(&report->model, totals, &groups);
	vector_for_each (group, &groups) {
		double occupancy = reading_total_value(&group->totals[OCCUPANCY]);

		if (mon->sorts_by_occupancy)
			group->rank = UINT64_MAX - (uint64_t)fmin(fmax(occupancy, 0), 0x1p62);
	}
	vector_sort_by_key(&groups);
	vector_for_each (group, &groups) {
		const char *cpus = group->cpus.count ? NULL : "err";

		vector_push(&group->cpus, 0);
		cells[TIME_COLUMN] = cell_text(time);
		cells[PID_COLUMN] = cells[CORE_COLUMN] = cell_text(group->label);
		if (mon->is_by_pid)
			cells[CORE_COLUMN] = cell_text(cpus ? cpus : (char *)group->cpus.items);
		for (enum quantity quantity = 0; quantity < SHOWN_QUANTITIES; quantity++)
			cells[FIRST_VALUE_COLUMN + quantity] = value_cell(mon, group, quantity);
		intervals_put_row(state, report, cells);
		vector_deinit(&group->cpus);
	}
}

/* On standard error, so that the table stays what pqos's readers expect. */
static void add_notes(void *state, struct report *report)
{
	static const char *const keys[] = { MON_NO_RESCTRL, MON_NO_COUNTERS };
	const struct mon *mon = state;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const char *reason = model_fact(&report->model, keys[i], NULL);

		if (reason)
			log_note("n/a: %s", reason);
	}
	if (mon->shows_percent && mon->l3_size == 0)
		log_note(
			"n/a: --percent-llc needs the size of the L3 cache, which the trace lacks");
}

static bool prepare(void *state, struct query *query, struct error *error)
{
	static const struct interval_table type = {
		MON_METER, "--mon or --mon-pid", true, add_columns, put_rows, add_notes,
	};

	((struct intervals *)state)->type = &type;
	return true;
}

static bool set_order(void *field, const char *argument, struct error *error)
{
	int index;

	*(bool *)field = true;
	return cli_choose(argument, (const char *[]){ "llc", NULL }, &index, error);
}

static const struct cli_option options[] = {
	{ "", "percent-llc", NULL, cli_set_flag, offsetof(struct mon, shows_percent),
	  "occupancy as a percentage of the L3 cache" },
	{ "", "sort", "llc", set_order, offsetof(struct mon, sorts_by_occupancy),
	  "largest occupancy first" },
	{ 0 },
};

const struct view mon_view = {
	.option = { "", "mon", .help = "cache occupancy and memory bandwidth, as pqos shows them" },
	.own_options = options,
	.takes = TAKES_TIME | TAKES_LIMIT | TAKES_INTERVAL,
	.default_grouping = BY_ALL,
	.size = sizeof(struct mon),
	.prepare = prepare,
	.add_reading = intervals_add_reading,
	.refresh = intervals_refresh,
	.finish = intervals_finish,
	.deinit = intervals_deinit,
};
