/* A plan's events, open in any number of places, and read as one sum for each event. */
#pragma once

#include "record/counters/count_plan.h"

/* A thread on any CPU, all that runs on one CPU, or a cgroup's part of that. */
struct counter_place {
	int pid; /* -1, a thread, or a cgroup's descriptor */
	int cpu;
	bool is_cgroup;
	bool is_uncore;
	bool inherits;
	bool waits_for_exec;
};

struct counter {
	int fd;
	uint32_t event;
	const struct event_spec *spec;
	bool continues_last; /* the same thread and event, on another kind of core */
	struct count last;
};

/* Zeroed is empty. */
struct counter_set {
	VECTOR(struct counter) counters;
};

/* They count from now on. A thread that has exited is passed over. */
bool counter_set_add(struct counter_set *set, const struct count_plan *plan,
		     struct counter_place place, struct error *error);
bool counter_set_add_threads(struct counter_set *set, const struct count_plan *plan, uint32_t pid,
			     bool waits_for_exec, struct error *error);
bool counter_set_add_uncore(struct counter_set *set, const struct count_plan *plan,
			    struct error *error);

/* Adds what was counted since the last read to `sums`. False if a read failed. */
bool counter_set_read(struct counter_set *set, struct count_sum *sums);
void counter_set_deinit(struct counter_set *set);
