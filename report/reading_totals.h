/* Readings added up by series: amounts are summed, and a level is the latest. Zeroed is empty. */
#pragma once

#include "common/count_sum.h"
#include "report/model.h"

/* From the least known to the best. */
enum total_state {
	TOTAL_ABSENT,
	TOTAL_UNSUPPORTED,
	TOTAL_NOT_COUNTED,
	TOTAL_KNOWN,
};

struct reading_total {
	enum total_state state;
	struct count_sum sum; /* in the series' unit */
	uint64_t span_us;     /* of the readings that are known */
	uint64_t last_us;
};

struct reading_totals {
	VECTOR(struct reading_total) by_series;
	u32_vector series; /* those that have readings, in the order of their first */
	uint64_t time_us;  /* of the latest reading */
};

void reading_totals_add(struct reading_totals *totals, const struct model *model,
			const struct trace_reading *reading);
void reading_totals_clear(struct reading_totals *totals);
void reading_totals_deinit(struct reading_totals *totals);

/* Adds another scope's total over the same time. */
void reading_total_merge(struct reading_total *total, const struct reading_total *other);

static inline double reading_total_value(const struct reading_total *total)
{
	return count_sum_value(&total->sum);
}

/* By the time that really passed. */
double reading_total_per_second(const struct reading_total *total);
