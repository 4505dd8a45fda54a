/* Lets a CPU's context switches take stacks only up to a rate. Quiet threads lose none. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define INTERVAL_NS 500000ULL
#define BURST 48

/* When the allowance would be full again. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} refilled SEC(".maps");

SEC("perf_event")
int keep_sample(void *context)
{
	__u32 key = 0;
	__u64 *refilled_ns = bpf_map_lookup_elem(&refilled, &key);
	__u64 now = bpf_ktime_get_ns();

	if (!refilled_ns || *refilled_ns > now + BURST * INTERVAL_NS)
		return 0;
	*refilled_ns = (*refilled_ns > now ? *refilled_ns : now) + INTERVAL_NS;
	return 1;
}
