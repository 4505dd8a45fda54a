#include "record/import/perf_clock.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/memory.h"
#include "record/perf_open.h"
#include "record/sources/perf_record.h"
#include "record/sources/ring.h"

#define COMM_SIZE 16

uint64_t perf_clock_now_ns(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.exclude_kernel = true,
		.exclude_hv = true,
		.comm = true,
		.sample_id_all = true,
	};
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, 0);
	void *mapping = mmap(NULL, 2 * page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct record_layout layout = record_layout_of(&attr);
	struct perf_sample origin = { 0 };
	char name[COMM_SIZE];
	struct ring ring;

	if (mapping == MAP_FAILED)
		return 0;
	ring_init(&ring, mapping, page_size);
	prctl(PR_GET_NAME, name);
	prctl(PR_SET_NAME, name);
	ring_load_head(&ring);

	const struct perf_event_header *record = ring_peek(&ring);

	if (record)
		record_parse_origin(&layout, record, &origin);
	ring_deinit(&ring);
	munmap(mapping, 2 * page_size);
	return origin.time_ns;
}
