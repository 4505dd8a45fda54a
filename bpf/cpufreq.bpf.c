/*
 * Passes on each firing of power:cpu_frequency. A raw tracepoint's arguments are the same on every
 * kernel, so this needs neither BTF nor tracefs.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bpf/cpufreq.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 512 << 10);
} changes SEC(".maps");

/* Not atomic, so only a lower bound: not every JIT has atomic additions. */
__u32 lost_count;

SEC("raw_tp/cpu_frequency")
int report_change(struct bpf_raw_tracepoint_args *context)
{
	/* The CPU that makes a change is often not the one that it is for. */
	struct frequency_change change = { .time_ns = bpf_ktime_get_ns(),
					   .khz = (__u32)context->args[0],
					   .cpu = (__u32)context->args[1] };

	/* Waking the reader would be load of its own, which the governor might answer. */
	if (bpf_ringbuf_output(&changes, &change, sizeof(change), BPF_RB_NO_WAKEUP))
		lost_count++;
	return 0;
}
