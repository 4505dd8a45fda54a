/* CPU frequency, from the first source that is truthful on this machine. */
#pragma once

#include "record/meters/meter.h"

#define CPUFREQ_POLL_INTERVAL_NS (100 * NS_PER_MS)

extern const struct meter_type cpufreq_meter;

/* Its companion, for readings that can be slow: caps, temperatures, and checks by the probe. */
extern const struct meter_type throttling_meter;

/* A series of MHz for each CPU. Zeroed, with `name` set, is empty. */
struct frequency_series {
	const char *name;
	bool is_clock;     /* samples take their MHz from it */
	uint64_t reach_ns; /* see `struct clock_role` */
	VECTOR(struct cpu_series {
		uint32_t slot; /* plus 1 */
		uint32_t mhz;
	}) cpus;
};

/* `mhz` is 0 if it is unknown. A value that holds until the next is sent only when it changes. */
void frequency_series_report(struct frequency_series *series, struct outbox *outbox, uint32_t cpu,
			     uint64_t time_ns, uint32_t mhz);
void frequency_series_deinit(struct frequency_series *series);

struct cpufreq_source {
	const char *name;
	const char *kind; /* which clock it gives: requested, reported or measured */

	/* NULL if it can't be used here. */
	void *(*open)(const char *sysfs, struct error *error);
	uint64_t (*poll)(void *source, struct meter_context *context);
	void (*close)(void *source);
};

extern const struct cpufreq_source cpufreq_bpf_source;
extern const struct cpufreq_source cpufreq_sysfs_source;
extern const struct cpufreq_source cpufreq_probe_source;
