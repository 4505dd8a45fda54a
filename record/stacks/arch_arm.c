/* 32-bit Arm. Its stacks are unwound by arm_unwind.c, so the entries for DWARF are left out. */
#include <elf.h>

#include "record/stacks/arm_code.h"
#include "record/stacks/arm_unwind.h"

#define INSTRUCTION_SIZE 4
#define THUMB_BX_PC 0x4778

static const int8_t column_of_perf_bit[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, -1 };

/* A stub is `add ip, pc, #a; add ip, ip, #b; ...; ldr pc, [ip, #c]!`, perhaps after `bx pc`. */
static bool next_plt_stub(struct cursor *code, uint64_t *address, uint64_t *start, uint64_t *slot)
{
	bool is_in_stub = false;

	for (uint32_t previous = 0; cursor_left(code) >= INSTRUCTION_SIZE;) {
		uint32_t word = cursor_u32(code);
		uint64_t here = *address;

		*address += INSTRUCTION_SIZE;
		if (word >> 12 == 0xe28fc) {
			is_in_stub = true;
			*start = (uint16_t)previous == THUMB_BX_PC ? here - INSTRUCTION_SIZE : here;
			*slot = *address + INSTRUCTION_SIZE + arm_immediate(word);
		} else if (is_in_stub && word >> 12 == 0xe28cc) {
			*slot += arm_immediate(word);
		} else if (is_in_stub && word >> 12 == 0xe5bcf) {
			*slot += word & 0xfff;
			return true;
		}
		previous = word;
	}
	return false;
}

/* Names from a jump need `.eh_frame`, for the size of its target. */
static bool tail_jump(struct cursor code, uint64_t address, uint64_t *target)
{
	return false;
}

#ifdef __arm__
static void run_integer_chain(uint64_t rounds)
{
	uint32_t left = (uint32_t)rounds;
	uint32_t sum = 0;

	__asm__ volatile("1: .rept %c2\nadd %0, %0, %1\n.endr\nsubs %1, %1, #1\nbne 1b"
			 : "+r"(sum), "+r"(left)
			 : "i"(ARCH_CHAIN_LENGTH)
			 : "cc");
}

static void run_float_chain(uint64_t rounds)
{
	uint32_t left = (uint32_t)rounds;
	double sum = 1;

	__asm__ volatile("1: .rept %c3\nvadd.f64 %P0, %P0, %P2\n.endr\nsubs %1, %1, #1\nbne 1b"
			 : "+&w"(sum), "+r"(left)
			 : "w"(1.5), "i"(ARCH_CHAIN_LENGTH)
			 : "cc");
}
#endif

const struct arch arch_arm = {
	.name = "arm",
	.elf_machine = EM_ARM,
	.word_size = 4,
	.code_address_mask = ~UINT64_C(1),
	/* An arm64 kernel gives a 32-bit task's registers under the same bits. */
	.perf_register_mask = (2ULL << ARM_PC) - 1,
	.column_of_perf_bit = column_of_perf_bit,
	.pc_perf_bit = ARM_PC,
	.column_count = ARM_PC,
	.sp_column = ARM_SP,
	.fp_column = ARM_FP,
	.return_column = ARM_LR,
	.has_link_register = true,
	.unwind = arm_unwind_stack,
	.next_plt_stub = next_plt_stub,
	.tail_jump = tail_jump,
#ifdef __arm__
	.run_integer_chain = run_integer_chain,
	.run_float_chain = run_float_chain,
#endif
};
