#include "report/stack_table.h"

void stack_table_init(struct stack_table *table)
{
	*table = (struct stack_table){ 0 };
	vector_extend(&table->all, STACK_EMPTY + 1);
}

void stack_table_deinit(struct stack_table *table)
{
	vector_deinit(&table->all);
	map_deinit(&table->later_children);
}

uint32_t stack_table_child(struct stack_table *table, uint32_t parent, uint32_t function)
{
	uint32_t first = table->all.items[parent].first_child;
	uint32_t next = (uint32_t)table->all.count;

	if (first && table->all.items[parent].first_function == function)
		return first;
	if (first) {
		uint64_t *slot =
			map_slot(&table->later_children, map_key_of_pair(parent, function));

		if (*slot)
			return (uint32_t)*slot;
		*slot = next;
	} else {
		table->all.items[parent].first_child = next;
		table->all.items[parent].first_function = function;
	}
	vector_push(&table->all, { .parent = parent, .function = function });
	return next;
}

void stack_table_expand(const struct stack_table *table, uint32_t stack, u32_vector *functions)
{
	functions->count = 0;
	for (; stack != STACK_EMPTY; stack = table->all.items[stack].parent)
		vector_push(functions, table->all.items[stack].function);
}
