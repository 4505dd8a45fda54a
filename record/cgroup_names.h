/* The paths of the cgroups that the kernel reports by id. Zeroed is empty. */
#pragma once

#include "common/map.h"
#include "record/cgroups.h"

struct cgroup_names {
	bool is_foreign; /* the ids are another machine's, so only added paths apply */
	struct cgroup_tree tree;
	bool has_sought_tree;
	struct map path_of_id;
};

/* For a cgroup that may be gone by the time that its id turns up. */
void cgroup_names_add(struct cgroup_names *names, uint64_t id, const char *path);

/*
 * `tid` is a thread that was in the cgroup, which spares a search; or 0. A cgroup that was removed
 * before it could be looked up is called `[cgroup ID]`. The text lasts as long as `names`.
 */
const char *cgroup_names_get(struct cgroup_names *names, uint64_t id, uint32_t tid);
void cgroup_names_deinit(struct cgroup_names *names);
