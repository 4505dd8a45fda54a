#include "record/sources/lperf_device.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "common/map.h"

/* Literal, because the size within the last one is not that of its argument. */
#define IOCTL_INIT 0x40206c01UL
#define IOCTL_PROFILE 0x80086c02UL
#define IOCTL_ADD_THREADS 0x40046c04UL

#define RING_PAGES 1024
#define WATERMARK 5000

struct init_block {
	uint32_t ring_kib; /* with the control page */
	uint32_t rate_hz;
	uint32_t duration_ms;
	uint32_t watermark;
	uint32_t reserved[2];
	uint64_t ring_address;
};

struct thread_block {
	uint32_t count;
	uint32_t tids[LPERF_MAX_THREADS];
};

static int open_device(struct error *error)
{
	int fd = open(LPERF_PATH, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		error_set(error, "cannot open " LPERF_PATH ": %m; %s",
			  errno == ENOENT ? "only some OpenHarmony devices have it"
					  : "run as root, or from a debug build's shell");
	return fd;
}

bool lperf_probe(struct error *error)
{
	AUTO_CLOSE int fd = open_device(error);

	return fd >= 0;
}

bool lperf_session_open(struct lperf_session *session, uint32_t rate_hz, const u32_vector *tids,
			struct error *error)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	struct init_block init = { (uint32_t)((RING_PAGES + 1) * page_size >> 10), rate_hz,
				   LPERF_MAX_DURATION_MS, WATERMARK };
	struct thread_block threads = { (uint32_t)tids->count };
	AUTO_CLOSE int fd = open_device(error);

	memcpy(threads.tids, tids->items, tids->count * sizeof(*tids->items));
	if (fd < 0)
		return false;
	if (ioctl(fd, IOCTL_INIT, &init) < 0)
		return error_set(error,
				 LPERF_PATH " refuses to sample at %u Hz: %m; older devices allow "
					    "at most -F 100, and it may be in use",
				 rate_hz);
	if (!init.ring_address)
		return error_set(error, LPERF_PATH " has mapped no ring");
	if (ioctl(fd, IOCTL_ADD_THREADS, &threads) < 0)
		return error_set(error, LPERF_PATH " refuses the threads: %m; it may allow only "
						   "those of one dumpable process of this user");
	ring_init(&session->ring, map_pointer(init.ring_address), RING_PAGES * page_size);
	session->fd = memory_take_fd(&fd);
	return true;
}

bool lperf_session_start(const struct lperf_session *session, struct error *error)
{
	return ioctl(session->fd, IOCTL_PROFILE, 1UL) >= 0 ||
	       error_set(error, LPERF_PATH " does not start: %m");
}

bool lperf_session_has_hung_up(const struct lperf_session *session)
{
	struct pollfd state = { .fd = session->fd };

	return poll(&state, 1, 0) > 0;
}

void lperf_session_stop(const struct lperf_session *session)
{
	ioctl(session->fd, IOCTL_PROFILE, 0UL);
}

void lperf_session_close(struct lperf_session *session)
{
	ring_deinit(&session->ring);
	memory_close_at(&session->fd);
	*session = (struct lperf_session){ .fd = -1 };
}
