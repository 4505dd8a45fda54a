#pragma once

#include "common/error.h"
#include "common/vector.h"

#define BUSIEST_DEFAULT_COUNT 10

/*
 * Watches for 1.2 s, then appends the `count` processes that used the most CPU time, busiest first.
 * Idle ones, `rec` itself, and those that this user may not trace are left out.
 */
bool busiest_find(size_t count, u32_vector *pids, struct error *error);
