#include "common/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/descriptors.h"
#include "common/parse.h"

#define READ_SIZE 4096
#define MAX_TEXT_SIZE (256 << 20)

#define FORMAT_PATH(path, path_format)                                 \
	do {                                                           \
		va_list arguments;                                     \
		va_start(arguments, path_format);                      \
		vsnprintf(path, sizeof(path), path_format, arguments); \
		va_end(arguments);                                     \
	} while (0)

bool file_read_all(int fd, byte_buffer *content, size_t limit)
{
	while (content->count <= limit) {
		vector_reserve(content, content->count + READ_SIZE);

		ssize_t size = read(fd, content->items + content->count,
				    content->capacity - content->count);

		if (size > 0)
			content->count += (size_t)size;
		else if (!size || errno != EINTR)
			return !size;
	}
	errno = EFBIG;
	return false;
}

char *file_read_text(const char *path_format, ...)
{
	char path[PATH_MAX];
	byte_buffer text = { 0 };

	FORMAT_PATH(path, path_format);

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !file_read_all(fd, &text, MAX_TEXT_SIZE)) {
		free(text.items);
		return NULL;
	}
	if (text.count && vector_last(&text) == '\n')
		text.count--;
	vector_push(&text, 0);
	return (char *)text.items;
}

bool file_read_number(uint64_t *value, const char *path_format, ...)
{
	char path[PATH_MAX];
	struct error ignored;

	FORMAT_PATH(path, path_format);

	AUTO_FREE char *text = file_read_text("%s", path);

	if (!text)
		return false;
	if (parse_number(text, 0, UINT64_MAX, value, &ignored))
		return true;
	errno = EINVAL;
	return false;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

int file_open_regular(const char *path, int flags, struct stat *status)
{
	AUTO_CLOSE int handle = descriptors_warn_if_out(open(path, O_PATH | O_CLOEXEC | flags));
	char same_file[sizeof("/proc/self/fd/2147483647")];

	if (handle < 0 || fstat(handle, status))
		return -1;
	if (!S_ISREG(status->st_mode)) {
		errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	/* O_NONBLOCK keeps the owner from holding us up with a lease. */
	snprintf(same_file, sizeof(same_file), "/proc/self/fd/%d", handle);
	return descriptors_warn_if_out(open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool file_list(string_vector *names, const char *path_format, ...)
{
	char path[PATH_MAX];

	FORMAT_PATH(path, path_format);

	DIR *folder = opendir(path);

	if (!folder)
		return false;
	for (struct dirent *entry; (entry = readdir(folder));) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			vector_push(names, string_copy(entry->d_name));
	}
	closedir(folder);
	vector_sort(names, compare_names);
	return true;
}
