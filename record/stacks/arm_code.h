/*
 * The instructions of 32-bit Arm and Thumb, as far as they move the stack or the program counter.
 * As in the CPU, the low bit of a code address says that it is Thumb. arm64_frame.c puts
 * arm64 instructions in the same terms.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum arm_register {
	ARM_THUMB_FP = 7, /* also holds the number of a system call */
	ARM_FP = 11,
	ARM_IP,
	ARM_SP,
	ARM_LR,
	ARM_PC,   /* as a source, it stands for any value that we don't follow */
	ARM_ZERO, /* as a source, for a constant */
};

enum arm_operation {
	ARM_OTHER,
	ARM_SET,   /* `to` = `from` + `amount` */
	ARM_LOAD,  /* `registers`, in order, from sp + `offset`; then sp += `amount` */
	ARM_STORE, /* the same */
	ARM_BRANCH,
	ARM_CALL,
	ARM_SYSTEM_CALL,
	ARM_TRAP,
};

struct arm_instruction {
	enum arm_operation operation;
	uint32_t size;
	uint32_t to;
	uint32_t from;
	uint32_t amount;
	uint32_t offset;
	uint32_t registers;
	uint32_t stride;     /* the size of a register */
	uint32_t target;     /* of a branch */
	bool is_conditional; /* said only of a branch */
};

static inline uint32_t arm_bits(uint32_t word, unsigned int lowest, unsigned int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline uint32_t arm_sign_extend(uint32_t value, unsigned int count)
{
	uint32_t sign = 1U << (count - 1);

	return (arm_bits(value, 0, count) ^ sign) - sign;
}

static inline struct arm_instruction arm_set(uint32_t to, uint32_t from, uint32_t amount)
{
	return (struct arm_instruction){ ARM_SET, .to = to, .from = from, .amount = amount };
}

static inline struct arm_instruction arm_branch(uint32_t target, bool is_conditional)
{
	return (struct arm_instruction){ ARM_BRANCH, .target = target,
					 .is_conditional = is_conditional };
}

static inline struct arm_instruction arm_transfer(bool is_load, uint32_t registers, uint32_t amount,
						  bool is_before, bool writes_back)
{
	return (struct arm_instruction){ is_load ? ARM_LOAD : ARM_STORE, .registers = registers,
					 .offset = is_before ? amount : 0,
					 .amount = writes_back ? amount : 0 };
}

/* `word` is the four bytes at `address`. */
struct arm_instruction arm_decode(uint32_t word, uint32_t address);

/* `word` is the four bytes before `address`. */
bool arm_follows_call(uint32_t word, uint32_t address);

/* Whether the instruction at `address` loads a constant that covers `place`. */
bool arm_loads_constant(uint32_t word, uint32_t address, uint32_t place);

/* The constant in an Arm instruction that does arithmetic. */
uint32_t arm_immediate(uint32_t word);
