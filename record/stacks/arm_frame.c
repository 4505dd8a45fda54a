#include "record/stacks/arm_frame.h"

#include "record/stacks/arm_exidx.h"
#include "record/stacks/arm_prologue.h"

#define WORD 4
#define ENTRY_CODE_SIZE 48
#define LAST_ENTRY_CALL 128

/*
 * Most Arm instructions have the condition "always" and are arithmetic, loads or stores. In Thumb
 * those bytes would be long forward branches. Other words with that condition, and Arm's vector
 * code, are common in both.
 */
static int thumb_likeness(uint32_t word)
{
	uint32_t top = word >> 24;

	if (top == 0xe1 || top == 0xe2 || top == 0xe3 || top == 0xe5)
		return -3;
	return top >> 4 == 0xe || (top >= 0xf2 && top <= 0xf5) ? 0 : 1;
}

static bool is_thumb(struct arm_paths *paths, uint32_t address)
{
	const int reach = 10;
	int votes = 0;
	uint32_t word;

	if (address % WORD)
		return true;
	for (int i = -reach; i <= reach; i++) {
		int weight = 1 + reach - abs(i);

		if (arm_paths_read(paths, address + (uint32_t)(i * WORD), &word))
			votes += weight * thumb_likeness(word);
	}
	return votes > 0;
}

static uint32_t slot_of(const struct arm_machine *machine, uint32_t reg, uint32_t origin)
{
	uint32_t depth = (uint32_t)arm_machine_depth(machine, reg, origin);

	return depth % WORD || depth / WORD > ARM_SLOT_LOST ? ARM_SLOT_LOST : depth / WORD;
}

/* From a machine that has returned. */
static union arm_rule rule_of(const struct arm_machine *machine)
{
	uint32_t sp = machine->registers[ARM_SP];
	uint32_t base = arm_mark_base(sp & ~ARM_MARK_IS_LOADED);
	int32_t offset = (int32_t)((sp & ~ARM_MARK_IS_LOADED) - arm_mark_of(base));
	union arm_rule rule = { .kind = RULE_GENERAL,
				.base = base,
				.offset = offset,
				.return_slot = slot_of(machine, ARM_PC, ARM_LR),
				.thumb_fp_slot = slot_of(machine, ARM_THUMB_FP, ARM_THUMB_FP),
				.fp_slot = slot_of(machine, ARM_FP, ARM_FP) };

	if (arm_mark_is_loaded(sp) && base == ARM_SP &&
	    machine->registers[ARM_PC] == sp + (ARM_PC - ARM_SP) * WORD)
		return (union arm_rule){ .kind = RULE_SIGNAL, .offset = offset - ARM_SP * WORD };
	if (arm_mark_is_loaded(sp) || rule.return_slot == ARM_SLOT_LOST ||
	    (base != ARM_SP && base != ARM_THUMB_FP && base != ARM_FP))
		rule.kind = RULE_NO_INFO;
	return rule;
}

/* By the table of the instruction that ends at the machine's address. */
static bool return_by_table(const struct elf_file *file, struct arm_machine *machine)
{
	return arm_exidx_return(file, (machine->address & ~1U) - 1, machine);
}

/* Where the first paths that came to a call, or to a computed jump, stopped; address 0 if none did.
 */
struct stops {
	struct arm_machine call;
	struct arm_machine jump;
};

/* A call may never return, and data may follow it, so no path goes past one. */
static union arm_rule follow_code(struct arm_paths *paths, struct arm_machine machine,
				  struct stops *stops)
{
	vector_push(&paths->pending, machine);
	for (enum arm_stop stop; (stop = arm_paths_next(paths, &machine));) {
		struct arm_machine *first = stop == ARM_STOP_CALL ? &stops->call : &stops->jump;

		if (stop == ARM_STOP_RETURN ||
		    (stop != ARM_STOP_JUMP && return_by_table(paths->file, &machine))) {
			union arm_rule rule = rule_of(&machine);

			if (rule.kind != RULE_NO_INFO)
				return rule;
		} else if (stop == ARM_STOP_EXIT) {
			/* The code that starts a thread also ends it, and has no table. */
			return (union arm_rule){ .kind = RULE_ROOT };
		} else if (!first->address) {
			*first = machine;
		}
	}
	return (union arm_rule){ .kind = RULE_NO_INFO };
}

static bool is_entry_code(const struct elf_file *file, uint32_t address, uint32_t size)
{
	uint32_t entry = (uint32_t)file->header.e_entry & ~1U;

	return entry && address - entry < size;
}

static union arm_rule rule_at_return(struct arm_paths *paths, uint32_t address)
{
	struct arm_machine machine = arm_machine_at(address);
	struct stops stops = { 0 };

	machine.registers[ARM_LR] = ARM_UNKNOWN;
	if (return_by_table(paths->file, &machine))
		return rule_of(&machine);
	if (is_entry_code(paths->file, address, LAST_ENTRY_CALL))
		return (union arm_rule){ .kind = RULE_ROOT };

	union arm_rule ahead = follow_code(paths, machine, &stops);

	if (ahead.kind == RULE_ROOT || ahead.kind == RULE_SIGNAL)
		return ahead;
	return arm_prologue_return(paths->file, true, &machine) ? rule_of(&machine) : ahead;
}

static union arm_rule rule_at_interrupt(struct arm_paths *paths, uint32_t address)
{
	const struct elf_file *file = paths->file;
	struct arm_machine machine = arm_machine_at(address | is_thumb(paths, address));
	struct stops stops = { 0 };
	union arm_rule ahead = follow_code(paths, machine, &stops);
	bool has_table = arm_exidx_return(file, address, &machine);

	if (!has_table && is_entry_code(file, address, ENTRY_CODE_SIZE))
		return (union arm_rule){ .kind = RULE_ROOT };
	if (ahead.kind != RULE_NO_INFO)
		return ahead;
	/* What neither returns nor calls is an endless loop, or a computed jump, in the body. */
	if (has_table)
		return rule_of(&machine);
	if (stops.call.address && arm_prologue_return(file, true, &stops.call))
		return rule_of(&stops.call);
	if (stops.jump.address && arm_prologue_return(file, false, &stops.jump))
		return rule_of(&stops.jump);
	return ahead;
}

union arm_rule arm_frame_rule(const struct elf_file *file, uint32_t address, bool is_return)
{
	CLEANUP(arm_paths_deinit) struct arm_paths paths = { file, arm_decode };
	union arm_rule rule = (is_return ? rule_at_return : rule_at_interrupt)(&paths, address);
	uint32_t before;

	if (is_return && rule.kind != RULE_SIGNAL &&
	    !(arm_paths_read(&paths, address - WORD, &before) && arm_follows_call(before, address)))
		rule.kind = RULE_NOT_A_RETURN;
	return rule;
}
