#include "report/call_tree.h"

static uint32_t node_for(struct call_tree *tree, const struct stack_table *stacks, uint32_t stack)
{
	u32_vector *path = &tree->scratch;
	uint32_t *known = tree->node_of_stack.items;

	for (path->count = 0; stack != STACK_EMPTY && !known[stack];
	     stack = stacks->all.items[stack].parent)
		vector_push(path, stack);

	uint32_t node = known[stack];

	while (path->count) {
		uint32_t parent = node;

		stack = path->items[--path->count];
		node = known[stack] = (uint32_t)tree->nodes.count;
		vector_push(&tree->stack_of_node, stack);
		vector_push(&tree->nodes,
			    { .function = stacks->all.items[stack].function,
			      .parent = parent,
			      .next_sibling = tree->nodes.items[parent].first_child });
		tree->nodes.items[parent].first_child = node;
	}
	return node;
}

void call_tree_build(struct call_tree *tree, const struct stack_table *stacks,
		     const struct tally_group *group)
{
	vector_extend(&tree->node_of_stack, stacks->all.count);
	tree->nodes.count = 0;
	vector_extend(&tree->nodes, 1);
	for (size_t i = 0; i < group->count; i++) {
		uint32_t node = node_for(tree, stacks, group->entries[i].key);

		tree->nodes.items[node].self += group->entries[i].weight;
	}
	for (size_t i = tree->nodes.count; i--;) {
		struct call_node *node = &tree->nodes.items[i];

		node->total += node->self;
		if (i)
			tree->nodes.items[node->parent].total += node->total;
	}
	/* Clearing only what was used keeps many small groups cheap. */
	while (tree->stack_of_node.count)
		tree->node_of_stack.items[tree->stack_of_node.items[--tree->stack_of_node.count]] =
			0;
}

/* A stack that is being turned round. */
struct inversion {
	uint32_t rest;
	uint32_t entry;
};

/* Goes up all stacks a level at a time, so that a light branch is known before it is followed. */
static void invert(struct stack_table *inverted, const struct stack_table *stacks,
		   struct tally_entry *entries, size_t count, uint64_t least_total)
{
	AUTO_VECTOR VECTOR(struct inversion) open = { 0 };
	AUTO_VECTOR u64_vector totals = { 0 };

	for (uint32_t i = 0; i < count; i++) {
		if (entries[i].key != STACK_EMPTY)
			vector_push(&open, { entries[i].key, i });
		entries[i].key = STACK_EMPTY;
	}
	while (open.count) {
		size_t kept = 0;

		vector_extend(&totals, inverted->all.count + open.count);
		vector_for_each (one, &open) {
			struct tally_entry *entry = &entries[one->entry];
			const struct stack *top = &stacks->all.items[one->rest];

			entry->key = stack_table_child(inverted, entry->key, top->function);
			totals.items[entry->key] += entry->weight;
			one->rest = top->parent;
		}
		vector_for_each (one, &open) {
			if (one->rest != STACK_EMPTY &&
			    totals.items[entries[one->entry].key] >= least_total)
				open.items[kept++] = *one;
		}
		open.count = kept;
	}
}

void call_tree_build_inverted(struct call_tree *tree, const struct stack_table *stacks,
			      const struct tally_group *group, uint64_t least_total)
{
	CLEANUP(stack_table_deinit) struct stack_table inverted;
	AUTO_FREE struct tally_entry *entries = memory_zeroed(group->count, sizeof(*entries));

	stack_table_init(&inverted);
	memcpy(entries, group->entries, group->count * sizeof(*entries));
	invert(&inverted, stacks, entries, group->count, least_total);
	call_tree_build(tree, &inverted,
			&(struct tally_group){ .entries = entries, .count = group->count });
	/* Time is spent in the leaves, which are now on top. */
	vector_for_each (node, &tree->nodes)
		node->self = node->parent || node == tree->nodes.items ? 0 : node->total;
}

static int compare_functions(const struct model *model, uint32_t a, uint32_t b)
{
	const struct function *functions = model->functions.items;
	int order = strcmp(functions[a].name, functions[b].name);

	if (!order)
		order = strcmp(model_module_of(model, a)->path, model_module_of(model, b)->path);
	return order ? order : COMPARE(functions[a].address, functions[b].address);
}

struct sibling_order {
	const struct call_node *nodes;
	const struct model *model;
};

static int compare_siblings(const void *left, const void *right, void *context)
{
	const struct sibling_order *order = context;
	const struct call_node *a = &order->nodes[*(const uint32_t *)left];
	const struct call_node *b = &order->nodes[*(const uint32_t *)right];

	return a->total != b->total ? COMPARE(b->total, a->total)
				    : compare_functions(order->model, a->function, b->function);
}

void call_tree_sort(struct call_tree *tree, const struct model *model)
{
	struct sibling_order order = { tree->nodes.items, model };
	u32_vector *children = &tree->scratch;

	vector_for_each (node, &tree->nodes) {
		children->count = 0;
		for (uint32_t child = node->first_child; child;
		     child = tree->nodes.items[child].next_sibling)
			vector_push(children, child);
		if (children->count < 2)
			continue;
		qsort_r(children->items, children->count, sizeof(uint32_t), compare_siblings,
			&order);
		node->first_child = 0;
		for (size_t i = children->count; i--;) {
			tree->nodes.items[children->items[i]].next_sibling = node->first_child;
			node->first_child = children->items[i];
		}
	}
}

void call_tree_deinit(struct call_tree *tree)
{
	vector_deinit(&tree->nodes);
	vector_deinit(&tree->node_of_stack);
	vector_deinit(&tree->stack_of_node);
	vector_deinit(&tree->scratch);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool descends, int *depth)
{
	const struct call_node *nodes = tree->nodes.items;

	if (descends && nodes[node].first_child) {
		++*depth;
		return nodes[node].first_child;
	}
	for (; node && !nodes[node].next_sibling; node = nodes[node].parent)
		--*depth;
	return nodes[node].next_sibling;
}

static int compare_weights(const void *left, const void *right, void *model)
{
	const struct function_weight *a = left;
	const struct function_weight *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	return a->total != b->total ? COMPARE(b->total, a->total)
				    : compare_functions(model, a->function, b->function);
}

void call_tree_weigh_functions(const struct call_tree *tree, const struct model *model,
			       struct function_weights *weights)
{
	AUTO_VECTOR u32_vector open = { 0 };
	int depth = -1;

	vector_extend(&weights->index_of_function, model->functions.count);
	vector_extend(&weights->open_counts, model->functions.count);
	weights->all.count = 0;
	for (uint32_t id = 0; (id = call_tree_next(tree, id, true, &depth));) {
		const struct call_node *node = &tree->nodes.items[id];
		uint32_t *index = &weights->index_of_function.items[node->function];

		while (open.count && open.count > (size_t)depth)
			weights->open_counts.items[open.items[--open.count]]--;
		if (!*index) {
			vector_push(&weights->all, { .function = node->function });
			*index = (uint32_t)weights->all.count;
		}
		weights->all.items[*index - 1].self += node->self;
		if (!weights->open_counts.items[node->function]++)
			weights->all.items[*index - 1].total += node->total;
		vector_push(&open, node->function);
	}
	vector_for_each (weight, &weights->all)
		weights->index_of_function.items[weight->function] =
			weights->open_counts.items[weight->function] = 0;
	if (weights->all.count)
		qsort_r(weights->all.items, weights->all.count, sizeof(*weights->all.items),
			compare_weights, (void *)model);
}

void function_weights_deinit(struct function_weights *weights)
{
	vector_deinit(&weights->all);
	vector_deinit(&weights->index_of_function);
	vector_deinit(&weights->open_counts);
}
