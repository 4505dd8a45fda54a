/*
 * The cgroups that perf events know: those of the v1 hierarchy with the perf_event controller if
 * there is one, else those of v2. A cgroup's path is as /proc/PID/cgroup gives it: `/` is the root.
 */
#pragma once

#include "common/error.h"
#include "common/vector.h"

struct cgroup_tree {
	char *mount;
	char *top; /* the cgroup that is mounted there; in a container, not always the root */
	int version;
};

struct cgroup {
	char *path;
	uint64_t id; /* the inode number of its folder, as in samples and in BPF */
};

typedef VECTOR(struct cgroup) cgroup_list;

bool cgroup_tree_find(struct cgroup_tree *tree, struct error *error);
void cgroup_tree_deinit(struct cgroup_tree *tree);

/*
 * Until a controller has first been enabled or mounted, some kernels leave v2 cgroups without
 * perf_event, and stamp every sample with the root's id.
 */
bool cgroup_ids_may_be_wrong(void);

/* `word` is a path from the cgroup root, or a full one. Appends the cgroup, unless it is there. */
bool cgroup_resolve(const struct cgroup_tree *tree, const char *word, cgroup_list *cgroups,
		    struct error *error);

/* Appends the cgroup at `path` and all below it, each after its parent. */
void cgroup_list_descendants(const struct cgroup_tree *tree, const char *path,
			     cgroup_list *cgroups);
void cgroup_list_deinit(cgroup_list *cgroups);

/* Where its files are. NULL if it is outside what is mounted. */
char *cgroup_folder(const struct cgroup_tree *tree, const char *path);

/* For perf_open with PERF_FLAG_PID_CGROUP. -1 and errno on failure. */
int cgroup_open(const struct cgroup_tree *tree, const char *path);

/* 0 if there is no such cgroup. One that is removed and made again has a new id. */
uint64_t cgroup_id(const struct cgroup_tree *tree, const char *path);

/* Whether `path` is `ancestor`, or below it. */
bool cgroup_is_within(const char *path, const char *ancestor);

/* The path of a thread's cgroup. NULL if it has exited, or the kernel has no cgroups. */
char *cgroup_of_thread(uint32_t tid);
