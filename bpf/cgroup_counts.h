/*
 * Shares one set of counters on each CPU among any number of cgroups. Whenever a CPU turns to a
 * task of another cgroup, what the counters have gained is added to the nearest watched cgroup of
 * the outgoing task. The recorder adds children to their ancestors, which keeps this path short.
 *
 * The including file defines `find_owner`, for its version of cgroups.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/cgroup_limits.h"

/* The kernel lends bpf_perf_event_read_value only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* Owners that are no cgroup. */
#define NOT_NOTED 0
#define NOBODY (~0ULL)

const volatile __u32 event_count;

/* The time on a CPU since its counters were last read. */
struct slice {
	__u64 owner;
	__u64 is_busy; /* an interrupt must keep out */
	struct bpf_perf_event_value start[CGROUP_MAX_EVENTS];
	struct bpf_perf_event_value unwatched[CGROUP_MAX_EVENTS]; /* takes what nobody wants */
};

/* At `cpu * event_count + event`. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(int));
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct slice);
} slices SEC(".maps");

/* By the id of a watched cgroup, a value for each event. The recorder sets the sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct bpf_perf_event_value));
} totals SEC(".maps");

/* The totals of the current task's nearest watched cgroup, and its id; or NULL and NOBODY. */
static __always_inline struct bpf_perf_event_value *find_owner(__u64 *owner);

static __always_inline struct slice *this_slice(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&slices, &only);
}

static __always_inline void end_slice(struct slice *slice, struct bpf_perf_event_value *total)
{
	__u32 first = bpf_get_smp_processor_id() * event_count;
	struct bpf_perf_event_value now;

	if (!total)
		total = slice->unwatched;
	for (__u32 i = 0; i < CGROUP_MAX_EVENTS && i < event_count; i++) {
		struct bpf_perf_event_value *start = &slice->start[i];

		if (bpf_perf_event_read_value(&counters, first + i, &now, sizeof(now)))
			continue;
		/* Counters start again from 0 when they are reopened. */
		if (now.enabled >= start->enabled) {
			total[i].counter += now.counter - start->counter;
			total[i].enabled += now.enabled - start->enabled;
			total[i].running += now.running - start->running;
		}
		*start = now;
	}
}

/* The slice is of whoever was noted during it, else of the current task. */
static __always_inline struct bpf_perf_event_value *totals_of(struct slice *slice)
{
	__u64 owner = slice->owner;

	return owner == NOT_NOTED ? find_owner(&owner) : bpf_map_lookup_elem(&totals, &owner);
}

SEC("perf_event")
int on_cgroup_switch(void *context)
{
	struct slice *slice = this_slice();

	if (slice) {
		end_slice(slice, totals_of(slice));
		slice->owner = NOT_NOTED;
	}
	return 0;
}

static __always_inline int note_owner(int is_flush)
{
	struct slice *slice = this_slice();
	__u64 owner;

	if (!slice || slice->is_busy)
		return 0;
	slice->is_busy = 1;
	find_owner(&owner);
	if (is_flush || (slice->owner != NOT_NOTED && slice->owner != owner))
		end_slice(slice, totals_of(slice));
	slice->owner = owner;
	barrier();
	slice->is_busy = 0;
	return 0;
}

/*
 * Moving a running task to another cgroup is no switch, and nothing tells its CPU. So each timer
 * tick looks at whose time this is. An idle CPU has no ticks, and is not woken for this.
 * The recorder also attaches it to the move itself, for a task that moves itself.
 */
SEC("raw_tp/hrtimer_expire_entry")
int on_timer(void *context)
{
	return note_owner(0);
}

/* The recorder runs this on each CPU before it reads the totals. */
SEC("raw_tp")
int flush(void *context)
{
	return note_owner(1);
}
