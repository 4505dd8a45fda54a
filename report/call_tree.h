/* One group's stacks as a tree with totals. Nothing here recurses: a stack can be very deep. */
#pragma once

#include "report/model.h"
#include "report/tally.h"

struct call_node {
	uint64_t total;
	uint64_t self;
	uint32_t function;
	uint32_t parent;
	uint32_t first_child; /* 0 if there is none: node 0 is the root, which is no frame */
	uint32_t next_sibling;
};

/* Zeroed is ready, and can be built again and again. */
struct call_tree {
	VECTOR(struct call_node) nodes; /* parents first */
	u32_vector node_of_stack;
	u32_vector stack_of_node;
	u32_vector scratch;
};

void call_tree_build(struct call_tree *tree, const struct stack_table *stacks,
		     const struct tally_group *group);

/*
 * The same from the leaves: the first level is where the samples were, and below it their callers.
 * A node that weighs less than `least_total` gets no children.
 */
void call_tree_build_inverted(struct call_tree *tree, const struct stack_table *stacks,
			      const struct tally_group *group, uint64_t least_total);

/* Puts siblings heaviest first, and equal ones by name. */
void call_tree_sort(struct call_tree *tree, const struct model *model);
void call_tree_deinit(struct call_tree *tree);

/*
 * The node after `node`, depth first, or 0 at the end; start from 0 with a depth of -1. Unless
 * `descends`, the node's children are passed over.
 */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descends, int *depth);

struct function_weight {
	uint64_t self;
	uint64_t total; /* a recursive function counts once in each stack */
	uint32_t function;
};

/* Zeroed is ready, and can be filled again and again. */
struct function_weights {
	VECTOR(struct function_weight) all; /* by self, then total, then name */
	u32_vector index_of_function;
	u32_vector open_counts;
};

void call_tree_weigh_functions(const struct call_tree *tree, const struct model *model,
			       struct function_weights *weights);
void function_weights_deinit(struct function_weights *weights);
