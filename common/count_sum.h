/*
 * A sum of counts, over CPUs or over time. A counter that shares the hardware runs for only a part
 * of the time that it is enabled. Each part is scaled up by its own share before it is added, and
 * parts in which it never ran are taken to be like the others. Zeroed is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As the kernel gives it. */
struct count {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct count_sum {
	double scaled;
	uint64_t covered_ns; /* the enabled time of the parts in `scaled` */
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* What has been added since `last`, which is brought up to date. */
static inline struct count count_advance(struct count *last, struct count now)
{
	struct count added = { now.value - last->value, now.enabled_ns - last->enabled_ns,
			       now.running_ns - last->running_ns };

	*last = now;
	return added;
}

static inline void count_sum_merge(struct count_sum *sum, const struct count_sum *other)
{
	sum->scaled += other->scaled;
	sum->covered_ns += other->covered_ns;
	sum->enabled_ns += other->enabled_ns;
	sum->running_ns += other->running_ns;
}

static inline void count_sum_add(struct count_sum *sum, double value, uint64_t enabled_ns,
				 uint64_t running_ns)
{
	if (running_ns && running_ns < enabled_ns)
		value *= (double)enabled_ns / (double)running_ns;
	count_sum_merge(sum,
			&(struct count_sum){ value, running_ns ? enabled_ns : 0, enabled_ns,
					     running_ns < enabled_ns ? running_ns : enabled_ns });
}

/* False if it waited for the hardware all the time. One that was never enabled is truly 0. */
static inline bool count_sum_is_known(const struct count_sum *sum)
{
	return sum->running_ns || !sum->enabled_ns;
}

static inline double count_sum_value(const struct count_sum *sum)
{
	return sum->covered_ns && sum->covered_ns < sum->enabled_ns
		       ? sum->scaled * (double)sum->enabled_ns / (double)sum->covered_ns
		       : sum->scaled;
}
