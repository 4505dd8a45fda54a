/* The state of an unwind: what is known of one frame's registers, and the copied stack. */
#pragma once

#include "record/stacks/arch.h"

struct registers {
	uint64_t pc;
	uint64_t known; /* a bit for each column */
	uint64_t value[ARCH_MAX_REGISTERS];
};

struct stack_copy {
	uint64_t address; /* the stack pointer when the sample was taken */
	const uint8_t *bytes;
	uint64_t size;
	uint8_t word_size;
};

/* How one step from a frame to its caller went. */
enum step_result {
	STEP_DONE,
	STEP_OUTSIDE_COPY,
	STEP_UNKNOWN_REGISTER,
	STEP_UNSUPPORTED,
};

static inline bool registers_have(const struct registers *registers, uint64_t column)
{
	return column < ARCH_MAX_REGISTERS && (registers->known >> column & 1);
}

static inline void registers_set(struct registers *registers, unsigned int column, uint64_t value)
{
	registers->value[column] = value;
	registers->known |= UINT64_C(1) << column;
}

static inline bool stack_copy_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - stack->address;

	if (offset >= stack->size || stack->size - offset < stack->word_size)
		return false;

	struct cursor bytes = cursor_over(stack->bytes + offset, stack->word_size);

	*word = stack->word_size == sizeof(uint64_t) ? cursor_u64(&bytes) : cursor_u32(&bytes);
	return true;
}

/*
 * Compilers don't mark where an epilogue pops a register, so the table goes on naming its slot.
 * A slot just below the stack pointer has been popped: the register itself has the value.
 */
static inline bool stack_copy_has_popped(const struct stack_copy *stack, uint64_t address)
{
	const uint64_t most_popped = 256;

	return stack->address - address - 1 < most_popped;
}
