/*
 * An uncore PMU whose events count at fixed rates while they hold one of its few counters.
 *
 * An event that finds no counter is turned away, and the perf core multiplexes as it does on
 * hardware. A vendor's file says which events exist, how fast they count and where they fit.
 */
#ifndef RATE_PMU_H
#define RATE_PMU_H

#include <linux/perf_event.h>

#define RATE_PMU_MAX_FILES 24
#define WORDS_PER_MEGABYTE ((1 << 20) / 4)

/* How a valid event counts. */
struct rate_plan {
	u64 per_second;
	/* A mask of the counters that can hold it. */
	unsigned long counters;
	/* It moves to this CPU, whichever it was opened on. Each CPU has counters of its own. */
	int cpu;
};

/* Fills in the plan, or returns the real driver's error. */
typedef int rate_planner(const struct perf_event *event, const void *unit, struct rate_plan *plan);

enum rate_folder {
	RATE_FOLDER_TOP,
	RATE_FOLDER_FORMAT,
	RATE_FOLDER_EVENTS,
	RATE_FOLDER_COUNT
};

struct rate_pmu;

/* `unit` is handed to the planner. Returns NULL without memory, which the other calls accept. */
struct rate_pmu *rate_pmu_create(const char *name, rate_planner *planner, const void *unit);

/* Adds a sysfs file that holds one fixed line. */
__printf(4, 5) void rate_pmu_add_file(struct rate_pmu *pmu, enum rate_folder folder,
				      const char *name, const char *format, ...);

int rate_pmu_register(struct rate_pmu *pmu);
void rate_pmu_destroy_all(void);

#endif
