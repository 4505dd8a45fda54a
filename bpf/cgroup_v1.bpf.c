/* No helper knows v1's perf_event hierarchy, so this follows the kernel's own pointers. */
#include "bpf/cgroup_counts.h"

#include <bpf/bpf_core_read.h>

/* Only the fields that are read. libbpf finds their places in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
};

struct task_struct {
	struct css_set *cgroups;
};
#pragma clang attribute pop

enum cgroup_subsys_id {
	perf_event_cgrp_id
};

/* Not static, so that the kernel verifies its loop once, and not for each way into it. */
__noinline __u64 find_watched(void)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	__u64 controller = bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
	struct cgroup_subsys_state *state = NULL;

	bpf_probe_read_kernel(&state, sizeof(state),
			      (char *)set + bpf_core_field_offset(set->subsys) +
				      controller * sizeof(state));
	for (int level = 0; state && level < CGROUP_MAX_DEPTH; level++) {
		__u64 id = BPF_CORE_READ(state, cgroup, kn, id);

		if (bpf_map_lookup_elem(&totals, &id))
			return id;
		state = BPF_CORE_READ(state, parent);
	}
	return NOBODY;
}

static __always_inline struct bpf_perf_event_value *find_owner(__u64 *owner)
{
	*owner = find_watched();
	return bpf_map_lookup_elem(&totals, owner);
}
