#pragma once

#include "report/diff/comparison.h"

/* Replaces the query's view by the one that compares the same thing. */
bool diff_choose_view(struct query *query, struct error *error);

/* The table of `--diff`, with at most `limit` rows. */
void diff_put_functions(struct report *report, const struct comparison *comparison, uint64_t limit);
