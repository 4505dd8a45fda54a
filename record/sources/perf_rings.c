#include "record/sources/perf_rings.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <time.h>

#include "common/parse.h"
#include "record/perf_open.h"

#define LARGEST_RING (8 << 20)
#define LARGEST_RING_FOR_CHAINS (1 << 20)
#define USUAL_SMALLEST_RING (1 << 20)
#define SMALLEST_RING (128 << 10)
#define LARGEST_SIDE_RING (1 << 20)
#define SMALLEST_SIDE_RING (16 << 10)
#define TOTAL_BUDGET (256 << 20)
#define SMALL_SAMPLE_SIZE 4096

#define ROOMY_RING_MS 25

static size_t page_size(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static void unmap_all(struct perf_rings *rings)
{
	vector_for_each (cpu, &rings->cpus) {
		for (enum ring_role role = 0; role < RING_ROLES; role++) {
			struct owned_ring *owned = &cpu->rings[role];

			if (owned->ring.control)
				munmap(owned->ring.control, page_size() + (size_t)owned->ring.size);
			ring_deinit(&owned->ring);
			memory_close_at(&owned->fd);
		}
	}
	rings->cpus.count = 0;
}

void perf_rings_deinit(struct perf_rings *rings)
{
	unmap_all(rings);
	vector_deinit(&rings->cpus);
}

enum attempt {
	ATTEMPT_MAPPED,
	ATTEMPT_TOO_LARGE,
	ATTEMPT_FAILED
};

/* A wake-up costs as much as several samples, but the rest of the ring is our time to get a CPU. */
static uint32_t wake_size(size_t size, uint64_t bytes_per_ms)
{
	bool is_roomy = size >= LARGEST_RING && size >= bytes_per_ms * ROOMY_RING_MS;

	return (uint32_t)(size / (is_roomy ? 2 : 4));
}

static enum attempt map_ring(struct owned_ring *owned, uint32_t cpu, size_t size,
			     uint64_t bytes_per_ms, struct error *error)
{
	struct perf_event_attr attr = perf_idle_attr();

	attr.watermark = true;
	attr.wakeup_watermark = wake_size(size, bytes_per_ms);
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	owned->fd = perf_open(&attr, 0, (int)cpu, -1, 0);
	if (owned->fd < 0) {
		perf_explain(&attr, 0, error);
		error_prepend(error, "cannot make a ring for CPU %" PRIu32, cpu);
		return ATTEMPT_FAILED;
	}

	void *mapping =
		mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, owned->fd, 0);

	if (mapping != MAP_FAILED) {
		ring_init(&owned->ring, mapping, size);
		return ATTEMPT_MAPPED;
	}

	bool is_over_limit = errno == EPERM || errno == ENOMEM;

	error_set(error, "cannot map a ring of %zu KiB for each CPU: %s", size >> 10,
		  errno == EPERM
			  ? "that is over the limit on locked memory, which other profilers of "
			    "this user share; raise it (ulimit -l), run as root, or use a "
			    "smaller --ring-size"
			  : strerror(errno));
	return is_over_limit ? ATTEMPT_TOO_LARGE : ATTEMPT_FAILED;
}

static enum attempt map_all(struct perf_rings *rings, const u32_vector *cpus,
			    const u32_vector *sampled, struct error *error)
{
	vector_for_each (cpu, cpus) {
		vector_push(&rings->cpus, { .cpu = *cpu, .rings = { { .fd = -1 }, { .fd = -1 } } });
		for (enum ring_role role = 0; role < RING_ROLES; role++) {
			bool is_used = role != RING_SAMPLES || id_list_has(sampled, *cpu);
			enum attempt result = map_ring(&vector_last(&rings->cpus).rings[role], *cpu,
						       is_used ? rings->sizes[role] : page_size(),
						       rings->bytes_per_ms, error);

			if (result != ATTEMPT_MAPPED) {
				unmap_all(rings);
				return result;
			}
		}
	}
	return ATTEMPT_MAPPED;
}

static size_t largest_useful_size(size_t cpu_count, size_t sample_size)
{
	size_t size = sample_size < SMALL_SAMPLE_SIZE ? LARGEST_RING_FOR_CHAINS : LARGEST_RING;

	while (size > USUAL_SMALLEST_RING && size * cpu_count > TOTAL_BUDGET)
		size /= 2;
	return size;
}

static size_t power_of_two_pages(uint64_t size)
{
	size_t rounded = page_size();

	while (rounded < size)
		rounded *= 2;
	return rounded;
}

bool perf_rings_init(struct perf_rings *rings, const u32_vector *cpus, const u32_vector *sampled,
		     uint64_t asked_size, size_t sample_size, uint64_t rate_hz, struct error *error)
{
	size_t largest = asked_size ? power_of_two_pages(asked_size)
				    : largest_useful_size(sampled->count, sample_size);
	size_t smallest = asked_size ? largest : MAX(SMALLEST_RING, page_size());
	enum attempt result = ATTEMPT_TOO_LARGE;

	rings->bytes_per_ms = sample_size * rate_hz / 1000;
	/* The limit counts other programs' rings too, so only trying shows what fits. */
	for (size_t size = largest; size >= smallest && result == ATTEMPT_TOO_LARGE; size /= 2) {
		for (size_t side = MIN(MAX(size / 4, USUAL_SMALLEST_RING / 4), LARGEST_SIDE_RING);
		     side >= MAX(SMALLEST_SIDE_RING, page_size()) && result == ATTEMPT_TOO_LARGE;
		     side /= 4) {
			rings->sizes[RING_SAMPLES] = size;
			rings->sizes[RING_SIDE_BAND] = side;
			result = map_all(rings, cpus, sampled, error);
			/* A large ring is not worth a side-band ring that can't keep up. */
			if (size > USUAL_SMALLEST_RING && !asked_size &&
			    side <= USUAL_SMALLEST_RING / 4)
				break;
		}
	}
	rings->were_shrunk = !asked_size && rings->sizes[RING_SAMPLES] < USUAL_SMALLEST_RING;
	return result == ATTEMPT_MAPPED;
}
