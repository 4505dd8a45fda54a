/* Findings about single threads: why one got less done than it could have. */
#pragma once

#include "report/evidence.h"

/* Each names the worst case, and counts the others. */
void find_slow_clock(struct evidence *evidence, const struct model *model, uint64_t period_ns,
		     string_vector *findings);
void find_starved_thread(const struct report *report, string_vector *findings);
