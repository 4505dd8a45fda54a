#include "report/reading_totals.h"

#include <sys/param.h>

#include "common/clock.h"

void reading_totals_add(struct reading_totals *totals, const struct model *model,
			const struct trace_reading *reading)
{
	const struct trace_series *series = &model->series.items[reading->series];

	vector_extend(&totals->by_series, reading->series + 1);

	struct reading_total *total = &totals->by_series.items[reading->series];

	if (total->state == TOTAL_ABSENT)
		vector_push(&totals->series, reading->series);
	totals->time_us = MAX(totals->time_us, reading->time_us);
	if (reading->state != TRACE_READING_VALID) {
		total->state = MAX(total->state, reading->state == TRACE_READING_UNSUPPORTED
							 ? TOTAL_UNSUPPORTED
							 : TOTAL_NOT_COUNTED);
		return;
	}
	if (series->kind == TRACE_SERIES_LEVEL)
		total->sum = (struct count_sum){ 0 };
	count_sum_add(&total->sum, (double)reading->value * series->scale, reading->enabled_ns,
		      reading->running_ns);
	total->state = count_sum_is_known(&total->sum) ? TOTAL_KNOWN : TOTAL_NOT_COUNTED;
	/* Two scopes of one name, such as a cgroup and its successor, may share an interval. */
	if (reading->time_us != total->last_us)
		total->span_us += reading->span_us;
	total->last_us = reading->time_us;
}

void reading_totals_clear(struct reading_totals *totals)
{
	vector_for_each (id, &totals->series)
		totals->by_series.items[*id] = (struct reading_total){ 0 };
	totals->series.count = 0;
}

void reading_totals_deinit(struct reading_totals *totals)
{
	vector_deinit(&totals->by_series);
	vector_deinit(&totals->series);
}

void reading_total_merge(struct reading_total *total, const struct reading_total *other)
{
	total->state = MAX(total->state, other->state);
	total->span_us = MAX(total->span_us, other->span_us);
	count_sum_merge(&total->sum, &other->sum);
}

double reading_total_per_second(const struct reading_total *total)
{
	return reading_total_value(total) * US_PER_S / (double)total->span_us;
}
