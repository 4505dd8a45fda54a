#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "record/trusted_path.h"

#define SYNC_INTERVAL_NS (2 * NS_PER_S)
#define PRIVATE_MODE 0600

static bool failed(const struct output *output, const char *action, struct error *error)
{
	return error_set(error, "cannot %s %s: %m", action,
			 output_is_stdout(output) ? "standard output" : output->path);
}

bool output_is_stdout(const struct output *output)
{
	return !strcmp(output->path, "-");
}

static bool create(struct output *output, const char *name)
{
	struct sudo_caller caller;

	output->fd = openat(output->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			    PRIVATE_MODE);
	/* A phone's shared storage has no owners, and the trace is good without. */
	if (output->fd >= 0 && sudo_caller_find(&caller) &&
	    fchown(output->fd, caller.uid, caller.gid))
		log_debug("cannot give %s to the caller of sudo: %m", output->path);
	return output->fd >= 0;
}

static bool create_temporary(struct output *output, struct error *error)
{
	AUTO_FREE char *name = string_format(".rec-%d-%" PRIx64 ".tmp", getpid(), clock_now_ns());

	if (!create(output, name))
		return failed(output, "create", error);
	output->temporary_name = string_copy(name);
	return true;
}

static bool open_path(struct output *output, struct error *error)
{
	struct stat status;

	output->folder_fd = trusted_path_resolve(output->path, &output->name, error);
	if (output->folder_fd < 0)
		return error_wrap(error, "cannot create %s", output->path);
	if (fstatat(output->folder_fd, output->name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? create_temporary(output, error)
				       : failed(output, "create", error);
	if (S_ISREG(status.st_mode))
		return create_temporary(output, error);
	if (!S_ISDIR(status.st_mode) && !trusted_owner(status.st_uid))
		return error_set(error, "cannot write %s: it is a pipe or device of another user",
				 output->path);
	/* Only the links in /proc/self/fd are still links here. */
	output->fd =
		openat(output->folder_fd, output->name,
		       O_WRONLY | O_TRUNC | O_CLOEXEC | (S_ISLNK(status.st_mode) ? 0 : O_NOFOLLOW));
	if (output->fd < 0)
		return failed(output, "write", error);
	close(memory_take_fd(&output->folder_fd));
	return true;
}

static void output_clear(struct output *output, char *path)
{
	*output = (struct output){ .fd = -1, .folder_fd = -1, .synced_ns = clock_now_ns() };
	output->path = path;
}

bool output_init(struct output *output, const char *path, struct error *error)
{
	output_clear(output, string_copy(path));
	if (output_is_stdout(output) &&
	    (output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0)
		return failed(output, "write", error);
	if (!output_is_stdout(output) && !open_path(output, error))
		return false;
	if (isatty(output->fd))
		return error_usage(error, "a trace is binary, so it is not written to a terminal; "
					  "use -o FILE, or a pipe");
	return true;
}

static char *numbered(const char *path, unsigned int number)
{
	const char *name = basename(path);
	const char *extension =
		*name && strrchr(name + 1, '.') ? strrchr(name, '.') : strchr(name, '\0');

	return string_format("%.*s.%u%s", (int)(extension - path), path, number, extension);
}

bool output_init_numbered(struct output *output, const struct output *main, struct error *error)
{
	output_clear(output, string_copy(main->path));
	if (main->folder_fd < 0)
		return error_set(error, "cannot write a numbered trace beside a pipe; use -o FILE");
	output->must_sync = true;
	output->folder_fd = fcntl(main->folder_fd, F_DUPFD_CLOEXEC, 0);
	for (unsigned int number = 1;; number++) {
		AUTO_FREE char *name = numbered(main->name, number);

		free(output->path);
		output->path = numbered(main->path, number);
		if (create(output, name))
			return true;
		if (errno != EEXIST)
			return failed(output, "create", error);
	}
}

static bool take_real_name(struct output *output, struct error *error)
{
	AUTO_FREE char *old_name = string_format("%s.old", output->name);
	int folder = output->folder_fd;

	if (renameat(folder, output->name, folder, old_name) && errno != ENOENT)
		return error_set(error, "cannot keep %s as %s: %m", output->path, old_name);
	if (renameat(folder, output->temporary_name, folder, output->name))
		return failed(output, "create", error);
	free(output->temporary_name);
	output->temporary_name = NULL;
	return true;
}

/* The device may be about to crash. */
static bool sync_file(struct output *output, struct error *error)
{
	if (fdatasync(output->fd) && errno != EINVAL && errno != EROFS)
		return failed(output, "write", error);
	if (!output->has_synced && output->folder_fd >= 0) {
		AUTO_CLOSE int folder = openat(output->folder_fd, ".", O_RDONLY | O_CLOEXEC);

		fsync(folder);
	}
	output->has_synced = true;
	output->synced_ns = clock_now_ns();
	return true;
}

bool output_write(struct output *output, const void *bytes, size_t size, struct error *error)
{
	if (!file_write_all(output->fd, bytes, size))
		return failed(output, "write", error);
	if (output->is_named_at_finish)
		return true;
	if (output->temporary_name && !take_real_name(output, error))
		return false;
	return clock_now_ns() - output->synced_ns < SYNC_INTERVAL_NS || sync_file(output, error);
}

bool output_finish(struct output *output, struct error *error)
{
	if (output->temporary_name && !take_real_name(output, error))
		return false;
	if ((output->has_synced || output->must_sync) && !sync_file(output, error))
		return false;
	return !close(memory_take_fd(&output->fd)) || failed(output, "write", error);
}

void output_deinit(struct output *output)
{
	if (output->temporary_name)
		unlinkat(output->folder_fd, output->temporary_name, 0);
	memory_close_at(&output->fd);
	memory_close_at(&output->folder_fd);
	free(output->path);
	free(output->name);
	free(output->temporary_name);
}
