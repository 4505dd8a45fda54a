#pragma once

#include "record/meters/meter.h"

/* --iostat. */
extern const struct meter_type iostat_meter;
