#include "common/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/log.h"

void descriptors_hold_standard_ones(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
	}
}

void descriptors_raise_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int descriptors_warn_if_out(int fd)
{
	static atomic_flag has_warned = ATOMIC_FLAG_INIT;

	if (fd < 0 && errno == EMFILE && !atomic_flag_test_and_set(&has_warned))
		log_error("warning: out of file descriptors, so some binaries cannot be read for "
			  "their names and stacks; raise the hard limit (ulimit -Hn)");
	return fd;
}
