/*
 * Whether two measurements differ by more than chance. Sampling is a counting process, so a sum has
 * a variance; and two runs of one program differ too, in their clock, caches and layout.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NOISE_BETWEEN_RUNS 0.08 /* as a part of the two measurements' mean */

struct amount {
	double value;
	double variance; /* 0 if it was counted, and not sampled */
};

static inline void amount_add(struct amount *sum, struct amount more)
{
	sum->value += more.value;
	sum->variance += more.variance;
}

static inline struct amount amount_scaled(struct amount amount, double factor)
{
	return (struct amount){ amount.value * factor, amount.variance * factor * factor };
}

/* In standard deviations: what chance rarely reaches in any one of so many comparisons. */
double noise_limit(size_t comparisons);

/* One sample of the new side stands for `coarseness` times as much as one of the base. */
bool noise_is_exceeded(struct amount base, struct amount new, double coarseness, double limit);
