/* Events in perf's spelling. `docs/events.md` has the syntax. */
#pragma once

#include <linux/perf_event.h>

#include "common/error.h"
#include "common/vector.h"

#define EVENT_UNIT_SIZE 32

/* On hybrid cores, one name gives a spec for each kind of core. Those follow one another. */
struct event_spec {
	char *name; /* as the user wrote it */
	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	uint32_t precision;
	uint32_t group; /* if not 0, it is counted together with others of this number */
	bool user_only;
	bool kernel_only;
	bool needs_kernel; /* it only ever happens there, so without it it would silently count 0 */
	bool is_uncore;    /* it belongs to no task or CPU, and is opened once on each of `cpus` */
	bool is_level;     /* its value is not a running total */
	u32_vector cpus;   /* those that its PMU covers; empty for all */
	double scale;      /* a count times this is in `unit` */
	char unit[EVENT_UNIT_SIZE];
};

typedef VECTOR(struct event_spec) event_list;

/* Appends the events of a comma-separated list. Repeats are dropped. */
bool event_list_parse(event_list *events, const char *text, const char *sysfs, struct error *error);
void event_list_deinit(event_list *events);

/* Appends a spec with a copy of `name`, and returns it to be filled. */
struct event_spec *event_list_add(event_list *events, const char *name);

/* Sets what the event is. The attribute already says whether the kernel may be observed. */
void event_spec_apply(const struct event_spec *spec, struct perf_event_attr *attr);
bool event_spec_is_clock(const struct event_spec *spec);
