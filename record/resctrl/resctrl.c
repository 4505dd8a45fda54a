#include "record/resctrl/resctrl.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "common/map.h"
#include "common/parse.h"
#include "record/procfs.h"

#define OUR_PREFIX "recrep-"
#define DOMAIN_PREFIX "mon_L3_"

/* The kernel looks once a second whether freed RMIDs have left the cache. */
#define PAUSE_NS (50 * NS_PER_MS)
#define MAX_PAUSES 50

/* By then, every new thread has a parent in the group, and is born into it. */
#define MAX_SCANS 8

static const char *const feature_names[RESCTRL_FEATURES] = { "llc_occupancy", "mbm_local_bytes",
							     "mbm_total_bytes" };

struct resctrl_folder {
	char *path;
	size_t control; /* the index of its control group */
	int fd;         /* locked for as long as we live, which tells it from a stale one */
};

struct resctrl_domain {
	char *path;
	uint64_t last[RESCTRL_FEATURES];
	bool has_last[RESCTRL_FEATURES];
};

/* Who has which CPU or thread. The values are indexes, plus 1. */
struct owners {
	const char *file;
	string_vector controls; /* the root comes first */
	string_vector monitors;
	struct map control_of;
	struct map monitor_of;
};

bool resctrl_init(struct resctrl *resctrl, const char *sysfs, struct error *error)
{
	*resctrl = (struct resctrl){ string_format("%s/fs/resctrl", sysfs) };

	AUTO_FREE char *text = file_read_text("%s/info/L3_MON/mon_features", resctrl->root);
	AUTO_FREE char *info = string_format("%s/info", resctrl->root);
	CLEANUP(string_vector_deinit) string_vector features = { 0 };

	if (access(resctrl->root, F_OK))
		return error_set(
			error,
			"there is no %s: the CPU or the kernel lacks cache monitoring (Intel "
			"RDT, AMD PQoS, Arm MPAM), as is common in virtual machines",
			resctrl->root);
	if (access(info, F_OK))
		return error_set(error,
				 "resctrl is not mounted; as root: mount -t resctrl resctrl %s",
				 resctrl->root);
	if (!text)
		return error_set(error, "this CPU can allocate its cache, but not monitor it");
	if (eaccess(resctrl->root, W_OK))
		return error_set(error, "cannot make groups in %s: %m; run as root", resctrl->root);
	parse_split(text, "\n", &features);
	vector_for_each (feature, &features) {
		for (size_t i = 0; i < RESCTRL_FEATURES; i++)
			resctrl->has[i] |= !strcmp(*feature, feature_names[i]);
	}
	return true;
}

void resctrl_deinit(struct resctrl *resctrl)
{
	free(resctrl->root);
}

static void pause_briefly(void)
{
	struct timespec pause = clock_timespec_of(PAUSE_NS);

	nanosleep(&pause, NULL);
}

/* The lock that all tools take to change something; it goes with the descriptor. -1 on failure. */
static int lock_root(const struct resctrl *resctrl)
{
	AUTO_CLOSE int fd = open(resctrl->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	for (int i = 0; fd >= 0 && i < MAX_PAUSES; i++) {
		if (!flock(fd, LOCK_EX | LOCK_NB))
			return memory_take_fd(&fd);
		pause_briefly();
	}
	return -1;
}

static void list_groups(const struct resctrl *resctrl, struct owners *owners)
{
	CLEANUP(string_vector_deinit) string_vector entries = { 0 };

	vector_push(&owners->controls, string_copy(resctrl->root));
	file_list(&entries, "%s", resctrl->root);
	vector_for_each (entry, &entries) {
		AUTO_FREE char *tasks = string_format("%s/%s/tasks", resctrl->root, *entry);

		if (!access(tasks, F_OK))
			vector_push(&owners->controls,
				    string_format("%s/%s", resctrl->root, *entry));
	}
	vector_for_each (control, &owners->controls) {
		CLEANUP(string_vector_deinit) string_vector names = { 0 };

		file_list(&names, "%s/mon_groups", *control);
		vector_for_each (name, &names)
			vector_push(&owners->monitors,
				    string_format("%s/mon_groups/%s", *control, *name));
	}
}

static void map_members(const string_vector *folders, size_t first, const char *file,
			struct map *owner_of)
{
	for (size_t i = first; i < folders->count; i++) {
		AUTO_FREE char *text = file_read_text("%s/%s", folders->items[i], file);
		AUTO_VECTOR u32_vector ids = { 0 };
		struct error ignored;

		parse_id_list(text ? text : "", INT32_MAX, &ids, &ignored);
		vector_for_each (id, &ids)
			*map_slot(owner_of, *id) = i + 1;
	}
}

static void owners_deinit(struct owners *owners)
{
	string_vector_deinit(&owners->controls);
	string_vector_deinit(&owners->monitors);
	map_deinit(&owners->control_of);
	map_deinit(&owners->monitor_of);
}

static bool is_named_as_ours(const char *name)
{
	size_t length = strlen(OUR_PREFIX);

	return !strncmp(name, OUR_PREFIX, length) && name[length] &&
	       !name[length + strspn(name + length, "0123456789-")];
}

/* The lock decides. The pid in the name may have been used again, or be another namespace's. */
void resctrl_remove_stale(const struct resctrl *resctrl)
{
	AUTO_CLOSE int lock = lock_root(resctrl);
	CLEANUP(owners_deinit) struct owners owners = { 0 };

	if (lock < 0)
		return;
	list_groups(resctrl, &owners);
	vector_for_each (path, &owners.monitors) {
		if (!is_named_as_ours(basename(*path)))
			continue;

		AUTO_CLOSE int fd = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB) && !rmdir(*path))
			log_note("removed %s, which an earlier rec had left behind", *path);
	}
}

static bool explain_failure(struct resctrl *resctrl, struct error *error)
{
	int cause = errno;
	AUTO_FREE char *status = file_read_text("%s/info/last_cmd_status", resctrl->root);
	uint64_t rmids = 0;

	file_read_number(&rmids, "%s/info/L3_MON/num_rmids", resctrl->root);
	resctrl->is_busy = cause == EBUSY;
	if (cause == ENOSPC)
		return error_set(error,
				 "all %" PRIu64 " RMIDs of this CPU are in use; monitor fewer "
				 "groups, or join them as in all:[0-3]",
				 rmids);
	if (cause == EBUSY)
		return error_set(error, "the free RMIDs still hold cache lines; try again later");
	return error_set(error, "%s",
			 status && strcmp(status, "ok") != 0 ? status : strerror(cause));
}

static struct resctrl_folder *folder_in(struct resctrl *resctrl, struct resctrl_group *group,
					const struct owners *owners, size_t control)
{
	CLEANUP(string_vector_deinit) string_vector domains = { 0 };

	vector_for_each (folder, &group->folders) {
		if (folder->control == control)
			return folder;
	}
	for (;;) {
		AUTO_FREE char *path = string_format("%s/mon_groups/" OUR_PREFIX "%d-%" PRIu32,
						     owners->controls.items[control], getpid(),
						     resctrl->next_number++);

		if (!mkdir(path, 0755)) {
			vector_push(&group->folders, { string_copy(path), control,
						       open(path, O_RDONLY | O_CLOEXEC) });
			break;
		}
		if (errno != EEXIST)
			return NULL;
	}

	struct resctrl_folder *folder = &vector_last(&group->folders);

	if (flock(folder->fd, LOCK_SH | LOCK_NB) ||
	    !file_list(&domains, "%s/mon_data", folder->path))
		return NULL;
	vector_for_each (name, &domains) {
		if (!strncmp(*name, DOMAIN_PREFIX, strlen(DOMAIN_PREFIX)))
			vector_push(&group->domains,
				    { string_format("%s/mon_data/%s", folder->path, *name) });
	}
	return folder;
}

static size_t control_of(const struct owners *owners, uint32_t id)
{
	uint64_t owner = map_get(&owners->control_of, id);

	return owner ? (size_t)owner - 1 : 0;
}

/* A write to `cpus_list` replaces the set. One to `tasks` adds a thread, which may have exited. */
static bool join(const struct resctrl_folder *folder, const struct owners *owners, uint32_t id,
		 const u32_vector *cpus)
{
	AUTO_CLOSE int fd = openat(folder->fd, owners->file, O_WRONLY | O_CLOEXEC);
	AUTO_VECTOR byte_buffer line = { 0 };
	const u32_vector *ids = cpus ? cpus : &(u32_vector){ &id, 1 };

	vector_for_each (member, ids) {
		AUTO_FREE char *item =
			string_format("%" PRIu32 "%c", *member, *member == id ? '\n' : ',');

		if (*member <= id && control_of(owners, *member) == folder->control)
			buffer_put(&line, item, strlen(item));
	}
	return fd >= 0 && (file_write_all(fd, line.items, line.count) || errno == ESRCH);
}

static bool is_in(const struct resctrl_group *group, const char *path)
{
	vector_for_each (folder, &group->folders) {
		if (!strcmp(folder->path, path))
			return true;
	}
	return false;
}

/* Adds the members that are not in the group yet, and counts them in `added`. */
static bool add_missing(struct resctrl *resctrl, struct resctrl_group *group,
			const u32_vector *members, bool are_cpus, size_t *added,
			struct error *error)
{
	CLEANUP(owners_deinit) struct owners owners = { are_cpus ? "cpus_list" : "tasks" };
	AUTO_VECTOR u32_vector tids = { 0 };
	const u32_vector *ids = are_cpus ? members : &tids;

	/* Threads are listed first, so that the owner of each is known. */
	for (size_t i = 0; !are_cpus && i < members->count; i++)
		procfs_list_threads(members->items[i], &tids);
	list_groups(resctrl, &owners);
	map_members(&owners.controls, 1, owners.file, &owners.control_of);
	map_members(&owners.monitors, 0, owners.file, &owners.monitor_of);
	vector_for_each (id, ids) {
		uint64_t monitor = map_get(&owners.monitor_of, *id);

		if (monitor && is_in(group, owners.monitors.items[monitor - 1]))
			continue;
		if (monitor)
			return error_set(
				error,
				"%s %" PRIu32 " is in the monitor group %s, and can be in "
				"only one; stop the tool that made it, or remove it with rmdir",
				are_cpus ? "core" : "thread", *id,
				owners.monitors.items[monitor - 1]);

		const struct resctrl_folder *folder =
			folder_in(resctrl, group, &owners, control_of(&owners, *id));

		if (!folder || !join(folder, &owners, *id, are_cpus ? members : NULL))
			return explain_failure(resctrl, error);
		++*added;
	}
	return true;
}

static bool try_to_create(struct resctrl *resctrl, struct resctrl_group *group,
			  const u32_vector *members, bool are_cpus, struct error *error)
{
	AUTO_CLOSE int lock = lock_root(resctrl);
	size_t added = 1;

	if (lock < 0)
		return error_set(error, "another program keeps %s locked", resctrl->root);
	for (int scan = 0; added && scan < (are_cpus ? 1 : MAX_SCANS); scan++) {
		added = 0;
		if (!add_missing(resctrl, group, members, are_cpus, &added, error))
			return false;
	}
	return true;
}

bool resctrl_group_create(struct resctrl *resctrl, struct resctrl_group *group,
			  const u32_vector *members, bool are_cpus, struct error *error)
{
	for (int i = 0; i < MAX_PAUSES; i++) {
		resctrl->is_busy = false;
		if (try_to_create(resctrl, group, members, are_cpus, error))
			return true;
		if (!resctrl->is_busy)
			break;
		resctrl_group_remove(resctrl, group);
		pause_briefly();
	}
	return false;
}

/* Even if the lock cannot be had: a group that stays holds its RMID for good. */
void resctrl_group_remove(const struct resctrl *resctrl, struct resctrl_group *group)
{
	int lock = group->folders.count ? lock_root(resctrl) : -1;

	vector_for_each (folder, &group->folders) {
		if (rmdir(folder->path) && errno != ENOENT)
			log_error("warning: cannot remove %s: %m", folder->path);
		memory_close_at(&folder->fd);
		free(folder->path);
	}
	memory_close_at(&lock);
	vector_for_each (domain, &group->domains)
		free(domain->path);
	vector_deinit(&group->folders);
	vector_deinit(&group->domains);
}

bool resctrl_group_read(struct resctrl_group *group, enum resctrl_feature feature, uint64_t *value)
{
	bool is_total = feature != RESCTRL_OCCUPANCY;
	bool is_known = group->domains.count;

	*value = 0;
	vector_for_each (domain, &group->domains) {
		uint64_t now = 0;
		bool is_number =
			file_read_number(&now, "%s/%s", domain->path, feature_names[feature]);

		is_known &=
			is_number &&
			(!is_total || (domain->has_last[feature] && now >= domain->last[feature]));
		*value += is_total ? now - domain->last[feature] : now;
		domain->last[feature] = now;
		domain->has_last[feature] = is_number;
	}
	return is_known;
}
