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

bool scope_is_cpu(const char *scope, uint32_t *cpu)
{
	struct error ignored;
	uint64_t number;

	if (strncmp(scope, "cpu", strlen("cpu")) != 0 ||
	    !parse_number(scope + strlen("cpu"), 0, UINT32_MAX, &number, &ignored))
		return false;
	*cpu = (uint32_t)number;
	return true;
}

bool reading_is_selected(const struct report *report, const struct trace_reading *reading)
{
	const struct filter *filter = &report->query->filter;
	const char *scope = report->model.series.items[reading->series].scope;
	uint32_t cpu;

	if (filter->cpus.count && !(scope_is_cpu(scope, &cpu) && id_list_has(&filter->cpus, cpu)))
		return false;
	return filter_selects_cgroup(filter, *scope == '/' ? scope : "");
}
