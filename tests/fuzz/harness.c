#include "tests/fuzz/harness.h"

#include <stdio.h>
#include <sys/mman.h>

#include "format/reader.h"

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

void harness_require_readable(int fd)
{
	struct trace_reader *reader = trace_reader_create(
		fd, (struct trace_reader_options){ .detail = TRACE_LEAF_OFFSETS });
	struct trace_position position;
	struct error error;
	enum trace_step step;

	while ((step = trace_reader_next(reader, &position, &error)) != TRACE_STEP_DONE)
		REQUIRE(step == TRACE_STEP_RECORDING || step == TRACE_STEP_BLOCK);
	trace_reader_destroy(reader);
}
