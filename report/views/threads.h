#pragma once

#include "report/report.h"

/* Zeroed is empty. */
struct thread_counts {
	VECTOR(struct thread_count {
		uint64_t samples;
		uint64_t weight;
	}) by_task;
	uint64_t total; /* of the weights */
};

void thread_counts_add(struct thread_counts *counts, const struct report *report,
		       const struct sample *samples, size_t count);
void thread_counts_deinit(struct thread_counts *counts);

/* The table of `--threads`, busiest first, with at most `limit` rows. Returns how many were left
 * out. */
size_t thread_counts_put(struct thread_counts *counts, struct report *report, uint64_t limit);

/* False if it was not counted, or if the filters ask for a part of it that was not counted apart.
 */
bool thread_cpu_time_is_known(const struct report *report, const struct task *task);
