/*
 * Events on CPUs, for the targets -a, -C and -c. Mappings and forks are followed on every CPU and
 * in every cgroup, since a task can map its code in one place and run it in another.
 */
#pragma once

#include "record/sources/occupancy.h"
#include "record/sources/perf_events.h"

/* Zeroed, with the first four set, has nothing open. */
struct cpu_wide {
	const struct targets *targets;
	const struct perf_plan *plan;
	const struct perf_rings *rings;
	struct perf_events *events;

	VECTOR(struct event_scope) scopes;
	int_vector watch_fds; /* for each of the rings' CPUs; -1 while it is offline */
	struct occupancy occupancy;
	uint64_t checked_ns;
};

/* Opens the events, and learns of the tasks that are there already. */
bool cpu_wide_open(struct cpu_wide *wide, struct error *error);

/* Call after each drain. Catches up with CPUs and tasks that have come or gone without a record. */
void cpu_wide_check(struct cpu_wide *wide, uint64_t time_ns);
void cpu_wide_deinit(struct cpu_wide *wide);
