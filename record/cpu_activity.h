/* The CPUs on which targets have been sampled lately. The drain thread marks them for a meter. */
#pragma once

#include <stdatomic.h>

#include "format/trace.h"

struct cpu_activity {
	atomic_bool was_sampled[TRACE_MAX_CPUS];
};

static inline void cpu_activity_mark(struct cpu_activity *activity, int cpu)
{
	if (cpu >= 0 && !atomic_load_explicit(&activity->was_sampled[cpu], memory_order_relaxed))
		atomic_store_explicit(&activity->was_sampled[cpu], true, memory_order_relaxed);
}

/* Whether the CPU has been marked since the last call. */
static inline bool cpu_activity_take(struct cpu_activity *activity, uint32_t cpu)
{
	return atomic_exchange_explicit(&activity->was_sampled[cpu], false, memory_order_relaxed);
}
