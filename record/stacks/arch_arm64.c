#include <elf.h>

#include "record/stacks/arch.h"
#include "record/stacks/arm64_frame.h"

/* DWARF columns 0 to 31 are perf's bits of the same numbers. */
enum {
	X19 = 19,
	FP = 29,
	LR,
	SP,
	PERF_BIT_PC
};

#define FEWEST_ADDRESS_BITS                                                   \
	36 /* above a kernel's own number, a return address has its signature \
	    */
#define SIGNAL_REGISTERS_OFFSET 312 /* of `uc.uc_mcontext.regs` in `struct rt_sigframe` */
#define INSTRUCTION_SIZE 4
#define BTI_C 0xd503245f
#define PUSH_X16_LR 0xa9bf7bf0

static const int8_t column_of_perf_bit[] = {
	0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP, -1,
};

static uint64_t sign_extend(uint64_t value, unsigned int bits)
{
	uint64_t sign = 1ULL << (bits - 1);

	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static uint64_t branch_target(uint32_t instruction, uint64_t address)
{
	return address + sign_extend(instruction, 26) * INSTRUCTION_SIZE;
}

static enum call_kind call_before(const uint8_t *before, uint64_t address, uint64_t *target)
{
	struct cursor code =
		cursor_over(before + ARCH_CALL_BYTES - INSTRUCTION_SIZE, INSTRUCTION_SIZE);
	uint32_t instruction = cursor_u32(&code);

	*target = branch_target(instruction, address - INSTRUCTION_SIZE);
	if ((instruction & 0xfc000000) == 0x94000000) /* bl */
		return CALL_DIRECT;
	/* blr, and its forms that authenticate */
	return (instruction & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
}

/* A stub is `adrp x16, page; ldr x17, [x16, #offset]; ...; br x17`, perhaps after `bti c`. */
static bool next_plt_stub(struct cursor *code, uint64_t *address, uint64_t *start, uint64_t *slot)
{
	for (uint32_t previous = 0; cursor_left(code) >= 2 * (size_t)INSTRUCTION_SIZE;) {
		uint32_t adrp = cursor_u32(code);
		struct cursor next = *code;
		uint32_t load = cursor_u32(&next);
		uint64_t here = *address;

		*address += INSTRUCTION_SIZE;
		if ((adrp & 0x9f00001f) == 0x90000010 && (load & 0xffc003ff) == 0xf9400211) {
			uint64_t pages =
				sign_extend((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), 21);

			*start = previous == BTI_C ? here - INSTRUCTION_SIZE : here;
			*slot = ((here >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
			return true;
		}
		previous = adrp;
	}
	return false;
}

/* Only the first entry touches the stack; none touches the link register. */
static bool plt_frame(struct cursor plt, uint64_t offset, struct bare_frame *frame)
{
	const uint64_t first_entry_size = 32;

	frame->stack_bytes = 0;
	for (uint64_t at = 0; offset < first_entry_size && at < offset; at += INSTRUCTION_SIZE) {
		if (cursor_u32(&plt) == PUSH_X16_LR)
			frame->stack_bytes = 16;
	}
	return true;
}

static bool tail_jump(struct cursor code, uint64_t address, uint64_t *target)
{
	uint32_t instruction = cursor_u32(&code);

	if (instruction == BTI_C) {
		instruction = cursor_u32(&code);
		address += INSTRUCTION_SIZE;
	}
	*target = branch_target(instruction, address);
	return (instruction & 0xfc000000) == 0x14000000;
}

/* In glibc's clone and clone3, at the comparison or the branch after it. fork and vfork differ. */
static bool is_after_clone(const struct elf_file *file, uint64_t offset)
{
	/* mov x8, #SYS_clone; svc #0; cmp x0, #0. And the same of clone3. */
	static const uint32_t calls[][3] = { { 0xd2801b88, 0xd4000001, 0xf100001f },
					     { 0xd2803668, 0xd4000001, 0xf100001f } };
	uint8_t code[sizeof(*calls) + INSTRUCTION_SIZE];
	size_t size = elf_file_read_offset(file, offset - sizeof(*calls), code, sizeof(code));

	return memmem(code, size, calls[0], sizeof(*calls)) ||
	       memmem(code, size, calls[1], sizeof(*calls));
}

#ifdef __aarch64__
static void run_integer_chain(uint64_t rounds)
{
	uint64_t sum = 0;

	__asm__ volatile("1: .rept %c2\nadd %0, %0, %1\n.endr\nsubs %1, %1, #1\nb.ne 1b"
			 : "+r"(sum), "+r"(rounds)
			 : "i"(ARCH_CHAIN_LENGTH)
			 : "cc");
}

static void run_float_chain(uint64_t rounds)
{
	double sum = 1;

	__asm__ volatile("1: .rept %c3\nfadd %d0, %d0, %d2\n.endr\nsubs %1, %1, #1\nb.ne 1b"
			 : "+&w"(sum), "+r"(rounds)
			 : "w"(1.5), "i"(ARCH_CHAIN_LENGTH)
			 : "cc");
}
#endif

const struct arch arch_arm64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.code_address_mask = (1ULL << FEWEST_ADDRESS_BITS) - 1,
	.perf_register_mask = (2ULL << PERF_BIT_PC) - 1,
	.column_of_perf_bit = column_of_perf_bit,
	.pc_perf_bit = PERF_BIT_PC,
	.column_count = SP + 1,
	.sp_column = SP,
	.fp_column = FP,
	.return_column = LR,
	.has_link_register = true,
	.preserved_columns = (2ULL << LR) - (1ULL << X19),
	.signal_return = "\x68\x11\x80\xd2\x01\x00\x00\xd4", /* mov x8, #139; svc #0 */
	.signal_return_size = 2 * INSTRUCTION_SIZE,
	.signal_registers_offset = SIGNAL_REGISTERS_OFFSET,
	.call_before = call_before,
	.frame_setup = "\xfd\x03\x00\x91", /* mov x29, sp */
	.frame_setup_size = INSTRUCTION_SIZE,
	.next_plt_stub = next_plt_stub,
	.plt_frame = plt_frame,
	.read_frame = arm64_frame_rule,
	.is_after_clone = is_after_clone,
	.tail_jump = tail_jump,
#ifdef __aarch64__
	.run_integer_chain = run_integer_chain,
	.run_float_chain = run_float_chain,
#endif
};
