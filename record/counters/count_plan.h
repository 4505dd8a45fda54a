/* The events that a meter counts, and which of them this machine and this user can have. */
#pragma once

#include "record/counters/cadence.h"

/* One name. On hybrid cores, or where several PMUs have it, it has several specs. */
struct counted_event {
	char *name; /* with `:u`, if the kernel's part is out of reach */
	const struct event_spec *specs;
	size_t spec_count;
	char *refusal; /* why it cannot be counted; or NULL */
};

/* Zeroed; then fill `specs`, and settle it. */
struct count_plan {
	event_list specs;
	VECTOR(struct counted_event) events;
	bool sees_kernel;
};

/*
 * Tries each event, on ourselves or on a whole CPU. One that is unsupported gets a refusal. Lacking
 * the permission to count at all is a failure.
 */
bool count_plan_settle(struct count_plan *plan, bool is_cpu_wide, struct error *error);
void count_plan_deinit(struct count_plan *plan);

/* `a, b: reason; c: reason`, to be freed. NULL if nothing was refused. */
char *count_plan_refusals(const struct count_plan *plan);

struct perf_event_attr count_plan_attr(const struct count_plan *plan,
				       const struct event_spec *spec);

/* The series of one scope. Zeroed, with a `name` that it owns, is new. */
struct count_scope {
	char *name;
	bool is_uncore; /* it has the events that belong to no task or CPU, and only those */
	u32_vector slots;
};

/* `sums` has one for each event; NULL says that the scope could not be read. */
void count_scope_send(struct count_scope *scope, const struct count_plan *plan,
		      const struct count_sum *sums, const struct cadence *cadence);
void count_scope_deinit(struct count_scope *scope);
