/* Why a CPU may be slow: its top clock, the cap that it is held to, and temperatures. */
#pragma once

#include "record/meters/cpufreq.h"
#include "record/meters/cpufreq_files.h"

struct thermal_zone {
	char *folder;
	char *name;
	uint32_t slot; /* plus 1 */
};

/* Zeroed, it has nothing to read. */
struct throttling {
	struct cpufreq_files files;
	struct frequency_series tops;
	struct frequency_series caps;
	VECTOR(struct thermal_zone) zones;
};

void throttling_init(struct throttling *throttling, const char *sysfs);
void throttling_poll(struct throttling *throttling, struct outbox *outbox, uint64_t time_ns);
void throttling_deinit(struct throttling *throttling);
