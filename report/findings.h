/* What a careful engineer would point out about a trace. */
#pragma once

#include "report/evidence.h"

/* Appends a sentence or two for each finding. It sorts the evidence's stacks. */
void findings_collect(struct evidence *evidence, const struct report *report,
		      string_vector *findings);
