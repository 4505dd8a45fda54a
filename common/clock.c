#include "common/clock.h"

#include "common/file.h"

#define OFFSET_LABEL "monotonic"

/* Set once, before any other thread starts. */
static uint64_t namespace_offset_ns;

void clock_init(void)
{
	AUTO_FREE char *offsets = file_read_text("/proc/self/timens_offsets");
	char *field = offsets ? strstr(offsets, OFFSET_LABEL) : NULL;

	if (!field)
		return;
	namespace_offset_ns =
		(uint64_t)strtoll(field + strlen(OFFSET_LABEL), &field, 10) * NS_PER_S;
	namespace_offset_ns += strtoull(field, NULL, 10);
}

uint64_t clock_now_ns(void)
{
	return clock_read_ns(CLOCK_MONOTONIC) - namespace_offset_ns;
}

struct timespec clock_deadline_of(uint64_t time_ns)
{
	return clock_timespec_of(time_ns + namespace_offset_ns);
}
