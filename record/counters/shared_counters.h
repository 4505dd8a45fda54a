/* One set of counters on each CPU, shared among cgroups by the program in bpf/cgroup_counts.h. */
#pragma once

#include "record/counters/counter_set.h"

struct shared_counters;

/* There is room for `capacity` cgroups at a time. */
struct shared_counters *shared_counters_open(const struct count_plan *plan, int cgroup_version,
					     size_t capacity, struct error *error);
void shared_counters_close(struct shared_counters *shared);

/* Starts counting on a CPU, in place of any counters that it had. */
bool shared_counters_add_cpu(struct shared_counters *shared, uint32_t cpu, struct error *error);

/* Returns what shared_counters_read needs to remember about the cgroup, to be freed. */
struct count *shared_counters_watch(struct shared_counters *shared, uint64_t id,
				    struct error *error);
void shared_counters_unwatch(struct shared_counters *shared, uint64_t id);

/* Brings the totals up to date with the tasks that are running. */
void shared_counters_flush(struct shared_counters *shared);

/* Adds what has been counted since the last read, without the part of watched descendants. */
bool shared_counters_read(struct shared_counters *shared, uint64_t id, struct count *last,
			  struct count_sum *sums);
