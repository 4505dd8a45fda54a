/* All the events that this machine names. */
#pragma once

#include "common/error.h"

/* Fails, with a usage error that offers the nearest names. */
bool catalog_reject(const char *sysfs, const char *name, struct error *error);

/* For --list-events: prints the events and metrics whose names hold `part`. */
bool catalog_print(const char *sysfs, const char *part, struct error *error);
