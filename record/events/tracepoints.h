/* The kernel's tracepoints, by their names in tracefs: `sched:sched_switch`. */
#pragma once

#include "common/error.h"
#include "common/vector.h"

struct tracepoint {
	char *name;
	uint64_t id;
};

typedef VECTOR(struct tracepoint) tracepoint_list;

/* Appends those that match a pattern with `*` and `?`. Fails only if tracefs cannot be read. */
bool tracepoints_find(const char *sysfs, const char *pattern, tracepoint_list *found,
		      struct error *error);
void tracepoint_list_deinit(tracepoint_list *tracepoints);
