/* A scope with counters of its own: a command, a thread, some processes, some CPUs, a port. */
#pragma once

#include "record/counters/counter_set.h"

/* Zeroed, with `scope.name`; then counters are added to `set`, or CPUs to the whole. */
struct counted_scope {
	struct count_scope scope;
	struct counter_set set;
	VECTOR(struct counted_cpu) cpus;
};

/* A CPU that is offline, now or later, is counted again once it is back. */
bool counted_scope_add_cpu(struct counted_scope *counted, const struct count_plan *plan,
			   uint32_t cpu, struct error *error);

/* Sends a reading of each event. Without a cadence, it only takes the baseline. */
void counted_scope_poll(struct counted_scope *counted, const struct count_plan *plan,
			const struct cadence *cadence);
void counted_scope_deinit(struct counted_scope *counted);
