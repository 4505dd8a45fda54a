#include "report/diff/noise.h"

#include <math.h>
#include <sys/param.h>

/* The chance that a diff of equal programs marks anything at all. */
#define FALSE_ALARM_RATE 0.01
#define STEP 0.01

double noise_limit(size_t comparisons)
{
	double rate = FALSE_ALARM_RATE / (double)MAX(comparisons, 1);
	double limit = 0;

	/* Bonferroni's bound, on both tails of a normal distribution. */
	while (erfc(limit / M_SQRT2) > rate)
		limit += STEP;
	return limit;
}

bool noise_is_exceeded(struct amount base, struct amount new, double coarseness, double limit)
{
	/* A coarse side that by chance has few samples shows too little of its noise. */
	double if_equal = base.variance * coarseness + new.variance / coarseness;
	double sampling = limit * sqrt(fmax(base.variance + new.variance, if_equal));
	double between_runs = NOISE_BETWEEN_RUNS * (base.value + new.value) / 2;

	return fabs(new.value - base.value) > hypot(sampling, between_runs);
}
