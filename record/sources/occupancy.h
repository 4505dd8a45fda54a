/*
 * Which task is on each CPU, for recordings of whole CPUs. CPU time is added up from context
 * switches, but a task can enter or leave our view without one: it is moved between cgroups as it
 * runs, or its CPU's events die. Its time then counts from its first sign of life, to its last.
 */
#pragma once

#include "record/sources/decoder.h"
#include "record/targets.h"

struct occupant {
	uint32_t tid; /* 0 if there is none */
	uint64_t seen_ns;
};

/* Zeroed, with the first two set, is empty. */
struct occupancy {
	struct task_table *tasks;
	const struct targets *targets;
	VECTOR(struct occupant) cpus;
	uint64_t searched_ns;
};

/* A decoder's `intercept`. */
bool occupancy_observe(void *occupancy, const struct perf_event_header *record,
		       struct stream *stream);

/* Nothing more will be heard of what was running on this CPU. */
void occupancy_vacate(struct occupancy *occupancy, uint32_t cpu);

/* Looks for tasks that are silent, though they should be running, because they left the cgroups. */
void occupancy_find_leavers(struct occupancy *occupancy, uint64_t time_ns);
void occupancy_deinit(struct occupancy *occupancy);
