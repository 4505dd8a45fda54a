#pragma once

#include "report/report.h"

/* When the first recording started, on the device's clock, as ISO 8601; "unknown" if it doesn't
 * say. */
const char *info_start_time(struct report *report);

/* The names of the sampled events, with commas between. */
const char *info_events(struct report *report);
