/* Two traces' stacks side by side, in one unit. */
#pragma once

#include "report/diff/baseline.h"
#include "report/diff/matching.h"
#include "report/diff/noise.h"
#include "report/tally.h"

/* What a view collects of each trace. Zeroed is empty. */
struct compared_side {
	struct tally stacks;           /* by the query's grouping */
	VECTOR(struct amount) amounts; /* by stack, in the trace's own weights */
	struct amount sampled;         /* all but the waits */
};

/* For `add_samples` and `deinit` of a view whose state is a side. */
void compared_side_add(void *state, struct report *report, const struct sample *samples,
		       size_t count);
void compared_side_deinit(void *state);

/* Of a stack or a function. */
struct change {
	struct amount sides[SIDES];
	uint32_t id;
	bool is_significant;
};

typedef VECTOR(struct change) change_vector;

/* Zeroed is ready. Amounts are in the weights of the new trace. */
struct comparison {
	struct report baseline;
	struct compared_side base;
	struct matching matching;
	double base_scale; /* from the base's weights to the new trace's */
	double coarseness; /* how many of the base's samples one of the new trace's stands for */
	struct change total;
	change_vector stacks; /* the own weight of each joint stack, by id */
};

/* Reads the base. It fails if the two can't be compared. */
bool comparison_make(struct comparison *comparison, struct report *report,
		     const struct compared_side *new, struct error *error);
void comparison_deinit(struct comparison *comparison);

/* Replaces `changes` by those of the stacks or functions that have weight, largest first. */
void comparison_list(const struct comparison *comparison, bool by_function, change_vector *changes);

/* A few sentences on the whole, and on what makes it doubtful. */
char *comparison_verdict(const struct comparison *comparison, const struct report *report);

static inline double change_delta(const struct change *change)
{
	return change->sides[SIDE_NEW].value - change->sides[SIDE_BASE].value;
}
