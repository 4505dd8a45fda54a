#include "record/events/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mount.h>

#include "common/file.h"
#include "record/cpus.h"

/* A mount that is attached nowhere: nobody else sees it, and it goes with its descriptor. */
static int mount_privately(void)
{
	AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

static int open_tracefs(const char *sysfs)
{
	static const char *const places[] = { "kernel/tracing", "kernel/debug/tracing" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO_FREE char *path = string_format("%s/%s", sysfs, places[i]);
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && !faccessat(fd, "events", R_OK, AT_EACCESS))
			return memory_take_fd(&fd);
	}
	return strcmp(sysfs, SYSFS_DEFAULT) ? -1 : mount_privately();
}

static void find_in_system(const char *events, const char *system, const char *pattern,
			   tracepoint_list *found)
{
	CLEANUP(string_vector_deinit) string_vector names = { 0 };
	uint64_t id;

	file_list(&names, "%s/%s", events, system);
	vector_for_each (name, &names) {
		if (!fnmatch(pattern, *name, 0) &&
		    file_read_number(&id, "%s/%s/%s/id", events, system, *name))
			vector_push(found, { string_format("%s:%s", system, *name), id });
	}
}

bool tracepoints_find(const char *sysfs, const char *pattern, tracepoint_list *found,
		      struct error *error)
{
	AUTO_CLOSE int tracefs = open_tracefs(sysfs);
	int cause = errno;
	size_t length = strcspn(pattern, ":");
	AUTO_FREE char *system_pattern = string_copy_prefix(pattern, length);
	AUTO_FREE char *events = string_format("/proc/self/fd/%d/events", tracefs);
	CLEANUP(string_vector_deinit) string_vector systems = { 0 };

	if (tracefs < 0 && cause == ENODEV)
		return error_set(error, "this kernel was built without tracefs");
	if (tracefs < 0 || !file_list(&systems, "%s", events))
		return error_set(error,
				 "cannot read tracepoints in %s/kernel/tracing; run as root, or "
				 "mount tracefs there and make it readable",
				 sysfs);
	vector_for_each (system, &systems) {
		if (!fnmatch(system_pattern, *system, 0))
			find_in_system(events, *system,
				       pattern[length] ? pattern + length + 1 : "*", found);
	}
	return true;
}

void tracepoint_list_deinit(tracepoint_list *tracepoints)
{
	vector_for_each (tracepoint, tracepoints)
		free(tracepoint->name);
	vector_deinit(tracepoints);
}
