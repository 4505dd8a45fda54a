#include "record/cgroup_names.h"

#include <inttypes.h>

/* On a 32-bit kernel, only the lower half of an id is the inode number. */
static uint32_t key_of(uint64_t id)
{
	return (uint32_t)id;
}

static const char *known_path(const struct cgroup_names *names, uint64_t id)
{
	return map_get_pointer(&names->path_of_id, key_of(id));
}

void cgroup_names_add(struct cgroup_names *names, uint64_t id, const char *path)
{
	if (!known_path(names, id))
		map_put_pointer(&names->path_of_id, key_of(id), string_copy(path));
}

static void learn_from_thread(struct cgroup_names *names, uint64_t id, uint32_t tid)
{
	AUTO_FREE char *path = tid ? cgroup_of_thread(tid) : NULL;
	/* The thread may have moved since, but without a mount there is no way to tell. */
	uint64_t present_id = path && names->tree.mount ? cgroup_id(&names->tree, path) : id;

	if (path && present_id)
		cgroup_names_add(names, present_id, path);
}

static void learn_all(struct cgroup_names *names)
{
	CLEANUP(cgroup_list_deinit) cgroup_list all = { 0 };

	if (names->tree.mount)
		cgroup_list_descendants(&names->tree, names->tree.top, &all);
	vector_for_each (cgroup, &all)
		cgroup_names_add(names, cgroup->id, cgroup->path);
}

static void look_up(struct cgroup_names *names, uint64_t id, uint32_t tid)
{
	struct error ignored;

	if (!names->has_sought_tree)
		cgroup_tree_find(&names->tree, &ignored);
	names->has_sought_tree = true;
	learn_from_thread(names, id, tid);
	if (!known_path(names, id))
		learn_all(names);
}

const char *cgroup_names_get(struct cgroup_names *names, uint64_t id, uint32_t tid)
{
	if (!known_path(names, id) && !names->is_foreign)
		look_up(names, id, tid);
	if (!known_path(names, id))
		map_put_pointer(&names->path_of_id, key_of(id),
				string_format("[cgroup %" PRIu64 "]", id));
	return known_path(names, id);
}

void cgroup_names_deinit(struct cgroup_names *names)
{
	map_for_each (entry, &names->path_of_id)
		free(map_pointer(entry->value));
	map_deinit(&names->path_of_id);
	cgroup_tree_deinit(&names->tree);
}
