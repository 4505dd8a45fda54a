/* The functions and stacks of two traces under common ids, matched by name. */
#pragma once

#include "report/model.h"

enum side {
	SIDE_BASE,
	SIDE_NEW,
	SIDES
};

struct matching {
	struct model joint;       /* has only modules, functions and stacks */
	u32_vector stacks[SIDES]; /* from a side's stack to the joint one */
};

void matching_init(struct matching *matching, const struct model *base, const struct model *new);
void matching_deinit(struct matching *matching);
