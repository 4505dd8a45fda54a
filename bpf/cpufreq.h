/* What bpf/cpufreq.bpf.c tells `rec`. */
#pragma once

#include <linux/types.h>

struct frequency_change {
	__u64 time_ns;
	__u32 cpu;
	__u32 khz;
};
