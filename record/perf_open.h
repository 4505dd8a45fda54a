/* perf_event_open, what this kernel lets us ask of it, and why it says no. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "common/error.h"

/* Sets the attribute's size; the descriptor closes on exec. -1 and errno on failure. */
int perf_open(struct perf_event_attr *attr, int pid, int cpu, int group_fd, unsigned long flags);

/* Of an event that counts nothing, and that anyone may open who may open any. */
static inline struct perf_event_attr perf_idle_attr(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = true,
					 .exclude_kernel = true,
					 .exclude_hv = true };
}

/* An event with a ring hangs up when its thread, and all that inherited from it, have exited. */
bool perf_has_hung_up(int fd);

struct perf_abilities {
	bool sees_kernel;
	bool has_build_ids;
	bool has_lost_counts;
	bool has_switch_records;
	bool has_inherit_thread;
	bool has_cgroup_ids;
};

/* Tries each on ourselves. Fails if no event at all can be opened. */
bool perf_probe(struct perf_abilities *abilities, struct error *error);

/*
 * Puts errno's cause and its fix into `error`, for an event that could not be opened on thread
 * `tid`, or on a whole CPU or cgroup if that is -1. The caller adds what it was trying.
 */
bool perf_explain(const struct perf_event_attr *attr, int tid, struct error *error);

/* The same for a cgroup event that any CPU supports, such as a software event. */
bool perf_explain_cgroup(const struct perf_event_attr *attr, struct error *error);
