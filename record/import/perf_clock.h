/* The clock with which the kernel stamps records unless it is asked for another. */
#pragma once

#include <stdint.h>

/* 0 if perf events are not permitted. No system call reads it, so this provokes a record. */
uint64_t perf_clock_now_ns(void);
