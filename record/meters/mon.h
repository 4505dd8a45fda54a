#pragma once

#include "record/meters/meter.h"

/* --mon and --mon-pid. */
extern const struct meter_type mon_meter;
