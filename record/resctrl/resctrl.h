/*
 * Monitor groups in the resctrl file system. Ours are made under the control group that already has
 * their members, so that no allocation changes, and never take members from another tool's.
 */
#pragma once

#include "common/error.h"
#include "common/vector.h"

enum resctrl_feature {
	RESCTRL_OCCUPANCY,
	RESCTRL_LOCAL_BYTES,
	RESCTRL_TOTAL_BYTES,
	RESCTRL_FEATURES
};

struct resctrl {
	char *root;
	bool has[RESCTRL_FEATURES];
	uint32_t next_number;
	bool is_busy; /* the last failure was one that passes */
};

/* Zeroed is empty. It has a folder in each control group that has some of its members. */
struct resctrl_group {
	VECTOR(struct resctrl_folder) folders;
	VECTOR(struct resctrl_domain) domains;
};

/* Fails if this user can monitor nothing here. Call resctrl_deinit either way. */
bool resctrl_init(struct resctrl *resctrl, const char *sysfs, struct error *error);
void resctrl_deinit(struct resctrl *resctrl);

/* Removes the groups that a killed `rec` has left behind. */
void resctrl_remove_stale(const struct resctrl *resctrl);

/* Members are CPUs, or else processes. Call resctrl_group_remove even after a failure. */
bool resctrl_group_create(struct resctrl *resctrl, struct resctrl_group *group,
			  const u32_vector *members, bool are_cpus, struct error *error);
void resctrl_group_remove(const struct resctrl *resctrl, struct resctrl_group *group);

/*
 * Summed over the L3 domains: the occupancy, or the bytes since the last read. False for a gap: the
 * hardware has no answer, had none last time, or its total has gone down.
 */
bool resctrl_group_read(struct resctrl_group *group, enum resctrl_feature feature, uint64_t *value);
