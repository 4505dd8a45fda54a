/* What is gathered while reading, for findings to be drawn from. Zeroed is empty. */
#pragma once

#include "report/reading_totals.h"
#include "report/report.h"
#include "report/tally.h"

/* Each is 0 if it is unknown. */
struct cpu_clocks {
	uint32_t rated_mhz; /* the most that the hardware offers */
	uint32_t highest_seen_mhz;
	uint32_t lowest_cap_mhz;
	/* A task mostly stays on a CPU for many samples, which are tallied together. */
	uint32_t task;
	uint32_t untallied;
};

struct task_evidence {
	uint64_t samples;
	uint64_t first_us;
	uint64_t last_us;
	uint64_t mhz_sum;
};

struct evidence {
	struct tally stacks;
	struct tally clocked; /* the number of samples whose clock is known, by task and CPU */
	VECTOR(struct task_evidence) tasks;
	VECTOR(struct cpu_clocks) cpus; /* by evidence_cpu_key */
	uint64_t samples;               /* without waits and idle time */
	uint64_t stack_count;           /* without waits */
	uint64_t ends[STACK_END_SLOTS];
	struct reading_totals readings;
	double hottest_celsius;
	const char *hottest_scope; /* NULL if no temperature was read */
};

static inline uint32_t evidence_cpu_key(int cpu)
{
	return (uint32_t)(cpu - TRACE_CPU_UNKNOWN);
}

void evidence_add_samples(struct evidence *evidence, const struct report *report,
			  const struct sample *samples, size_t count);

/* Returns whether the reading counts as something that matched the filters. */
bool evidence_add_reading(struct evidence *evidence, const struct report *report,
			  const struct trace_reading *reading);
void evidence_deinit(struct evidence *evidence);
