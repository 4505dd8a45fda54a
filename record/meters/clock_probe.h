/*
 * Measures the clock by timing a chain of dependent additions, each of which takes one cycle. That
 * takes a CPU for about 20 µs.
 */
#pragma once

#include <stdint.h>

#include "common/error.h"

/* Fails where the result would not be the clock. */
bool clock_probe_works(struct error *error);

/* Binds the calling thread to the CPU; false if it may not run there. */
bool clock_probe_move_to(uint32_t cpu);

/* Of the CPU that the calling thread is on. */
uint32_t clock_probe_mhz(void);
