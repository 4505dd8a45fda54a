#include "report/readings.h"

#include <math.h>

#include "report/views/view.h"

#define DECIMALS 3

typedef VECTOR(struct trace_reading) reading_vector;

static bool add_reading(void *state, struct report *report, const struct trace_reading *reading)
{
	reading_vector *readings = state;
	bool is_selected = reading_is_selected(report, reading);

	if (is_selected)
		vector_push(readings, *reading);
	return is_selected;
}

static bool finish(void *state, struct report *report, struct error *error)
{
	static const struct column columns[] = {
		{ "time_us", COLUMN_IS_NUMBER },
		{ "scope", COLUMN_SHRINKS },
		{ "series", COLUMN_SHRINKS },
		{ "value", COLUMN_IS_NUMBER },
		{ "unit" },
	};
	static const struct table table = { columns, ARRAY_SIZE(columns) };
	reading_vector *readings = state;
	size_t shown = 0;

	vector_sort_by_key(readings);
	output_begin(&report->output, &table);
	for (; shown < readings->count && shown < report->query->limit; shown++) {
		const struct trace_reading *reading = &readings->items[shown];
		const struct trace_series *series = &report->model.series.items[reading->series];
		double value;
		bool is_known = reading_value(&report->model, reading, &value);

		output_row(
			&report->output,
			(struct cell[]){
				cell_integer(reading->time_us), cell_text(series->scope),
				cell_text(series->name),
				is_known ? cell_decimal(value, series->scale == floor(series->scale)
								       ? 0
								       : DECIMALS)
					 : cell_empty(),
				cell_text(series->unit) });
	}
	output_end(&report->output);
	view_note_trimmed(report, readings->count - shown, "readings");
	return true;
}

static void deinit(void *state)
{
	vector_deinit((reading_vector *)state);
}

const struct view readings_view = {
	.option = { "", "readings",
		    .help = "every series over time: frequency, temperature, counters" },
	.takes = TAKES_CPU | TAKES_CGROUP | TAKES_TIME | TAKES_LIMIT,
	.default_grouping = BY_ALL,
	.size = sizeof(reading_vector),
	.add_reading = add_reading,
	.finish = finish,
	.deinit = deinit,
};
