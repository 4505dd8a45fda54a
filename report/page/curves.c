#include "report/page/curves.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "report/outputs/json.h"
#include "report/readings.h"

/* After its span the rate is unknown, unless another span follows at once. */
static void add_amount(curve *points, const struct trace_reading *reading, double value)
{
	uint64_t from_us = reading->time_us - MIN(reading->time_us, reading->span_us);

	if (points->count && from_us < vector_last(points).time_us + US_PER_MS)
		points->count--;
	vector_push(points, { from_us, value * US_PER_S / (double)reading->span_us });
	vector_push(points, { reading->time_us, NAN });
}

bool curves_add(struct curves *curves, const struct report *report,
		const struct trace_reading *reading)
{
	bool is_amount = report->model.series.items[reading->series].kind == TRACE_SERIES_AMOUNT;
	double value;

	if (!reading_is_selected(report, reading) || (is_amount && !reading->span_us))
		return false;
	if (!reading_value(&report->model, reading, &value))
		value = NAN;
	vector_extend(&curves->of_series, (size_t)reading->series + 1);

	curve *points = &curves->of_series.items[reading->series];

	if (is_amount)
		add_amount(points, reading, value);
	else
		vector_push(points, { reading->time_us, value });
	return true;
}

/* Of `count` points, each weighted by how long it held. The point after them must exist. */
static double mean_of(const struct curve_point *points, size_t count)
{
	double sum = 0;
	double known_us = 0;

	for (size_t i = 0; i < count; i++) {
		double held_us = (double)(points[i + 1].time_us - points[i].time_us);

		if (!isnan(points[i].value)) {
			sum += points[i].value * held_us;
			known_us += held_us;
		}
	}
	return known_us > 0 ? sum / known_us : NAN;
}

static void put_points(curve *points, uint64_t most_points, struct output *output)
{
	vector_sort_by_key(points);

	uint64_t step_us = (vector_last(points).time_us - points->items->time_us) / most_points;

	for (size_t i = 0, count; i < points->count; i += count) {
		const struct curve_point *first = &points->items[i];

		/* A point that lasts a step or longer is never averaged with others. */
		for (count = 1; i + count + 1 < points->count &&
				first[count + 1].time_us - first->time_us < step_us;)
			count++;

		double value = count == 1 ? first->value : mean_of(first, count);

		output_format(output, "%s%" PRIu64 ",", i ? "," : "", first->time_us);
		output_format(output, isfinite(value) ? "%.5g" : "null", value);
	}
}

void curves_put(struct curves *curves, const struct model *model, uint64_t most_points,
		struct output *output)
{
	const char *separator = "";

	output_text(output, "[");
	vector_for_each (points, &curves->of_series) {
		const struct trace_series *series =
			&model->series.items[points - curves->of_series.items];

		if (!points->count)
			continue;
		output_format(output, "%s{\"isRate\":%d,\"name\":", separator,
			      series->kind == TRACE_SERIES_AMOUNT);
		json_put_string(output, series->name);
		output_text(output, ",\"scope\":");
		json_put_string(output, series->scope);
		output_text(output, ",\"unit\":");
		json_put_string(output, series->unit);
		output_text(output, ",\"points\":[");
		put_points(points, most_points, output);
		output_text(output, "]}");
		separator = ",";
	}
	output_text(output, "]");
}

void curves_deinit(struct curves *curves)
{
	vector_for_each (points, &curves->of_series)
		vector_deinit(points);
	vector_deinit(&curves->of_series);
}
