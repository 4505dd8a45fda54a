#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)
#define US_PER_MS UINT64_C(1000)
#define US_PER_S UINT64_C(1000000)
#define FOREVER UINT64_MAX

static inline uint64_t clock_ns_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

static inline struct timespec clock_timespec_of(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NS_PER_S),
				  .tv_nsec = (long)(ns % NS_PER_S) };
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return clock_ns_of(now);
}

void clock_init(void);

/* The clock of all that is recorded: the kernel's CLOCK_MONOTONIC, outside any time namespace. */
uint64_t clock_now_ns(void);

/* Such a time, for waiting until it on our own CLOCK_MONOTONIC. */
struct timespec clock_deadline_of(uint64_t time_ns);

static inline uint64_t clock_after(uint64_t time, uint64_t duration)
{
	return duration > FOREVER - time ? FOREVER : time + duration;
}
