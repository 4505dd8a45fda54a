#include "tests/fuzz/harness.h"

#include <stdio.h>
#include <sys/mman.h>

char *harness_text(struct cursor input)
{
	return string_copy_prefix((const char *)input.next, cursor_left(&input));
}

int harness_file(struct cursor input)
{
	static int fd = -1;
	size_t size = cursor_left(&input);

	if (fd < 0)
		fd = memfd_create("input", MFD_CLOEXEC);
	REQUIRE(pwrite(fd, input.next, size, 0) == (ssize_t)size && !ftruncate(fd, (off_t)size) &&
		!lseek(fd, 0, SEEK_SET));
	return fd;
}

const char *harness_path(struct cursor input)
{
	static char path[sizeof("/proc/self/fd/2147483647")];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", harness_file(input));
	return path;
}
