#include "record/stacks/arm_prologue.h"

#define LONGEST_FUNCTION (32 << 10)
#define CONSTANT_REACH 4100
#define STACK_ALIGNMENT 8 /* at a call */
#define ARGUMENT_REGISTERS 0xfU

/* The second half of a Thumb branch or load can look like a push. */
static bool may_start_instruction(struct arm_paths *paths, uint32_t address)
{
	uint32_t before;

	return !(address & 1) || !arm_paths_read(paths, address - 2, &before) ||
	       (uint16_t)before < 0xf000 || (uint16_t)before > 0xf8ff;
}

/* The nearest place before `start` that looks like a load of the word at `address`; or 0. */
static uint32_t find_load(struct arm_paths *paths, uint32_t address, uint32_t start, uint32_t step)
{
	uint32_t word;

	for (uint32_t at = start - step;
	     address - at <= CONSTANT_REACH && arm_paths_read(paths, at, &word); at -= step) {
		if (arm_loads_constant(word, at, address))
			return at;
	}
	return 0;
}

/* Constants lie between instructions, and can look like any, even a load. Code before loads them.
 */
static bool is_constant(struct arm_paths *paths, uint32_t address, uint32_t step)
{
	for (uint32_t load = address; (load = find_load(paths, address, load, step));) {
		if (!find_load(paths, load, load, step))
			return true;
	}
	return false;
}

/* Zeroed unless it moves the stack pointer down. */
static struct arm_instruction push_at(struct arm_paths *paths, uint32_t address)
{
	uint32_t word;

	if (!arm_paths_read(paths, address, &word))
		return (struct arm_instruction){ 0 };

	struct arm_instruction push = arm_decode(word, address);
	bool moves_sp = push.operation == ARM_STORE ||
			(push.operation == ARM_SET && push.to == ARM_SP && push.from == ARM_SP);

	return moves_sp && (int32_t)push.amount < 0 && may_start_instruction(paths, address)
		       ? push
		       : (struct arm_instruction){ 0 };
}

/* Arguments that a function needs in memory go on the stack first, perhaps a few steps earlier. */
static uint32_t include_arguments(struct arm_paths *paths, uint32_t start, uint32_t step)
{
	const uint32_t reach = 16;

	for (uint32_t address = start - step; start - address <= reach; address -= step) {
		struct arm_instruction push = push_at(paths, address);

		if (push.size && !(push.registers & ~ARGUMENT_REGISTERS) &&
		    !is_constant(paths, address, step))
			return address;
	}
	return start;
}

static uint32_t find_prologue(struct arm_paths *paths, uint32_t goal)
{
	uint32_t step = goal & 1 ? 2 : 4;

	for (uint32_t back = step; back < LONGEST_FUNCTION && back < goal; back += step) {
		if (push_at(paths, goal - back).registers >> ARM_SP == 1U << (ARM_LR - ARM_SP) &&
		    !is_constant(paths, goal - back, step))
			return include_arguments(paths, goal - back, step);
	}
	return 0;
}

/* A call that only a jump table leads to has the frame that the jump had. */
static bool run_to_goal(struct arm_paths *paths, uint32_t goal, bool is_call,
			struct arm_machine *body)
{
	struct arm_machine machine;
	bool has_jumped = false;

	for (enum arm_stop stop; (stop = arm_paths_next(paths, &machine));) {
		if (machine.address == goal || (stop == ARM_STOP_JUMP && !has_jumped))
			*body = machine;
		if (machine.address == goal)
			return true;
		if (stop == ARM_STOP_CALL)
			vector_push(&paths->pending, machine);
		has_jumped |= stop == ARM_STOP_JUMP;
	}
	return has_jumped && is_call;
}

/* `body` has run from the function's start to where `machine` is. */
static bool undo(const struct arm_machine *body, struct arm_machine *machine)
{
	static const uint32_t bases[] = { ARM_SP, ARM_THUMB_FP, ARM_FP };
	struct arm_machine caller = *machine;
	size_t i = 0;

	while (arm_mark_base(body->registers[bases[i]]) != ARM_SP) {
		if (++i == ARRAY_SIZE(bases))
			return false;
	}

	uint32_t shift = machine->registers[bases[i]] - body->registers[bases[i]];

	for (i = body->store_count; i--;) {
		uint32_t reg = arm_mark_base(body->stores[i].value);

		if (body->stores[i].value == arm_mark_of(reg))
			caller.registers[reg] =
				arm_machine_load(machine, body->stores[i].address + shift);
	}
	caller.registers[ARM_SP] = arm_mark_of(ARM_SP) + shift;
	caller.registers[ARM_PC] = caller.registers[ARM_LR];
	*machine = caller;
	return true;
}

bool arm_prologue_return(const struct elf_file *file, bool is_call, struct arm_machine *machine)
{
	CLEANUP(arm_paths_deinit) struct arm_paths paths = { file, arm_decode };
	struct arm_machine body = arm_machine_at(find_prologue(&paths, machine->address));

	vector_push(&paths.pending, body);
	return body.address && run_to_goal(&paths, machine->address, is_call, &body) &&
	       !(body.registers[ARM_SP] % STACK_ALIGNMENT) && undo(&body, machine);
}
