#pragma once

#include "common/error.h"
#include "common/vector.h"

#define SYSFS_DEFAULT "/sys"

/* One of sysfs's lists of CPUs: "online", "present" or "possible". */
bool cpus_read(const char *sysfs, const char *list, u32_vector *cpus, struct error *error);

/*
 * A CPU's perf events die silently when it goes offline, however briefly. This gives a descriptor
 * that dies with them, or -1 while the CPU is offline. Open it before the events.
 */
int cpus_watch(uint32_t cpu);
bool cpus_has_stayed_online(int watch_fd);
