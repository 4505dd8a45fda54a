/* Events in perf's spelling. */
#pragma once

#include <linux/perf_event.h>

#include "common/error.h"
#include "common/vector.h"

struct event_spec {
	char *name; /* as the user wrote it */
	uint32_t type;
	uint64_t config;
	bool user_only;
	bool kernel_only;
	bool needs_kernel; /* it only ever happens there, so without it it would silently count 0 */
	u32_vector cpus;   /* those that its PMU covers; empty for all */
};

typedef VECTOR(struct event_spec) event_list;

/* Appends the events of a comma-separated list. Repeats are dropped. */
bool event_list_parse(event_list *events, const char *text, const char *sysfs, struct error *error);
void event_list_deinit(event_list *events);

/* Sets what the event is. The attribute already says whether the kernel may be observed. */
void event_spec_apply(const struct event_spec *spec, struct perf_event_attr *attr);
bool event_spec_is_clock(const struct event_spec *spec);
