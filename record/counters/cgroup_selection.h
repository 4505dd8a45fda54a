/* The cgroups that names or patterns choose, now and as cgroups come and go. */
#pragma once

#include <regex.h>

#include "common/map.h"
#include "record/cgroups.h"

struct cgroup_selection {
	struct cgroup_tree tree;
	cgroup_list named;
	VECTOR(regex_t) patterns;
	struct map watches; /* a set of inotify's numbers */
	int notify_fd;      /* has input when a cgroup may have come or gone */
	bool is_unsure;     /* there are folders that it does not hear from */
};

/* Call cgroup_selection_deinit even after a failure. */
bool cgroup_selection_init(struct cgroup_selection *selection, struct error *error);
void cgroup_selection_deinit(struct cgroup_selection *selection);

/* A list with commas. If it has any of `{}[]()|*+?^$`, each item is a regular expression. */
bool cgroup_selection_add(struct cgroup_selection *selection, const char *list,
			  struct error *error);

/* Appends those that exist now, each after its parent. */
void cgroup_selection_scan(struct cgroup_selection *selection, cgroup_list *chosen);

/* Whether another scan is needed. */
bool cgroup_selection_has_changed(struct cgroup_selection *selection);
