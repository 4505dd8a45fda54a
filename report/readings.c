#include "report/readings.h"

#include "common/parse.h"

bool reading_value(const struct model *model, const struct trace_reading *reading, double *value)
{
	*value = (double)reading->value * model->series.items[reading->series].scale;
	if (reading->running_ns < reading->enabled_ns && reading->running_ns)
		*value *= (double)reading->enabled_ns / (double)reading->running_ns;
	return reading->state == TRACE_READING_VALID &&
	       (reading->running_ns || !reading->enabled_ns);
}

bool reading_is_selected(const struct report *report, const struct trace_reading *reading)
{
	const struct filter *filter = &report->query->filter;
	const char *scope = report->model.series.items[reading->series].scope;
	struct error ignored;
	uint64_t cpu;

	if (filter->cpus.count &&
	    (strncmp(scope, "cpu", strlen("cpu")) != 0 ||
	     !parse_number(scope + strlen("cpu"), 0, UINT32_MAX, &cpu, &ignored) ||
	     !id_list_has(&filter->cpus, (uint32_t)cpu)))
		return false;
	return filter_selects_cgroup(filter, *scope == '/' ? scope : "");
}
