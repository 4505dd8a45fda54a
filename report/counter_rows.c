#include "report/counter_rows.h"

#include <math.h>

#include "common/clock.h"
#include "common/metrics.h"
#include "report/readings.h"

#define ALL_CPUS "all"
#define SCALED_DECIMALS 2

/* Whether the event, without its modifiers, is one of `names`. */
static bool is_one_of(const char *event, const char *names)
{
	size_t length = strcspn(event, ":");

	for (const char *name = names; *name; name += strspn(name, " ")) {
		size_t name_length = strcspn(name, " ");

		if (name_length == length && !strncasecmp(name, event, length))
			return true;
		name += name_length;
	}
	return false;
}

static bool is_clock(const struct counter_row *row)
{
	return is_one_of(row->event, "task-clock cpu-clock");
}

/* User instructions over all cycles would mean nothing. Clocks ignore modifiers. */
static const struct counter_row *find_denominator(const counter_rows *scope,
						  const struct counter_row *row, const char *names)
{
	vector_for_each (other, scope) {
		if (is_one_of(other->event, names) && !other->includes_idle_time &&
		    (is_clock(other) ||
		     !strcmp(strchrnul(other->event, ':'), strchrnul(row->event, ':'))))
			return other;
	}
	return NULL;
}

static void add_metric(const counter_rows *scope, struct counter_row *row)
{
	double value = reading_total_value(&row->total);

	for (const struct metric *metric = metrics; metric->name; metric++) {
		if (!is_one_of(row->event, metric->numerator))
			continue;
		if (!metric->denominator) {
			row->metric_unit = row->includes_idle_time ? "CPUs_watched" : metric->name;
			row->metric = value * US_PER_MS / (double)row->total.span_us;
			return;
		}

		const struct counter_row *other = find_denominator(scope, row, metric->denominator);

		if (other && other->total.state == TOTAL_KNOWN) {
			row->metric_unit = metric->name;
			/* As when only one of two merged traces has the other event. */
			if (other->total.span_us == row->total.span_us)
				row->metric =
					metric->factor * value / reading_total_value(&other->total);
			return;
		}
	}
	if (row->total.span_us) {
		row->metric_unit = "/s";
		row->metric = reading_total_per_second(&row->total);
	}
}

static void finish_scope(counter_rows *scope, counter_rows *rows)
{
	bool is_idle = true;

	vector_for_each (row, scope)
		is_idle &= !row->total.sum.enabled_ns && row->total.sum.scaled == 0;
	vector_for_each (row, scope) {
		row->is_idle = is_idle && row->total.state == TOTAL_KNOWN;
		if (row->total.state == TOTAL_KNOWN)
			add_metric(scope, row);
		vector_push(rows, *row);
	}
	vector_deinit(scope);
}

static void add_series(counter_rows *scope, const char *scope_name,
		       const struct trace_series *series, const struct reading_total *total)
{
	uint32_t cpu;
	struct counter_row new = {
		.scope = scope_name,
		.event = series->name,
		.unit = series->unit,
		.decimals = series->scale == floor(series->scale) ? 0 : SCALED_DECIMALS,
		.total = *total,
		.metric_unit = "",
		.metric = NAN,
	};

	vector_for_each (row, scope) {
		if (row->event == series->name && row->unit == series->unit)
			return reading_total_merge(&row->total, total);
	}
	new.includes_idle_time = is_clock(&new) &&
				 (scope_is_cpu(series->scope, &cpu) || !strcmp(series->scope, "/"));
	vector_push(scope, new);
}

void counter_rows_list(const struct reading_totals *totals, const struct model *model, bool by_cpu,
		       counter_rows *rows)
{
	CLEANUP(interner_deinit) struct interner names = { 0 };
	AUTO_VECTOR VECTOR(counter_rows) scopes = { 0 };
	uint32_t cpu;

	vector_for_each (id, &totals->series) {
		const struct trace_series *series = &model->series.items[*id];
		const char *name =
			!by_cpu && scope_is_cpu(series->scope, &cpu) ? ALL_CPUS : series->scope;

		if (strcmp(series->meter, COUNT_METER) != 0)
			continue;

		uint32_t index = interner_index(&names, name);

		vector_extend(&scopes, index + 1);
		add_series(&scopes.items[index], name, series, &totals->by_series.items[*id]);
	}
	vector_for_each (scope, &scopes)
		finish_scope(scope, rows);
}

bool counter_rows_are_multiplexed(const counter_rows *rows)
{
	vector_for_each (row, rows) {
		if (counter_row_is_multiplexed(row))
			return true;
	}
	return false;
}
