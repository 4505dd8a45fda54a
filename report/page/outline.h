/*
 * The stacks that go into the page. A page must stay small whatever the trace, so the callers of
 * rare stacks can be folded into one frame. Such a stack keeps its leaf, and self times stay exact.
 */
#pragma once

#include "report/model.h"
#include "report/outputs/output.h"

/* Zeroed is ready, and can be made again. */
struct outline {
	struct stack_table stacks;
	u32_vector of_stack; /* from the model's stack to the outline's */
	double folded_share; /* of all weight, that which lost callers */
};

/* `shares` has each of the model's stacks' own share. Branches below `least_share` are folded. */
void outline_make(struct outline *outline, struct model *model, const double *shares,
		  double least_share);

/* The stacks and the functions in them, as members of a JSON object. */
void outline_put(const struct outline *outline, const struct model *model, struct output *output);
void outline_deinit(struct outline *outline);
