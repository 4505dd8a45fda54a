/*
 * A stand-in for /dev/lperf, to be preloaded into an unmodified rec. It follows the contract in
 * docs/lperf.md, aborts when its client does not, and fills its ring with real samples from perf.
 *
 * LPERF_LOG names a file that gets a line for each session. Words in LPERF_QUIRKS choose among what
 * the contract leaves open:
 *   no-perf     perf_event_open fails for rec, as on a kernel that has only lperf
 *   wall-clock  times are of CLOCK_REALTIME
 *   impatient   it hangs up after 200 ms
 *   noisy       other records, malformed samples and a loss of 7 come before the first sample
 *   old         rates above 100 Hz are refused
 *   once        only the first INIT succeeds
 */
#undef _FILE_OFFSET_BITS /* it would rename open */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define REQUIRE(condition)     \
	((condition) ? (void)0 \
		     : (fprintf(stderr, "lperf contract broken: %s\n", #condition), abort()))

#define MAX_THREADS 10
#define MAX_DEPTH 49
#define RING_PAGES 1024
#define FEED_PAGES 16
#define IMPATIENT_MS 200

enum request {
	INIT = 1075866625,
	ADD_THREADS = 1074031620,
};
#define PROFILE 2148035586UL

struct init_block {
	uint32_t ring_kib;
	uint32_t rate_hz;
	uint32_t duration_ms;
	uint32_t watermark;
	uint32_t reserved;
	struct perf_event_mmap_page *ring;
};

static struct device {
	int fd;         /* the client's end of a socket pair, which makes poll work */
	int driver_end; /* shut down to hang up */
	enum {
		CLOSED,
		OPENED,
		INITIALISED,
		HAS_THREADS,
		RUNNING,
		STOPPED
	} state;
	struct init_block init;
	uint32_t feed_count;
	int feed_fds[MAX_THREADS];
	struct perf_event_mmap_page *feeds[MAX_THREADS];
	pthread_t pump;
	atomic_bool must_stop;
} device;

static unsigned int session_count;

/* The programs that rec starts are not our clients. */
__attribute__((constructor)) static void stay_in_this_process(void)
{
	unsetenv("LD_PRELOAD");
}

static bool has_quirk(const char *name)
{
	const char *quirks = getenv("LPERF_QUIRKS");

	return quirks && strstr(quirks, name);
}

static size_t pages(size_t count)
{
	return count * (size_t)getpagesize();
}

static uint8_t *byte_at(struct perf_event_mmap_page *ring, size_t ring_pages, uint64_t position)
{
	return (uint8_t *)ring + pages(1) + position % pages(ring_pages);
}

static int fail(int cause)
{
	errno = cause;
	return -1;
}

static void put_record(const void *record, size_t size)
{
	struct perf_event_mmap_page *ring = device.init.ring;
	uint64_t tail = __atomic_load_n(&ring->data_tail, __ATOMIC_ACQUIRE);

	REQUIRE(tail <= ring->data_head && ring->data_head + size - tail <= pages(RING_PAGES));
	for (size_t i = 0; i < size; i++)
		memcpy(byte_at(ring, RING_PAGES, ring->data_head + i), (const uint8_t *)record + i,
		       1);
	__atomic_store_n(&ring->data_head, ring->data_head + size, __ATOMIC_RELEASE);
}

static uint64_t header_of(uint32_t type, uint64_t words)
{
	return type | (uint64_t)PERF_RECORD_MISC_USER << 32 | words * sizeof(uint64_t) << 48;
}

#define PUT_WORDS(...) put_record((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static void put_noise(uint64_t tid)
{
	PUT_WORDS(header_of(77, 2), 0); /* of no known type */
	PUT_WORDS(header_of(PERF_RECORD_LOST, 3), 0, 7);
	PUT_WORDS(header_of(PERF_RECORD_SAMPLE, 5), 0, 0, 1, 4096);            /* of thread 0 */
	PUT_WORDS(header_of(PERF_RECORD_SAMPLE, 4), tid << 32, 0, 0);          /* with no frames */
	PUT_WORDS(header_of(PERF_RECORD_SAMPLE, 5), tid << 32, 0, 1000, 4096); /* cut short */
}

/* perf's records have the driver's layout already. */
static void forward_samples(struct perf_event_mmap_page *feed)
{
	uint64_t head = __atomic_load_n(&feed->data_head, __ATOMIC_ACQUIRE);
	uint8_t record[1024] = { 0 };

	while (feed->data_tail < head) {
		struct perf_event_header header;

		memcpy(&header, byte_at(feed, FEED_PAGES, feed->data_tail), sizeof(header));
		for (size_t i = 0; i < header.size; i++)
			record[i] = *byte_at(feed, FEED_PAGES, feed->data_tail + i);
		if (header.type == PERF_RECORD_SAMPLE)
			put_record(record, header.size);
		__atomic_store_n(&feed->data_tail, feed->data_tail + header.size, __ATOMIC_RELEASE);
	}
}

static void show_readiness(void)
{
	struct perf_event_mmap_page *ring = device.init.ring;
	char byte = 0;

	recv(device.fd, &byte, 1, MSG_DONTWAIT);
	if (ring->data_head - __atomic_load_n(&ring->data_tail, __ATOMIC_ACQUIRE) >=
	    device.init.watermark)
		send(device.driver_end, &byte, 1, MSG_DONTWAIT);
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *pump(void *unused)
{
	long end_ms = now_ms() + (has_quirk("impatient") ? IMPATIENT_MS : device.init.duration_ms);

	for (bool is_last = false; !is_last;) {
		usleep(2000);
		is_last = device.must_stop || now_ms() >= end_ms;
		for (uint32_t i = 0; i < device.feed_count; i++)
			forward_samples(device.feeds[i]);
		show_readiness();
	}
	shutdown(device.driver_end, SHUT_RDWR);
	return NULL;
}

static int initialise(struct init_block *init)
{
	REQUIRE(device.state == OPENED);
	REQUIRE(init->ring_kib == pages(RING_PAGES + 1) / 1024 && init->watermark == 5000);
	REQUIRE(init->rate_hz >= 1 && init->rate_hz <= 200);
	REQUIRE(init->duration_ms >= 1 && init->duration_ms <= 10000);
	REQUIRE(!init->reserved && !init->ring);
	if (has_quirk("old") && init->rate_hz > 100)
		return fail(EINVAL);
	if (session_count++ && has_quirk("once"))
		return fail(EBUSY);
	init->ring = mmap(NULL, pages(RING_PAGES + 1), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* So that the first record already wraps around the end. */
	init->ring->data_head = init->ring->data_tail = pages(RING_PAGES) - 2 * sizeof(uint64_t);
	device.init = *init;
	device.state = INITIALISED;
	return 0;
}

static int open_feed(uint32_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / device.init.rate_hz,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
		.sample_max_stack = MAX_DEPTH,
		.disabled = true,
		.exclude_kernel = true,
		.use_clockid = true,
		.clockid = has_quirk("wall-clock") ? CLOCK_REALTIME : CLOCK_MONOTONIC,
	};
	int fd = (int)REAL(syscall)(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -1;
	device.feed_fds[device.feed_count] = fd;
	device.feeds[device.feed_count++] =
		mmap(NULL, pages(FEED_PAGES + 1), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return 0;
}

static int add_threads(const uint32_t *block)
{
	const uint32_t *tids = block + 1;

	REQUIRE(device.state == INITIALISED);
	REQUIRE(block[0] >= 1 && block[0] <= MAX_THREADS);
	for (uint32_t i = 0; i < block[0]; i++) {
		REQUIRE(tids[i] > 0);
		if (open_feed(tids[i]))
			return -1;
	}
	if (has_quirk("noisy") && session_count == 1)
		put_noise(tids[0]);
	device.state = HAS_THREADS;
	return 0;
}

static void log_session(void)
{
	const char *path = getenv("LPERF_LOG");
	FILE *log = path ? fopen(path, "ae") : NULL;

	if (log) {
		fprintf(log, "%u threads at %u Hz\n", device.feed_count, device.init.rate_hz);
		fclose(log);
	}
}

static int profile(uintptr_t starts)
{
	REQUIRE(starts <= 1 && device.state == (starts ? HAS_THREADS : RUNNING));
	for (uint32_t i = 0; i < device.feed_count; i++)
		REAL(ioctl)
	(device.feed_fds[i], starts ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	device.state = starts ? RUNNING : STOPPED;
	device.must_stop = !starts;
	if (!starts)
		return pthread_join(device.pump, NULL);
	log_session();
	return pthread_create(&device.pump, NULL, pump, NULL);
}

static void release(void)
{
	struct perf_event_mmap_page *ring = device.init.ring;

	REQUIRE(device.state != RUNNING);
	REQUIRE(device.state != STOPPED || ring->data_tail == ring->data_head);
	/* This fails if the client has unmapped the ring itself. */
	REQUIRE(!ring || !msync(ring, pages(RING_PAGES + 1), MS_ASYNC));
	if (ring)
		munmap(ring, pages(RING_PAGES + 1));
	for (uint32_t i = 0; i < device.feed_count; i++) {
		munmap(device.feeds[i], pages(FEED_PAGES + 1));
		REAL(close)(device.feed_fds[i]);
	}
	REAL(close)(device.driver_end);
	memset(&device, 0, sizeof(device));
}

static bool is_device(int fd)
{
	return device.state != CLOSED && fd == device.fd;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
int open64(const char *path, int flags, ...)
{
	va_list arguments;
	int ends[2];

	va_start(arguments, flags);

	unsigned int mode = va_arg(arguments, unsigned int);

	va_end(arguments);
	if (strcmp(path, "/dev/lperf") != 0)
		return REAL(open64)(path, flags, mode);
	REQUIRE((flags & O_ACCMODE) == O_RDWR && device.state == CLOSED);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	device.fd = ends[0];
	device.driver_end = ends[1];
	device.state = OPENED;
	return device.fd;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);

	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	if (!is_device(fd))
		return REAL(ioctl)(fd, request, argument);
	if (request == PROFILE)
		return profile((uintptr_t)argument);
	REQUIRE(request == INIT || request == ADD_THREADS);
	return request == INIT ? initialise(argument) : add_threads(argument);
}

int close(int fd)
{
	if (is_device(fd))
		release();
	return REAL(close)(fd);
}

long syscall(long number, ...)
{
	va_list list;
	long arguments[6];

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		arguments[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open && has_quirk("no-perf"))
		return fail(ENOSYS);
	return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
			     arguments[4], arguments[5]);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
