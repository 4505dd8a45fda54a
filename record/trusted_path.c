#include "record/trusted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/parse.h"

#define MAX_LINKS 40

bool sudo_caller_find(struct sudo_caller *caller)
{
	const char *uid_text = getenv("SUDO_UID");
	const char *gid_text = getenv("SUDO_GID");
	struct error ignored;
	uint64_t uid;
	uint64_t gid;

	if (geteuid() || !uid_text || !gid_text ||
	    !parse_number(uid_text, 0, UINT32_MAX, &uid, &ignored) ||
	    !parse_number(gid_text, 0, UINT32_MAX, &gid, &ignored))
		return false;
	*caller = (struct sudo_caller){ (uid_t)uid, (gid_t)gid };
	return true;
}

bool trusted_owner(uid_t uid)
{
	struct sudo_caller caller;

	return !uid || uid == geteuid() || (sudo_caller_find(&caller) && uid == caller.uid);
}

struct resolution {
	int folder;
	char *rest; /* of the path */
	int links;
};

static void resolution_deinit(struct resolution *resolution)
{
	memory_close_at(&resolution->folder);
	free(resolution->rest);
}

static bool enter(struct resolution *resolution, int folder, struct error *error)
{
	if (folder < 0)
		return error_set(error, "%m");
	memory_close_at(&resolution->folder);
	resolution->folder = folder;
	return true;
}

static bool continue_with(struct resolution *resolution, char *rest, struct error *error)
{
	free(resolution->rest);
	resolution->rest = rest;
	return *rest != '/' || enter(resolution, open("/", O_PATH | O_CLOEXEC), error);
}

static bool follow(struct resolution *resolution, int link, const char *after, struct error *error)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));

	if (++resolution->links > MAX_LINKS)
		errno = ELOOP;
	if (length < 0 || resolution->links > MAX_LINKS)
		return error_set(error, "%m");
	return continue_with(resolution, string_format("%.*s%s", (int)length, target, after),
			     error);
}

/* The links in /proc are the kernel's, and their text need not be a path. */
static bool is_in_procfs(int folder)
{
	struct statfs filesystem;

	return !fstatfs(folder, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* Sets `*name` when the last component has been reached. */
static bool step(struct resolution *resolution, char **name, struct error *error)
{
	const char *start = resolution->rest + strspn(resolution->rest, "/");
	const char *after = start + strcspn(start, "/");
	AUTO_FREE char *component =
		*start ? string_copy_prefix(start, (size_t)(after - start)) : string_copy(".");
	AUTO_CLOSE int entry =
		openat(resolution->folder, component, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	bool is_link = entry >= 0 && !fstat(entry, &status) && S_ISLNK(status.st_mode);

	if (is_link && !is_in_procfs(resolution->folder)) {
		if (!trusted_owner(status.st_uid))
			return error_set(error, "'%s' is a symbolic link that another user made",
					 component);
		return follow(resolution, entry, after, error);
	}
	if (!*after) {
		*name = string_copy(component);
		return true;
	}
	return enter(resolution,
		     openat(resolution->folder, component,
			    O_PATH | O_DIRECTORY | O_CLOEXEC | (is_link ? 0 : O_NOFOLLOW)),
		     error) &&
	       continue_with(resolution, string_copy(after + strspn(after, "/")), error);
}

int trusted_path_resolve(const char *path, char **name, struct error *error)
{
	CLEANUP(resolution_deinit) struct resolution resolution = { .folder = -1 };

	*name = NULL;
	if ((*path != '/' && !enter(&resolution, open(".", O_PATH | O_CLOEXEC), error)) ||
	    !continue_with(&resolution, string_copy(path), error))
		return -1;
	while (!*name) {
		if (!step(&resolution, name, error))
			return -1;
	}
	return memory_take_fd(&resolution.folder);
}
