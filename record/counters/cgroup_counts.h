/* Counts for each chosen cgroup, with its descendants: through BPF, or by the kernel's own events.
 */
#pragma once

#include "record/counters/count_plan.h"

struct cgroup_request {
	string_vector lists; /* of --for-each-cgroup; the cgroups of -c are added to them */
	bool needs_bpf;
	bool avoids_bpf;
};

struct cgroup_counts;

/* Sets the context's `wake_fd`. */
struct cgroup_counts *cgroup_counts_open(const struct cgroup_request *request,
					 const struct count_plan *plan,
					 struct meter_context *context, struct error *error);
void cgroup_counts_close(struct cgroup_counts *counts);

/* Starts on the cgroups that have come. Those that have gone get one more reading. */
void cgroup_counts_follow_changes(struct cgroup_counts *counts);

/* Without a cadence, it only takes the baseline. */
void cgroup_counts_poll(struct cgroup_counts *counts, const struct cadence *cadence);
