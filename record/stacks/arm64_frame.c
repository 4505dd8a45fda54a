#include "record/stacks/arm64_frame.h"

#include "record/stacks/arm_machine.h"

#define INSTRUCTION_SIZE 4
#define WORD 8
#define SCRATCH 0 /* stands for every register that is not followed */

enum {
	X16 = 16,
	X17,
	X29 = 29,
	X30,
	SP
};

static uint32_t register_of(uint32_t number)
{
	return number == X29 ? ARM_FP : number == X30 ? ARM_LR : number == SP ? ARM_SP : SCRATCH;
}

/* In a load or store, 31 is the zero register. */
static uint32_t list_of(uint32_t number)
{
	return 1U << (number == SP ? SCRATCH : register_of(number));
}

static struct arm_instruction decode_transfer(uint32_t word)
{
	bool is_load = arm_bits(word, 22, 1);
	uint32_t first = list_of(arm_bits(word, 0, 5));
	uint32_t second = list_of(arm_bits(word, 10, 5));
	uint32_t kind = arm_bits(word, 30, 2);

	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		bool is_vector = arm_bits(word, 26, 1);
		uint32_t size = 4U << (is_vector ? kind : kind >> 1);

		return arm_transfer(is_load,
				    is_vector || size != WORD ? 0
				    : first < second          ? first | second
							      : first,
				    size * arm_sign_extend(word >> 15, 7),
				    arm_bits(word, 23, 2) != 1, arm_bits(word, 23, 1));
	}
	if ((word & 0xff800000) == 0xf9000000) /* ldr, str [sp, #n] */
		return arm_transfer(is_load, first, WORD * arm_bits(word, 10, 12), true, false);
	if ((word & 0x3b200400) == 0x38000400) /* the same, of any size, and sp moves */
		return arm_transfer(is_load, word >> 24 == 0xf8 ? first : 0,
				    arm_sign_extend(word >> 12, 9), arm_bits(word, 11, 1), true);
	return (struct arm_instruction){ ARM_OTHER };
}

static struct arm_instruction decode_branch(uint32_t word, uint32_t address)
{
	uint32_t through = arm_bits(word, 5, 5);

	if (word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000) /* bl, blr */
		return (struct arm_instruction){ ARM_CALL };
	if (word >> 26 == 0x05) /* b */
		return arm_branch(address + INSTRUCTION_SIZE * arm_sign_extend(word, 26), false);
	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
		return arm_branch(address + INSTRUCTION_SIZE * arm_sign_extend(word >> 5, 19),
				  true);
	if ((word & 0x7e000000) == 0x36000000) /* tbz, tbnz */
		return arm_branch(address + INSTRUCTION_SIZE * arm_sign_extend(word >> 5, 14),
				  true);
	if (word == 0xd65f03c0 || (word & ~0x400U) == 0xd65f0bff) /* ret, retaa, retab */
		return arm_set(ARM_PC, ARM_LR, 0);
	if (word >> 25 == 0x6b) /* br */
		return arm_set(ARM_PC, through == X16 || through == X17 ? ARM_IP : ARM_PC, 0);
	return (struct arm_instruction){ word >> 21 == 0x6a1 /* brk */ ? ARM_TRAP : ARM_OTHER };
}

static struct arm_instruction decode_operation(uint32_t word, uint32_t address)
{
	uint32_t to = register_of(arm_bits(word, 0, 5));
	uint32_t from = register_of(arm_bits(word, 5, 5));

	if ((word & 0x1c000000) == 0x14000000)
		return decode_branch(word, address);
	if ((word & 0x0a000000) == 0x08000000 && from == ARM_SP)
		return decode_transfer(word);
	if ((word & 0xbf800000) == 0x91000000) { /* add, sub #n */
		uint32_t amount = arm_bits(word, 10, 12) << 12 * arm_bits(word, 22, 1);

		return arm_set(to, from == SCRATCH ? ARM_PC : from,
			       arm_bits(word, 30, 1) ? -amount : amount);
	}
	/* add, sub of a register, and `and`, are the other ways to change sp. */
	if ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000)
		return arm_set(to, ARM_PC, 0);
	return (struct arm_instruction){ word >> 16 ? ARM_OTHER : ARM_TRAP /* udf */ };
}

static struct arm_instruction decode(uint32_t word, uint32_t address)
{
	struct arm_instruction instruction = decode_operation(word, address);

	instruction.size = INSTRUCTION_SIZE;
	instruction.stride = WORD;
	return instruction;
}

bool arm64_frame_rule(const struct elf_file *file, uint64_t address, bool is_return,
		      union frame_rule *rule)
{
	CLEANUP(arm_paths_deinit) struct arm_paths paths = { file, decode };
	struct arm_machine machine = arm_machine_at((uint32_t)address);

	if (is_return)
		machine.registers[ARM_LR] = ARM_UNKNOWN;
	if (address < ARM_MARKS)
		vector_push(&paths.pending, machine);
	for (enum arm_stop stop; (stop = arm_paths_next(&paths, &machine));) {
		uint32_t base = arm_mark_base(machine.registers[ARM_SP]);
		int32_t return_depth = arm_machine_depth(&machine, ARM_PC, ARM_LR);
		int32_t fp_depth = arm_machine_depth(&machine, ARM_FP, ARM_FP);

		/* Last, since it may never return. The next function then saves an unknown lr. */
		if (stop == ARM_STOP_CALL) {
			vector_splice(&paths.pending, 0, 0, 1);
			paths.pending.items[0] = machine;
		}
		if (stop != ARM_STOP_RETURN || (base != ARM_SP && base != ARM_FP) ||
		    return_depth < 0 || fp_depth < 0)
			continue;
		*rule = frame_rule_of(base == ARM_SP ? RULE_FROM_SP : RULE_FROM_FP);
		rule->cfa_offset = (int32_t)(machine.registers[ARM_SP] - arm_mark_of(base));
		rule->return_slot = -return_depth;
		rule->fp_slot = -fp_depth;
		rule->is_from_code = true;
		return true;
	}
	return false;
}
