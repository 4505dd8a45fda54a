/* The events that a recording has open, each writing into a ring of its CPU. */
#pragma once

#include "record/sources/perf_plan.h"

/* What an event watches: a thread, a cgroup, or with neither all that runs on the CPU. */
struct event_scope {
	const struct subject *thread;
	const struct cgroup *cgroup;
	int cgroup_fd;
	uint32_t subject; /* see `struct stream` */
};

struct opened_event {
	int fd;
	uint32_t cpu;
	enum ring_role ring;
	bool reports_mappings;
};

/* Zeroed, with `decoder` set, is empty. */
struct perf_events {
	struct decoder *decoder;
	VECTOR(struct opened_event) all;
	uint64_t lost_by_closed[RING_ROLES];
};

/* Opens it disabled. It is no failure, and opens nothing, if what it would watch has gone. */
bool perf_events_open(struct perf_events *events, const struct planned_event *planned,
		      const struct event_scope *scope, const struct cpu_rings *cpu,
		      struct error *error);
void perf_events_close_cpu(struct perf_events *events, uint32_t cpu);
void perf_events_deinit(struct perf_events *events);

/* The kernel's count of the records that found no room in rings of this kind. */
uint64_t perf_events_lost(const struct perf_events *events, enum ring_role ring);
