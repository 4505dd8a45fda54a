/* How busy the samples were over time, as a plot of one line. Zeroed is empty. */
#pragma once

#include "report/report.h"

#define ACTIVITY_BINS 4096

struct activity {
	double bins[ACTIVITY_BINS]; /* a ring, by time */
	unsigned int shift;         /* a bin is 1 << shift microseconds wide */
	uint64_t from_us;
	uint64_t to_us; /* excluded; 0 while it is empty */
};

/* Waits and idle CPUs are left out. */
void activity_add(struct activity *activity, const struct report *report,
		  const struct sample *samples, size_t count);

/* At most `width` bars, and what the highest stands for; NULL if there was no activity. */
char *activity_plot(struct activity *activity, const struct report *report, size_t width);
