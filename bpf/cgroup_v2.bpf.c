/* Helpers tell all about v2. Reading the kernel's types, as v1 must, would slow every start. */
#include "bpf/cgroup_counts.h"

/* Not static, so that the kernel verifies its loop once, and not for each way into it. */
__noinline __u64 find_watched_ancestor(__u64 own)
{
	__u64 nearest = NOBODY;

	for (int level = 0; level < CGROUP_MAX_DEPTH; level++) {
		__u64 id = bpf_get_current_ancestor_cgroup_id(level);

		if (id == own)
			break;
		if (bpf_map_lookup_elem(&totals, &id))
			nearest = id;
	}
	return nearest;
}

static __always_inline struct bpf_perf_event_value *find_owner(__u64 *owner)
{
	*owner = bpf_get_current_cgroup_id();

	struct bpf_perf_event_value *total = bpf_map_lookup_elem(&totals, owner);

	if (total)
		return total;
	*owner = find_watched_ancestor(*owner);
	return *owner == NOBODY ? NULL : bpf_map_lookup_elem(&totals, owner);
}
