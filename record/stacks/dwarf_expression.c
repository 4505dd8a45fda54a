#include "record/stacks/dwarf_expression.h"

#include <dwarf.h>

#define MAX_OPERANDS 16

struct machine {
	uint64_t operands[MAX_OPERANDS];
	size_t count;
	enum step_result result;
	bool is_value;
};

static void fail(struct machine *machine, enum step_result why)
{
	if (machine->result == STEP_DONE)
		machine->result = why;
}

static void push(struct machine *machine, uint64_t value)
{
	if (machine->count < MAX_OPERANDS)
		machine->operands[machine->count++] = value;
	else
		fail(machine, STEP_UNSUPPORTED);
}

static uint64_t peek(struct machine *machine, uint64_t depth)
{
	if (depth < machine->count)
		return machine->operands[machine->count - 1 - depth];
	fail(machine, STEP_UNSUPPORTED);
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->count -= machine->count > 0;
	return value;
}

static void push_register(struct machine *machine, const struct registers *registers,
			  uint64_t column, uint64_t offset)
{
	if (registers_have(registers, column))
		push(machine, registers->value[column] + offset);
	else
		fail(machine, STEP_UNKNOWN_REGISTER);
}

static void run_binary(struct machine *machine, uint8_t atom)
{
	uint64_t right = pop(machine);
	uint64_t left = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return push(machine, left + right);
	case DW_OP_minus:
		return push(machine, left - right);
	case DW_OP_mul:
		return push(machine, left * right);
	case DW_OP_and:
		return push(machine, left & right);
	case DW_OP_or:
		return push(machine, left | right);
	case DW_OP_xor:
		return push(machine, left ^ right);
	case DW_OP_shl:
		return push(machine, right < 64 ? left << right : 0);
	case DW_OP_shr:
		return push(machine, right < 64 ? left >> right : 0);
	case DW_OP_eq:
		return push(machine, left == right);
	case DW_OP_ne:
		return push(machine, left != right);
	case DW_OP_ge:
		return push(machine, (int64_t)left >= (int64_t)right);
	case DW_OP_gt:
		return push(machine, (int64_t)left > (int64_t)right);
	case DW_OP_le:
		return push(machine, (int64_t)left <= (int64_t)right);
	case DW_OP_lt:
		return push(machine, (int64_t)left < (int64_t)right);
	case DW_OP_swap:
		push(machine, right);
		return push(machine, left);
	default:
		return fail(machine, STEP_UNSUPPORTED);
	}
}

static void run(struct machine *machine, const Dwarf_Op *op,
		const struct expression_context *context)
{
	uint64_t word = 0;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(machine, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(machine, context->registers, op->atom - DW_OP_breg0,
				     op->number);
	case DW_OP_bregx:
		return push_register(machine, context->registers, op->number, op->number2);
	case DW_OP_regx:
		machine->is_value = true;
		return push_register(machine, context->registers, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(machine, context->cfa);
	case DW_OP_plus_uconst:
		return push(machine, pop(machine) + op->number);
	case DW_OP_deref:
		if (!stack_copy_read(context->stack, pop(machine), &word))
			fail(machine, STEP_OUTSIDE_COPY);
		return push(machine, word);
	case DW_OP_dup:
		return push(machine, peek(machine, 0));
	case DW_OP_over:
		return push(machine, peek(machine, 1));
	case DW_OP_pick:
		return push(machine, peek(machine, op->number));
	case DW_OP_neg:
		return push(machine, 0 - pop(machine));
	case DW_OP_not:
		return push(machine, ~pop(machine));
	case DW_OP_drop:
		pop(machine);
		return;
	case DW_OP_stack_value:
		machine->is_value = true;
		return;
	case DW_OP_nop:
		return;
	default:
		return run_binary(machine, op->atom);
	}
}

enum step_result dwarf_expression_evaluate(const Dwarf_Op *ops, size_t count,
					   const struct expression_context *context,
					   uint64_t *result, bool *is_value)
{
	struct machine machine = { .result = STEP_DONE };

	for (size_t i = 0; i < count && machine.result == STEP_DONE; i++)
		run(&machine, &ops[i], context);
	*result = pop(&machine);
	*is_value = machine.is_value;
	return machine.result;
}
