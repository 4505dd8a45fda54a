/*
 * What `rec --count` counted, by scope and event, with metrics. Feed every reading to
 * reading_totals_add, then list the rows.
 */
#pragma once

#include "report/reading_totals.h"

#define COUNT_METER "count"

struct counter_row {
	const char *scope; /* these last as long as the model */
	const char *event;
	const char *unit;
	int decimals;               /* that its value deserves */
	struct reading_total total; /* see reading_total_value, if its state is TOTAL_KNOWN */
	bool is_idle;               /* nothing ran in the scope, so the count is truly 0 */
	bool includes_idle_time;    /* a clock of whole CPUs, which also runs while they idle */
	const char *metric_unit;    /* "insn_per_cycle", "GHz", "/s", ...; "" if it has none */
	double metric;              /* not finite if it is unknown */
};

/* Free it with vector_deinit. */
typedef VECTOR(struct counter_row) counter_rows;

/* A scope's rows follow one another. Single CPUs are added up as `all`, unless `by_cpu`. */
void counter_rows_list(const struct reading_totals *totals, const struct model *model, bool by_cpu,
		       counter_rows *rows);

/* Whether its value is an estimate, because it had to share a hardware counter. */
static inline bool counter_row_is_multiplexed(const struct counter_row *row)
{
	return row->total.sum.running_ns < row->total.sum.enabled_ns;
}

bool counter_rows_are_multiplexed(const counter_rows *rows);
