/* Readings as curves under the page's timeline: levels as they are, and amounts as rates. */
#pragma once

#include "report/report.h"

struct curve_point {
	uint64_t time_us; /* the value holds from here to the next point */
	double value;     /* NAN if it is unknown */
};

typedef VECTOR(struct curve_point) curve;

/* Zeroed is empty. */
struct curves {
	VECTOR(curve) of_series;
};

bool curves_add(struct curves *curves, const struct report *report,
		const struct trace_reading *reading);

/* As a JSON array. A curve has at most so many points; more are averaged over time. */
void curves_put(struct curves *curves, const struct model *model, uint64_t most_points,
		struct output *output);
void curves_deinit(struct curves *curves);
