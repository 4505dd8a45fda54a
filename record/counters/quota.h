/* How often and how long a cgroup was held back by its CPU quota, from its cpu.stat. */
#pragma once

#include "record/counters/cadence.h"

#define QUOTA_SERIES 2

/* Zeroed is new. */
struct quota {
	bool is_absent; /* the cgroup has no CPU controller */
	uint64_t last[QUOTA_SERIES];
	uint32_t slots[QUOTA_SERIES];
};

/* Where v1's CPU controller is mounted, to be freed. NULL if v2 has it. */
char *quota_find_v1_mount(void);

/* Reads the cpu.stat in `folder`. Without a cadence, it only takes the baseline. */
void quota_poll(struct quota *quota, const char *folder, const char *scope,
		const struct cadence *cadence);
