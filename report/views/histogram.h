#pragma once

#include "report/report.h"

/* Where the clock speeds come from, such as "measured by a timed probe". */
const char *histogram_clock_origin(struct report *report);
