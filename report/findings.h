/* What a careful engineer would point out about a trace. */
#pragma once

#include "report/report.h"
#include "report/tally.h"

/* Appends a sentence or two for each finding. `stacks` is a sorted tally of the samples' stacks. */
void findings_collect(struct report *report, const struct tally *stacks, string_vector *findings);
