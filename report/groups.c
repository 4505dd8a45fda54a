#include "report/groups.h"

#include <inttypes.h>

#define UNKNOWN "unknown"

static struct group named(const char *name)
{
	return (struct group){ .name = name, .label = name };
}

static struct group numbered(struct model *model, const char *name, uint32_t id)
{
	AUTO_FREE char *label = string_format("%s-%" PRIu32, name, id);

	return (struct group){ name, model_text(model, label), true, id };
}

static struct group of_cpu(struct model *model, uint32_t group)
{
	AUTO_FREE char *name = string_format("cpu%d", (int)group + TRACE_CPU_UNKNOWN);

	return named(group ? model_text(model, name) : UNKNOWN);
}

struct group group_describe(struct report *report, uint32_t group)
{
	struct model *model = &report->model;

	switch (report->query->by) {
	case BY_THREAD:
		return numbered(model, model->tasks.items[group].comm,
				model->tasks.items[group].tid);
	case BY_PROCESS:
		return numbered(model, model->processes.items[group].comm,
				model->processes.items[group].pid);
	case BY_COMM:
		return named(model->texts.strings.items[group]);
	case BY_CPU:
		return of_cpu(model, group);
	case BY_CGROUP:
		return named(*model->texts.strings.items[group] ? model->texts.strings.items[group]
								: UNKNOWN);
	case BY_FUNCTION:
		return named(model->functions.items[group].name);
	default:
		return named(group_name_of_all(report));
	}
}

const char *group_name_of_all(const struct report *report)
{
	return strcmp(model_fact(&report->model, "system_wide", "no"), "yes") ? "all" : "syswide";
}
