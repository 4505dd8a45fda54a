/* The DWARF expressions that unwind tables use. libdw parses them but does not evaluate them. */
#pragma once

#include <elfutils/libdw.h>

#include "record/stacks/registers.h"

struct expression_context {
	const struct registers *registers;
	const struct stack_copy *stack;
	uint64_t cfa;
};

/* `*is_value` says that the result is the value itself, and not the address where it is. */
enum step_result dwarf_expression_evaluate(const Dwarf_Op *ops, size_t count,
					   const struct expression_context *context,
					   uint64_t *result, bool *is_value);
