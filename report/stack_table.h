/* Distinct stacks as a tree: a stack is its caller's stack and one more function. */
#pragma once

#include "common/map.h"
#include "common/vector.h"

/* The stack without frames. A stack's id is always above its parent's. */
#define STACK_EMPTY 0

struct stack {
	uint32_t parent;
	uint32_t function;
	uint32_t first_child;    /* most stacks have one, which then needs no hashing */
	uint32_t first_function; /* that child's, to save a cache miss */
};

struct stack_table {
	VECTOR(struct stack) all;
	struct map later_children;
};

void stack_table_init(struct stack_table *table);
void stack_table_deinit(struct stack_table *table);

uint32_t stack_table_child(struct stack_table *table, uint32_t parent, uint32_t function);

/* Replaces `functions` by the stack's, leaf first. */
void stack_table_expand(const struct stack_table *table, uint32_t stack, u32_vector *functions);
