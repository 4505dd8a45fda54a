/* Ratios of counts. `rec -M` counts what one needs, and `rep` shows it beside its numerator. */
#pragma once

struct metric {
	const char *name;
	const char *alias;
	/* Each is an event's names, with spaces between. Clocks count milliseconds. */
	const char *numerator;
	const char *denominator; /* NULL for the milliseconds that have passed */
	double factor;
};

/* Ends with a NULL name. */
extern const struct metric metrics[];
