#include "record/stacks/dwarf_frame.h"

#include <dwarf.h>

#include "record/stacks/dwarf_expression.h"

enum place {
	PLACE_UNDEFINED,
	PLACE_UNCHANGED,
	PLACE_COMPUTED
};

/* Where the caller's value of a register is. */
struct register_rule {
	enum place place;
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Op storage[3];
};

static void read_register_rule(Dwarf_Frame *frame, int column, struct register_rule *rule)
{
	if (dwarf_frame_register(frame, column, rule->storage, &rule->ops, &rule->count))
		rule->place = PLACE_UNDEFINED;
	else if (rule->count)
		rule->place = PLACE_COMPUTED;
	else
		rule->place = rule->ops ? PLACE_UNDEFINED : PLACE_UNCHANGED;
}

static bool fits(int64_t value, unsigned int bits)
{
	return value >= -(INT64_C(1) << (bits - 1)) && value < INT64_C(1) << (bits - 1);
}

/* False unless the register is unchanged (slot 0), or is saved at a small offset from the CFA. */
static bool to_slot(const struct register_rule *rule, int64_t *slot)
{
	*slot = 0;
	if (rule->place != PLACE_COMPUTED)
		return true;
	if (rule->count != 2 || rule->ops[0].atom != DW_OP_call_frame_cfa ||
	    rule->ops[1].atom != DW_OP_plus_uconst)
		return false;
	*slot = (int64_t)rule->ops[1].number;
	return *slot && fits(*slot, RULE_SLOT_BITS);
}

/* Only the functions that hand an exception to its handler save the first two registers. */
static bool saves_exception_registers(Dwarf_Frame *frame)
{
	struct register_rule rule;

	for (int column = 0; column < 2; column++) {
		read_register_rule(frame, column, &rule);
		if (rule.place != PLACE_COMPUTED)
			return false;
	}
	return true;
}

union frame_rule dwarf_frame_to_rule(Dwarf_Frame *frame, const struct arch *arch)
{
	struct register_rule return_rule;
	struct register_rule fp_rule;
	struct register_rule sp_rule;
	int64_t return_slot;
	int64_t fp_slot;
	Dwarf_Op *cfa;
	size_t count;
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	if (return_column < 0 || dwarf_frame_cfa(frame, &cfa, &count))
		return frame_rule_of(RULE_NO_INFO);
	if (is_signal)
		return frame_rule_of(RULE_SIGNAL);
	read_register_rule(frame, return_column, &return_rule);
	read_register_rule(frame, arch->fp_column, &fp_rule);
	read_register_rule(frame, arch->sp_column, &sp_rule);
	if (return_rule.place == PLACE_UNDEFINED)
		return frame_rule_of(RULE_ROOT);

	bool sp_is_cfa = sp_rule.place != PLACE_COMPUTED ||
			 (sp_rule.count == 2 && sp_rule.ops[0].atom == DW_OP_call_frame_cfa &&
			  sp_rule.ops[1].atom == DW_OP_stack_value);

	if (count != 1 || cfa->atom != DW_OP_bregx ||
	    (cfa->number != arch->sp_column && cfa->number != arch->fp_column) ||
	    !fits((int64_t)cfa->number2, RULE_CFA_BITS) || !sp_is_cfa ||
	    return_column != arch->return_column || !to_slot(&return_rule, &return_slot) ||
	    !to_slot(&fp_rule, &fp_slot) || (!return_slot && !arch->has_link_register))
		return frame_rule_of(RULE_GENERAL);

	union frame_rule rule =
		frame_rule_of(cfa->number == arch->sp_column ? RULE_FROM_SP : RULE_FROM_FP);

	rule.cfa_offset = (int64_t)cfa->number2;
	rule.return_slot = return_slot;
	rule.fp_slot = fp_slot;
	/* glibc's lazy binder on arm64 leaves out of its frame the pair that the PLT has pushed. */
	if (arch->has_link_register && return_slot == arch->word_size && !fp_slot) {
		rule.cfa_offset += 2 * return_slot;
		rule.return_slot = -return_slot;
	}
	rule.raises_exception = saves_exception_registers(frame);
	return rule;
}

static enum step_result recover(Dwarf_Frame *frame, int column, const struct arch *arch,
				const struct expression_context *context, uint64_t *value)
{
	struct register_rule rule;
	bool is_value = false;

	read_register_rule(frame, column, &rule);
	/* libdw can't tell "undefined" from "not mentioned", and its x86-64 defaults omit rbx. */
	if (rule.place == PLACE_UNDEFINED && !(arch->preserved_columns >> column & 1))
		return STEP_UNSUPPORTED;
	if (rule.place == PLACE_COMPUTED) {
		enum step_result result =
			dwarf_expression_evaluate(rule.ops, rule.count, context, value, &is_value);

		if (result != STEP_DONE || is_value ||
		    stack_copy_read(context->stack, *value, value))
			return result;
		if (column == arch->return_column || !stack_copy_has_popped(context->stack, *value))
			return STEP_OUTSIDE_COPY;
	}
	*value = context->registers->value[column];
	return registers_have(context->registers, (uint64_t)column) ? STEP_DONE
								    : STEP_UNKNOWN_REGISTER;
}

enum step_result dwarf_frame_step(Dwarf_Frame *frame, const struct arch *arch,
				  const struct stack_copy *stack, struct registers *registers)
{
	struct expression_context context = { .registers = registers, .stack = stack };
	struct registers caller = { 0 };
	int return_column = dwarf_frame_info(frame, NULL, NULL, NULL);
	Dwarf_Op *ops;
	size_t count;
	bool is_value;

	if (return_column < 0 || return_column >= arch->column_count ||
	    dwarf_frame_cfa(frame, &ops, &count))
		return STEP_UNSUPPORTED;

	enum step_result result =
		dwarf_expression_evaluate(ops, count, &context, &context.cfa, &is_value);

	if (result == STEP_DONE)
		result = recover(frame, return_column, arch, &context, &caller.pc);
	if (result != STEP_DONE)
		return result;
	for (int column = 0; column < arch->column_count; column++) {
		uint64_t value;

		if (recover(frame, column, arch, &context, &value) == STEP_DONE)
			registers_set(&caller, (unsigned int)column, value);
	}

	struct register_rule sp_rule;

	read_register_rule(frame, arch->sp_column, &sp_rule);
	if (sp_rule.place != PLACE_COMPUTED)
		registers_set(&caller, arch->sp_column, context.cfa);
	*registers = caller;
	return registers_have(registers, arch->sp_column) ? STEP_DONE : STEP_UNKNOWN_REGISTER;
}
