#pragma once

#include "report/report.h"

/* Where the clock speeds come from, such as "measured clock, from probe". */
const char *histogram_clock_origin(struct report *report);
