#include "record/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/sendfile.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "record/signals.h"
#include "record/trusted_path.h"

#define SYNC_INTERVAL_NS (2 * NS_PER_S)
#define PRIVATE_MODE 0600
#define READER_SEARCH_MS 20
#define PATIENCE_MS 1000
#define COPIED_AT_ONCE (1 << 30)
#define OWN_DESCRIPTORS "/proc/self/fd"

static bool failed(const struct output *output, const char *action, struct error *error)
{
	return error_set(error, "cannot %s %s: %m", action,
			 output_is_stdout(output) ? "standard output" : output->path);
}

bool output_path_is_stdout(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/fd/1");
}

bool output_is_stdout(const struct output *output)
{
	return output_path_is_stdout(output->path);
}

static bool create(struct output *output, const char *name, int flags)
{
	struct sudo_caller caller;

	output->fd = openat(output->folder_fd, name, O_RDWR | O_CLOEXEC | flags, PRIVATE_MODE);
	/* A phone's shared storage has no owners, and the trace is good without. */
	if (output->fd >= 0 && sudo_caller_find(&caller) &&
	    fchown(output->fd, caller.uid, caller.gid))
		log_debug("cannot give %s to the caller of sudo: %m", output->path);
	return output->fd >= 0;
}

static char *new_temporary_name(void)
{
	return string_format(".rec-%d-%" PRIx64 ".tmp", getpid(), clock_now_ns());
}

static bool create_temporary(struct output *output, struct error *error)
{
	AUTO_FREE char *name = new_temporary_name();

	/* Where the file system has nameless files, an interrupted conversion leaves nothing. */
	output->is_nameless = output->is_named_at_finish && !access(OWN_DESCRIPTORS, F_OK) &&
			      create(output, ".", O_TMPFILE);
	if (output->is_nameless)
		return true;
	if (!create(output, name, O_CREAT | O_EXCL))
		return failed(output, "create", error);
	output->temporary_name = string_copy(name);
	return true;
}

static void remove_temporary(struct output *output)
{
	if (output->temporary_name)
		unlinkat(output->folder_fd, output->temporary_name, 0);
	free(output->temporary_name);
	output->temporary_name = NULL;
}

/* A flight recorder may be killed days later, without having written anything. */
static bool try_creating(struct output *output, struct error *error)
{
	output->is_trial = create_temporary(output, error);
	remove_temporary(output);
	return output->is_trial;
}

/* Only the links in /proc/PID/fd are still links here. */
static bool open_special(struct output *output, const struct stat *status, struct error *error)
{
	int flags = O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
		    (S_ISLNK(status->st_mode) ? O_TRUNC : O_NOFOLLOW);
	struct stat opened;

	while ((output->fd = openat(output->folder_fd, output->name, flags)) < 0) {
		if (errno != ENXIO || !S_ISFIFO(status->st_mode))
			return failed(output, "write", error);
		if (signals_stop_is_pending())
			return error_set(error, "cannot write %s: nothing reads that pipe",
					 output->path);
		poll(NULL, 0, READER_SEARCH_MS);
	}
	if (!S_ISLNK(status->st_mode) &&
	    (fstat(output->fd, &opened) || opened.st_ino != status->st_ino))
		return error_set(error, "cannot write %s: it was replaced just now", output->path);
	close(memory_take_fd(&output->folder_fd));
	return true;
}

static bool open_stdout(struct output *output, struct error *error)
{
	/* If it was closed when we started, a descriptor of our own holds its place. */
	if (fcntl(STDOUT_FILENO, F_GETFD))
		return error_set(error, "cannot write standard output: it is closed");
	output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (output->fd < 0)
		return failed(output, "write", error);
	/* A reader then sees the end when the trace ends, and not only when the command does. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	return true;
}

static bool open_path(struct output *output, struct error *error)
{
	struct stat status;

	output->folder_fd = trusted_path_resolve(output->path, &output->name, error);
	if (output->folder_fd < 0)
		return error_wrap(error, "cannot create %s", output->path);
	if (fstatat(output->folder_fd, output->name, &status, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? try_creating(output, error)
				       : failed(output, "create", error);
	if (S_ISREG(status.st_mode))
		return try_creating(output, error);
	if (S_ISDIR(status.st_mode))
		return error_set(error, "cannot write %s: it is a folder; name a file in it",
				 output->path);
	if (!trusted_owner(status.st_uid))
		return error_set(error, "cannot write %s: it is a pipe or device of another user",
				 output->path);
	return open_special(output, &status, error);
}

static void output_clear(struct output *output, char *path)
{
	*output = (struct output){ .fd = -1, .folder_fd = -1, .synced_ns = clock_now_ns() };
	output->path = path;
}

bool output_init(struct output *output, const char *path, struct error *error)
{
	struct stat status;

	output_clear(output, string_copy(path));
	if (!(output_is_stdout(output) ? open_stdout : open_path)(output, error))
		return false;
	output->can_stall = !fstat(output->fd, &status) && !S_ISREG(status.st_mode);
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

/* A command that cleans up may have removed the folder. It is then the new one, or the current. */
static bool find_folder_again(struct output *output)
{
	AUTO_FREE char *name = NULL;
	char *bare = basename(output->path);
	struct error ignored;

	close(output->folder_fd);
	output->folder_fd = trusted_path_resolve(output->path, &name, &ignored);
	if (output->folder_fd < 0) {
		memmove(output->path, bare, strlen(bare) + 1);
		output->folder_fd = trusted_path_resolve(output->path, &name, &ignored);
	}
	if (output->folder_fd < 0)
		return false;
	free(output->name);
	output->name = string_copy(name);
	return true;
}

static bool create_numbered(struct output *output)
{
	for (unsigned int number = 1;; number++) {
		AUTO_FREE char *name = numbered(output->name, number);

		if (create(output, name, O_CREAT | O_EXCL)) {
			AUTO_FREE char *plain_path = output->path;

			output->path = numbered(plain_path, number);
			free(output->name);
			output->name = string_copy(name);
			return true;
		}
		if (errno != EEXIST)
			return false;
	}
}

/* What has the name by now is not ours to replace. */
static bool create_again(struct output *output, struct error *error)
{
	return (find_folder_again(output) && (create(output, output->name, O_CREAT | O_EXCL) ||
					      (errno == EEXIST && create_numbered(output)))) ||
	       failed(output, "create", error);
}

bool output_init_numbered(struct output *output, const struct output *main, struct error *error)
{
	output_clear(output, string_copy(main->path));
	if (main->folder_fd < 0)
		return error_set(error, "cannot write a numbered trace beside a pipe; use -o FILE");
	output->must_sync = true;
	output->name = string_copy(main->name);
	output->folder_fd = fcntl(main->folder_fd, F_DUPFD_CLOEXEC, 0);
	return create_numbered(output) ||
	       (errno == ENOENT && find_folder_again(output) && create_numbered(output)) ||
	       failed(output, "create", error);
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

static bool start_sync(struct output *output, struct error *error)
{
	output->synced_ns = clock_now_ns();
	return disk_sync_start(&output->sync, output->fd, output->folder_fd) ||
	       failed(output, "write", error);
}

/*
 * The first request to stop has been read by the time that it takes to notice a stall, so one that
 * is still pending is a second one: the user will not wait for this reader any longer.
 */
static bool write_patiently(struct output *output, const uint8_t *bytes, size_t size,
			    struct error *error)
{
	struct pollfd room = { output->fd, POLLOUT };

	for (size_t done = 0; done < size;) {
		bool was_asked_to_stop = signals_stop_is_pending();
		bool has_room = poll(&room, 1, PATIENCE_MS) > 0;
		ssize_t written =
			has_room ? write(output->fd, bytes + done, MIN(size - done, PIPE_BUF)) : 0;

		if (!has_room && was_asked_to_stop && signals_stop_is_pending())
			return error_set(error,
					 "the trace is unfinished: its reader takes no more data");
		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return failed(output, "write", error);
		done += (size_t)MAX(written, 0);
	}
	return true;
}

bool output_write(struct output *output, const void *bytes, size_t size, struct error *error)
{
	if (output->can_stall)
		return write_patiently(output, bytes, size, error);
	if (output->is_trial) {
		output->is_trial = false;
		close(memory_take_fd(&output->fd));
		if (!create_temporary(output, error) &&
		    (errno != ENOENT || !create_again(output, error)))
			return false;
	}
	if (!file_write_all(output->fd, bytes, size))
		return failed(output, "write", error);
	if (output->is_named_at_finish)
		return true;
	/* If the name is refused, the recording goes on under the temporary one. */
	if (output->temporary_name)
		take_real_name(output, error);
	return clock_now_ns() - output->synced_ns < SYNC_INTERVAL_NS ||
	       disk_sync_is_busy(&output->sync) || start_sync(output, error);
}

static bool link_nameless(struct output *output, struct error *error)
{
	AUTO_FREE char *path = string_format(OWN_DESCRIPTORS "/%d", output->fd);

	output->temporary_name = new_temporary_name();
	return !linkat(AT_FDCWD, path, output->folder_fd, output->temporary_name,
		       AT_SYMLINK_FOLLOW) ||
	       failed(output, "create", error);
}

static bool leave_temporary(struct output *output, struct error *error)
{
	AUTO_FREE char *name = output->temporary_name;

	output->temporary_name = NULL;
	return error_wrap(error, "the trace is left as %s, in the same folder", name);
}

/* Some file systems give every file no links, so the name must be gone too. */
static bool was_deleted(const struct output *output)
{
	struct stat own;
	struct stat named;

	return output->folder_fd >= 0 && !fstat(output->fd, &own) && !own.st_nlink &&
	       (fstatat(output->folder_fd, output->name, &named, 0) || named.st_ino != own.st_ino);
}

static bool write_again(struct output *output, struct error *error)
{
	disk_sync_wait(&output->sync);

	AUTO_CLOSE int deleted = memory_take_fd(&output->fd);
	off_t offset = 0;
	ssize_t copied;

	remove_temporary(output);
	if (!create_again(output, error))
		return false;
	while ((copied = sendfile(output->fd, deleted, &offset, COPIED_AT_ONCE)) > 0)
		continue;
	if (copied < 0)
		return failed(output, "write", error);
	log_note("the trace was deleted while recording, and has been written again as %s",
		 output->path);
	return true;
}

bool output_finish(struct output *output, struct error *error)
{
	if (output->is_nameless && !link_nameless(output, error))
		return false;
	if (was_deleted(output) && !write_again(output, error))
		return error_wrap(error, "%s was deleted while recording, and is lost",
				  output->path);
	if (output->temporary_name && !take_real_name(output, error))
		return leave_temporary(output, error);
	if ((output->sync.has_started || output->must_sync) && !start_sync(output, error))
		return false;
	if (!disk_sync_wait(&output->sync))
		return failed(output, "write", error);
	/* A run too short to have waited for the disk at least sets it going. */
	sync_file_range(output->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return !close(memory_take_fd(&output->fd)) || failed(output, "write", error);
}

void output_deinit(struct output *output)
{
	disk_sync_wait(&output->sync);
	remove_temporary(output);
	memory_close_at(&output->fd);
	memory_close_at(&output->folder_fd);
	free(output->path);
	free(output->name);
}
