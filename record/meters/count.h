#pragma once

#include "record/meters/meter.h"

/* --count, -M, --for-each-cgroup and --list-events. */
extern const struct meter_type count_meter;
