/* `--by`: which group a sample belongs to, and what the group is called. */
#pragma once

#include "report/report.h"

static inline uint32_t group_of(const struct report *report, const struct sample *sample)
{
	const struct model *model = &report->model;
	const struct thread *thread = &model->threads.items[sample->thread];

	switch (report->query->by) {
	case BY_THREAD:
		return thread->task;
	case BY_PROCESS:
		return model->tasks.items[thread->task].process;
	case BY_COMM:
		return thread->comm;
	case BY_CPU:
		return (uint32_t)(sample->cpu - TRACE_CPU_UNKNOWN);
	case BY_CGROUP:
		return thread->cgroup;
	case BY_FUNCTION:
		return model->stacks.all.items[sample->stack].function;
	default:
		return 0;
	}
}

struct group {
	const char *name;
	const char *label; /* the name, with the id where names may repeat */
	bool has_id;
	uint32_t id; /* of the thread or process */
};

struct group group_describe(struct report *report, uint32_t group);

/* What the group of everything is called: "all", or "syswide" if that is what was recorded. */
const char *group_name_of_all(const struct report *report);
