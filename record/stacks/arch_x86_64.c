#include <elf.h>

#include "record/stacks/arch.h"
#include "record/stacks/x86_64_scan.h"

/* DWARF columns, from the System V ABI. */
enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

#define PERF_BIT_IP 8
#define PERF_REGISTERS_BUT_SEGMENTS 0xff01ff

#define OPCODE_CALL 0xe8
#define OPCODE_JUMP 0xe9
#define OPCODE_SHORT_JUMP 0xeb
#define OPCODE_GROUP_5 0xff /* indirect call, indirect jump, push */
#define GROUP_5_CALL 2
#define CALL_SIZE 5
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PLT_ALIGNMENT 8
#define PLT_ENTRY_SIZE 16

static const int8_t column_of_perf_bit[] = {
	RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, -1,  -1,  -1,
	-1,  -1,  -1,  -1,  R8,  R9,  R10, R11, R12, R13, R14, R15,
};

static uint64_t displacement(struct cursor *code)
{
	return (uint64_t)(int64_t)(int32_t)cursor_u32(code);
}

static bool skip(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return cursor_left(code) >= size && !memcmp(code->next, bytes, size) &&
	       cursor_bytes(code, size);
}

static enum call_kind call_before(const uint8_t *before, uint64_t address, uint64_t *target)
{
	const uint8_t *end = before + ARCH_CALL_BYTES;

	for (size_t size = 2; size < ARCH_CALL_BYTES; size++) {
		const uint8_t *start = end - size;

		if (start[0] == OPCODE_GROUP_5 && (start[1] >> 3 & 7) == GROUP_5_CALL &&
		    1 + x86_64_operand_size(start[1], size > 2 ? start[2] : 0) == size &&
		    end[-CALL_SIZE] != OPCODE_CALL)
			return CALL_INDIRECT;
	}

	struct cursor call = cursor_over(end - CALL_SIZE, CALL_SIZE);

	if (cursor_u8(&call) != OPCODE_CALL)
		return CALL_NONE;
	*target = address + displacement(&call);
	return CALL_DIRECT;
}

/* What may come before a stub's jump: a landing pad, mold's `mov $index,%r11d`, and `bnd`. */
static void skip_stub_prefixes(struct cursor *code)
{
	skip(code, ENDBR64);
	if (skip(code, "\x41\xbb"))
		cursor_u32(code);
	skip(code, "\xf2");
}

static bool next_plt_stub(struct cursor *code, uint64_t *address, uint64_t *start, uint64_t *slot)
{
	while (cursor_left(code) >= PLT_ALIGNMENT) {
		struct cursor stub = *code;

		skip_stub_prefixes(&stub);

		bool is_stub = skip(&stub, "\xff\x25");
		uint64_t distance = displacement(&stub);
		size_t size = is_stub ? (size_t)(stub.next - code->next) : 1;

		*start = *address;
		*slot = *address + size + distance;
		size = (size + PLT_ALIGNMENT - 1) / PLT_ALIGNMENT * PLT_ALIGNMENT;
		cursor_bytes(code, size);
		*address += size;
		if (is_stub)
			return true;
	}
	return false;
}

/* Counts the pushes between the start of the entry and `offset`. */
static bool plt_frame(struct cursor plt, uint64_t offset, struct bare_frame *frame)
{
	uint64_t entry = offset - offset % PLT_ENTRY_SIZE;
	struct cursor code = cursor_at(plt, entry);
	const uint8_t *stop = cursor_at(plt, offset).next;
	struct cursor first = plt;

	/* The first entry is jumped to with an index pushed already, but for mold's, which pushes
	 * it. */
	frame->stack_bytes = !entry && skip(&first, "\xff\x35") ? 16 : 8;
	while (code.next < stop) {
		if (skip(&code, "\xff\x35") || skip(&code, "\x68")) {
			cursor_u32(&code);
			frame->stack_bytes += 8;
		} else if (skip(&code, "\x41\x53")) {
			frame->stack_bytes += 8;
		} else if (skip(&code, "\xff\x25") || skip(&code, "\x41\xbb")) {
			cursor_u32(&code);
		} else if (!skip(&code, ENDBR64) && !skip(&code, "\x66\x90") &&
			   !skip(&code, "\xcc")) {
			return false;
		}
	}
	return code.next == stop && !code.failed;
}

static bool tail_jump(struct cursor code, uint64_t address, uint64_t *target)
{
	const uint8_t *start = code.next;

	skip(&code, ENDBR64);

	uint8_t opcode = cursor_u8(&code);
	uint64_t distance = opcode == OPCODE_JUMP ? displacement(&code)
						  : (uint64_t)(int64_t)(int8_t)cursor_u8(&code);

	*target = address + (uint64_t)(code.next - start) + distance;
	return (opcode == OPCODE_JUMP || opcode == OPCODE_SHORT_JUMP) && !code.failed;
}

#ifdef __x86_64__
/* Adding a register, since recent cores fold additions of constants when they rename. */
static void run_integer_chain(uint64_t rounds)
{
	uint64_t sum = 0;

	__asm__ volatile(".p2align 6\n1: .rept %c2\nadd %1, %0\n.endr\ndec %1\njnz 1b"
			 : "+r"(sum), "+r"(rounds)
			 : "i"(ARCH_CHAIN_LENGTH)
			 : "cc");
}

static void run_float_chain(uint64_t rounds)
{
	double sum = 1;

	__asm__ volatile("1: .rept %c3\naddsd %2, %0\n.endr\ndec %1\njnz 1b"
			 : "+&x"(sum), "+r"(rounds)
			 : "x"(1.5), "i"(ARCH_CHAIN_LENGTH)
			 : "cc");
}
#endif

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.code_address_mask = UINT64_MAX,
	.perf_register_mask = PERF_REGISTERS_BUT_SEGMENTS,
	.column_of_perf_bit = column_of_perf_bit,
	.pc_perf_bit = PERF_BIT_IP,
	.column_count = RIP + 1,
	.sp_column = RSP,
	.fp_column = RBP,
	.return_column = RIP,
	.preserved_columns = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
	.call_before = call_before,
	.frame_setup = "\x55\x48\x89\xe5", /* push %rbp; mov %rsp,%rbp */
	.frame_setup_size = 4,
	.frame_move = "\x48\x89\xe5",
	.next_plt_stub = next_plt_stub,
	.plt_frame = plt_frame,
	.read_frame = x86_64_frame_rule,
	.tail_jump = tail_jump,
#ifdef __x86_64__
	.run_integer_chain = run_integer_chain,
	.run_float_chain = run_float_chain,
#endif
};
