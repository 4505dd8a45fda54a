#pragma once

#include "record/stacks/registers.h"

/*
 * Takes the registers that the kernel saved for a signal, `offset` above the stack pointer. On both
 * kinds of Arm they are in perf's order. False if they are outside the copy.
 */
static inline bool registers_restore_all(struct registers *registers, const struct arch *arch,
					 const struct stack_copy *stack, uint64_t offset)
{
	uint64_t address = registers->value[arch->sp_column] + offset;

	for (unsigned int bit = 0; bit < arch->pc_perf_bit; bit++, address += arch->word_size) {
		uint64_t value;

		if (!stack_copy_read(stack, address, &value))
			return false;
		registers_set(registers, (unsigned int)arch->column_of_perf_bit[bit], value);
	}
	return stack_copy_read(stack, address, &registers->pc);
}
