#pragma once

#include "common/error.h"
#include "common/vector.h"

#define SYSFS_DEFAULT "/sys"

/* One of sysfs's lists of CPUs: "online", "present" or "possible". */
bool cpus_read(const char *sysfs, const char *list, u32_vector *cpus, struct error *error);
