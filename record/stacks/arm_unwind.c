#include "record/stacks/arm_unwind.h"

#include "record/stacks/arm_code.h"
#include "record/stacks/arm_exidx.h"
#include "record/stacks/arm_frame.h"
#include "record/stacks/location.h"
#include "record/stacks/saved_registers.h"

#define WORD UINT64_C(4)
#define GO_ON STACK_END_KNOWN

/* A file has code of one architecture, so its cache holds only rules of our kind. */
static union arm_rule rule_at(struct unwind_table *table, uint64_t offset, bool is_return)
{
	uint64_t key = offset << 1 | is_return;
	union arm_rule rule = { .kind = RULE_NO_INFO };
	uint64_t address;

	if (!table->file || table->file->header.e_machine != EM_ARM)
		return rule;
	if (map_get(&table->rules, key))
		return (union arm_rule){ .bits = map_get(&table->rules, key) };
	if (elf_file_address_of(table->file, offset - 2ULL * is_return, &address) &&
	    elf_file_is_unchanged(table->file))
		rule = arm_frame_rule(table->file, (uint32_t)address + 2 * is_return, is_return);
	*map_slot(&table->rules, key) = rule.bits;
	return rule;
}

static void restore(struct registers *registers, unsigned int reg, const struct stack_copy *stack,
		    uint64_t slot)
{
	uint64_t value;

	if (!slot)
		return;
	registers->known &= ~(UINT64_C(1) << reg);
	if (slot != ARM_SLOT_LOST &&
	    stack_copy_read(stack, registers->value[ARM_SP] - slot * WORD, &value))
		registers_set(registers, reg, value);
}

static unsigned int step_to_caller(struct registers *registers, const struct stack_copy *stack,
				   union arm_rule rule)
{
	uint64_t sp = registers->value[rule.base] + (uint64_t)(int64_t)rule.offset;

	if (!registers_have(registers, rule.base))
		return STACK_END_NO_UNWIND_INFO;
	if (sp - rule.return_slot * WORD < registers->value[ARM_SP])
		return STACK_END_BAD_FRAME;
	registers->value[ARM_SP] = sp;
	restore(registers, ARM_LR, stack, rule.return_slot);
	restore(registers, ARM_THUMB_FP, stack, rule.thumb_fp_slot);
	restore(registers, ARM_FP, stack, rule.fp_slot);
	registers->pc = registers->value[ARM_LR];
	return registers_have(registers, ARM_LR) ? GO_ON : STACK_END_TRUNCATED;
}

static unsigned int step(const struct unwind_request *request, struct registers *registers,
			 union arm_rule rule)
{
	switch (rule.kind) {
	case RULE_GENERAL:
		return step_to_caller(registers, &request->stack, rule);
	case RULE_SIGNAL:
		return registers_restore_all(registers, request->arch, &request->stack,
					     (uint64_t)rule.offset)
			       ? GO_ON
			       : STACK_END_TRUNCATED;
	case RULE_ROOT:
		return STACK_END_ROOT;
	default:
		return STACK_END_NO_UNWIND_INFO;
	}
}

enum stack_end arm_unwind_stack(const struct unwind_request *request, u64_vector *locations)
{
	struct registers registers = request->registers;
	bool is_return = false;

	if (!ARM_HAS_EXIDX)
		return STACK_END_UNSUPPORTED_ABI;
	for (size_t depth = 0; depth < UNWIND_MAX_DEPTH; depth++) {
		uint64_t pc = registers.pc & request->arch->code_address_mask;
		const struct mapping *mapping =
			address_space_use(request->space, request->modules, pc - is_return);

		if (!mapping)
			return STACK_END_UNMAPPED;

		union arm_rule rule =
			rule_at(&mapping->module->table,
				(is_return ? registers.pc : pc) - mapping->bias, is_return);

		if (rule.kind == RULE_NOT_A_RETURN)
			return STACK_END_BAD_FRAME;
		vector_push(locations, location_of(mapping->module->slot, pc - mapping->bias,
						   is_return && rule.kind != RULE_SIGNAL));

		unsigned int outcome = step(request, &registers, rule);

		if (outcome != GO_ON)
			return outcome;
		is_return = rule.kind != RULE_SIGNAL;
	}
	return STACK_END_TRUNCATED;
}
