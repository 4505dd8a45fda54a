#include "record/stacks/arm_machine.h"

#define MAX_INSTRUCTIONS 8192

/* Outcomes of an instruction that the caller never sees. */
#define GO_ON (ARM_STOP_EXIT + 1)
#define DEAD_END ARM_STOP_NONE_LEFT

enum {
	SYSTEM_EXIT = 1,
	SYSTEM_SIGRETURN = 119,
	SYSTEM_RT_SIGRETURN = 173,
	/* Where r0 is in the frame that each of those two takes. */
	SIGNAL_REGISTERS = 32,
	RT_SIGNAL_REGISTERS = 160,
};

struct arm_machine arm_machine_at(uint32_t address)
{
	struct arm_machine machine = { .address = address };

	for (uint32_t reg = 0; reg <= ARM_PC; reg++)
		machine.registers[reg] = arm_mark_of(reg);
	return machine;
}

uint32_t arm_machine_load(const struct arm_machine *machine, uint32_t address)
{
	if (arm_mark_base(address) == ARM_PC)
		return ARM_UNKNOWN;
	for (uint32_t i = machine->store_count; i--;) {
		if (machine->stores[i].address == address)
			return machine->stores[i].value;
	}
	return address | ARM_MARK_IS_LOADED;
}

int32_t arm_machine_depth(const struct arm_machine *machine, uint32_t reg, uint32_t origin)
{
	uint32_t mark = machine->registers[reg];
	uint32_t depth = machine->registers[ARM_SP] - (mark & ~ARM_MARK_IS_LOADED);

	if (mark == arm_mark_of(origin))
		return 0;
	return arm_mark_is_loaded(mark) && depth && depth <= INT16_MAX ? (int32_t)depth : -1;
}

static bool fill_window(struct arm_paths *paths, uint32_t start, uint32_t address)
{
	memset(paths->window, 0, sizeof(paths->window));
	paths->window_address = start;
	paths->window_size = elf_file_read(paths->file, start, paths->window, ARM_WINDOW_SIZE);
	return address - start < paths->window_size;
}

/* A segment may begin just before the address, or end half a word after it. */
bool arm_paths_read(struct arm_paths *paths, uint32_t address, uint32_t *word)
{
	address &= ~1U;
	if ((uint64_t)(address - paths->window_address) + sizeof(*word) > paths->window_size &&
	    !fill_window(paths, address - ARM_WINDOW_SIZE / 2, address) &&
	    !fill_window(paths, address, address))
		return false;
	memcpy(word, paths->window + (address - paths->window_address), sizeof(*word));
	return true;
}

static void load(struct arm_machine *machine, uint32_t registers, uint32_t address, uint32_t stride)
{
	for (; registers; registers &= registers - 1, address += stride)
		machine->registers[__builtin_ctz(registers)] = arm_machine_load(machine, address);
}

static bool store(struct arm_machine *machine, uint32_t registers, uint32_t address,
		  uint32_t stride)
{
	for (; registers; registers &= registers - 1, address += stride) {
		int reg = __builtin_ctz(registers);

		if (reg != ARM_THUMB_FP && reg != ARM_FP && reg != ARM_LR)
			continue;
		if (machine->store_count == ARM_MAX_STORES)
			return false;
		machine->stores[machine->store_count].address = address;
		machine->stores[machine->store_count++].value = machine->registers[reg];
	}
	return true;
}

static unsigned int transfer(struct arm_machine *machine, const struct arm_instruction *instruction)
{
	uint32_t address = machine->registers[ARM_SP] + instruction->offset;

	/* This is the next function's prologue: the path has run past a call that never returns. */
	if (instruction->operation == ARM_STORE && (int32_t)instruction->amount < 0 &&
	    (instruction->registers & 1U << ARM_LR) && machine->registers[ARM_LR] == ARM_UNKNOWN)
		return DEAD_END;
	machine->registers[ARM_SP] += instruction->amount;
	if (instruction->operation == ARM_STORE)
		return store(machine, instruction->registers, address, instruction->stride)
			       ? GO_ON
			       : DEAD_END;
	load(machine, instruction->registers, address, instruction->stride);
	return instruction->registers >> ARM_PC ? ARM_STOP_RETURN : GO_ON;
}

/* After an epilogue, or in a linker's stub, a jump goes to a function that returns for this one. */
static unsigned int jump(struct arm_machine *machine, uint32_t from)
{
	uint32_t lr = machine->registers[ARM_LR];
	bool was_popped =
		arm_mark_is_loaded(lr) && (lr & ~ARM_MARK_IS_LOADED) < machine->registers[ARM_SP];

	machine->registers[ARM_PC] = lr;
	return from == ARM_LR || from == ARM_IP || was_popped ? ARM_STOP_RETURN : ARM_STOP_JUMP;
}

static unsigned int call_system(struct arm_machine *machine)
{
	uint32_t number = machine->registers[ARM_THUMB_FP];

	if (number != SYSTEM_SIGRETURN && number != SYSTEM_RT_SIGRETURN)
		return number == SYSTEM_EXIT ? ARM_STOP_EXIT : GO_ON;
	load(machine, UINT16_MAX,
	     machine->registers[ARM_SP] +
		     (number == SYSTEM_SIGRETURN ? SIGNAL_REGISTERS : RT_SIGNAL_REGISTERS),
	     sizeof(uint32_t));
	return ARM_STOP_RETURN;
}

/* Any way through a function leaves the same frame, so other conditions are all taken to hold. */
static unsigned int execute(struct arm_paths *paths, struct arm_machine *machine)
{
	uint32_t word;

	if ((*map_slot(&paths->visited, machine->address))++ ||
	    paths->visited.count > MAX_INSTRUCTIONS ||
	    !arm_paths_read(paths, machine->address, &word))
		return DEAD_END;

	struct arm_instruction instruction = paths->decode(word, machine->address);

	machine->address += instruction.size;
	switch (instruction.operation) {
	case ARM_SET:
		if (instruction.to == ARM_PC)
			return jump(machine, instruction.from);
		machine->registers[instruction.to] =
			machine->registers[instruction.from] + instruction.amount;
		return GO_ON;
	case ARM_LOAD:
	case ARM_STORE:
		return transfer(machine, &instruction);
	case ARM_BRANCH:
		if (instruction.is_conditional)
			vector_push(&paths->pending, *machine);
		machine->address = instruction.target;
		return GO_ON;
	case ARM_CALL:
		machine->registers[ARM_LR] = ARM_UNKNOWN;
		return ARM_STOP_CALL;
	case ARM_SYSTEM_CALL:
		return call_system(machine);
	case ARM_TRAP:
		return DEAD_END;
	default:
		return GO_ON;
	}
}

enum arm_stop arm_paths_next(struct arm_paths *paths, struct arm_machine *machine)
{
	unsigned int outcome = DEAD_END;

	while (outcome == DEAD_END && paths->pending.count) {
		*machine = paths->pending.items[--paths->pending.count];
		while ((outcome = execute(paths, machine)) == GO_ON)
			continue;
	}
	return outcome;
}

void arm_paths_deinit(struct arm_paths *paths)
{
	vector_deinit(&paths->pending);
	map_deinit(&paths->visited);
}
