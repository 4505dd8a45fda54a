/* What a reading amounts to, and whether the filters want it. */
#pragma once

#include "report/report.h"

/* In the series' unit, and scaled up if the counter was multiplexed. False if it is unknown. */
bool reading_value(const struct model *model, const struct trace_reading *reading, double *value);

/* Whether it is one such as `cpu3`. */
bool scope_is_cpu(const char *scope, uint32_t *cpu);

/* By --cpu, for scopes such as `cpu3`, and by --cgroup, for scopes that are paths. */
bool reading_is_selected(const struct report *report, const struct trace_reading *reading);
