#include "common/metrics.h"

#include <stddef.h>

#define CYCLES "cycles cpu-cycles"
#define CLOCK "task-clock cpu-clock"
#define PERCENT 100

const struct metric metrics[] = {
	{ "insn_per_cycle", "ipc", "instructions", CYCLES, 1 },
	{ "GHz", "cycles_frequency", CYCLES, CLOCK, 1e-6 },
	{ "CPUs_utilized", "cpus", CLOCK, NULL, 1 },
	{ "branch_miss_percent", "branch_miss_rate", "branch-misses",
	  "branches branch-instructions", PERCENT },
	{ "cache_miss_percent", "cache_miss_rate", "cache-misses", "cache-references", PERCENT },
	{ "l1d_miss_percent", "l1d_miss_rate", "L1-dcache-load-misses", "L1-dcache-loads",
	  PERCENT },
	{ "l1i_miss_percent", "l1i_miss_rate", "L1-icache-load-misses", "L1-icache-loads",
	  PERCENT },
	{ "llc_miss_percent", "llc_miss_rate", "LLC-load-misses", "LLC-loads", PERCENT },
	{ "dtlb_miss_percent", "dtlb_miss_rate", "dTLB-load-misses", "dTLB-loads", PERCENT },
	{ "itlb_miss_percent", "itlb_miss_rate", "iTLB-load-misses", "iTLB-loads", PERCENT },
	{ "frontend_idle_percent", "frontend_cycles_idle",
	  "stalled-cycles-frontend idle-cycles-frontend", CYCLES, PERCENT },
	{ "backend_idle_percent", "backend_cycles_idle",
	  "stalled-cycles-backend idle-cycles-backend", CYCLES, PERCENT },
	{ 0 },
};
