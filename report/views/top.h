#pragma once

#include "report/report.h"
#include "report/tally.h"

/* The table of `--top` from a sorted tally of stacks, with at most `limit` rows a group. Returns
 * how many were left out. */
size_t top_put(const struct tally *stacks, struct report *report, uint64_t limit);
