/*
 * Preloaded into rec, this makes an ordinary folder, $FAKE_RESCTRL/fs/resctrl, act like resctrl.
 * Beside `fs` are the test's own files:
 *   script/DOMAIN/FEATURE   what successive reads of a group give, a line each; the last repeats
 *   busy                    as many mkdirs fail with EBUSY as this file has bytes
 *   removed/                where removed groups go, so that the test can look at them
 */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LINE_SIZE 64
#define PATH(...) formatted((char[PATH_MAX]){ 0 }, __VA_ARGS__)
#define OURS(format, ...) PATH("%s/" format, getenv("FAKE_RESCTRL"), ##__VA_ARGS__)

__attribute__((format(printf, 2, 3))) static char *formatted(char *path, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	return path;
}

static void write_file(const char *path, const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

/* Gives line number `index`, or the last. */
static void read_line(const char *path, off_t index, char *line)
{
	FILE *file = fopen(path, "r");

	if (!file)
		abort();
	while (fgets(line, LINE_SIZE, file) && index--)
		continue;
	fclose(file);
}

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_size;
}

static int refuse(int cause, const char *status)
{
	write_file(OURS("fs/resctrl/info/last_cmd_status"), "w", status);
	errno = cause;
	return -1;
}

/* Every group has one: the root, other control groups, and monitor groups. */
static size_t rmids_in_use(void)
{
	glob_t groups;

	glob(OURS("fs/resctrl/{,*/}{,mon_groups/*/}tasks"), GLOB_BRACE, NULL, &groups);

	size_t count = groups.gl_pathc;

	globfree(&groups);
	return count;
}

int mkdir(const char *path, mode_t mode)
{
	char rmids[LINE_SIZE] = "";
	glob_t domains;

	if (!strstr(path, "/mon_groups/"))
		return mkdirat(AT_FDCWD, path, mode);
	if (size_of(OURS("busy")) && !truncate(OURS("busy"), size_of(OURS("busy")) - 1))
		return refuse(EBUSY, "Out of RMIDs\n");
	read_line(OURS("fs/resctrl/info/L3_MON/num_rmids"), 0, rmids);
	if (rmids_in_use() >= strtoul(rmids, NULL, 10))
		return refuse(ENOSPC, "Out of RMIDs\n");
	if (mkdirat(AT_FDCWD, path, mode))
		return -1;
	write_file(PATH("%s/tasks", path), "w", "");
	write_file(PATH("%s/cpus_list", path), "w", "\n");
	mkdirat(AT_FDCWD, PATH("%s/mon_data", path), mode);
	glob(OURS("script/*"), 0, NULL, &domains);
	for (size_t i = 0; i < domains.gl_pathc; i++)
		mkdirat(AT_FDCWD, PATH("%s/mon_data/%s", path, basename(domains.gl_pathv[i])),
			mode);
	globfree(&domains);
	return 0;
}

int rmdir(const char *path)
{
	if (!strstr(path, "/mon_groups/"))
		return unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
	write_file(PATH("%s/was_at", path), "w", path);
	return rename(path, OURS("removed/%s", basename(path)));
}

static void play_script(const char *path, const char *place)
{
	char line[LINE_SIZE] = "";

	read_line(OURS("script/%s", place), size_of(PATH("%s.reads", path)), line);
	write_file(PATH("%s.reads", path), "a", ".");
	write_file(path, "w", line);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
/* The mode matters only with O_CREAT, which rec uses for its trace. */
int openat64(int folder, const char *path, int flags, ...)
{
	const char *data = strstr(path, "/mon_data/");

	if (data)
		play_script(path, data + strlen("/mon_data/"));
	if (!strcmp(path, "tasks"))
		flags |= O_APPEND;
	if (!strcmp(path, "cpus_list"))
		flags |= O_TRUNC;
	return (int)syscall(SYS_openat, folder, path, flags, 0600);
}

int open64(const char *path, int flags, ...)
{
	return openat64(AT_FDCWD, path, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
