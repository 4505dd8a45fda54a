/* Call trees as text. The rows are depth first, one tree after another. */
#pragma once

#include "report/outputs/output.h"

enum tree_column {
	TREE_TID,
	TREE_COMM,
	TREE_DEPTH,
	TREE_TOTAL,
	TREE_SELF,
	TREE_FUNCTION,
	TREE_MODULE,
	TREE_PC,
	TREE_OFFSET,
	TREE_BUILD_ID,
	/* For the layouts. */
	TREE_HEADING, /* in a tree's first row */
	TREE_WHOLE,   /* the tree's weight */
	TREE_PATH,
	TREE_COLUMNS,
};

void tree_layout(struct output *output, const struct grid *grid);

/* As OpenHarmony's lperf prints its trees. */
void tree_layout_lperf(struct output *output, const struct grid *grid);
