#include "record/stacks/x86_64_scan.h"

#include "common/cursor.h"

#define WORD 8
#define LONGEST_INSTRUCTION 15
#define WINDOW_SIZE 256
#define MAX_INSTRUCTIONS 96
#define MAX_BRANCHES 8

/* Registers as instructions number them. */
enum {
	SP = 4,
	BP = 5,
	NO_REGISTER = 16
};
enum {
	REX_B = 1,
	REX_R = 4,
	REX_W = 8
};
enum {
	GROUP_ADD = 0,
	GROUP_CALL = 2,
	GROUP_SUB = 5,
	GROUP_CMP = 7
};

enum outcome {
	GOES_ON,
	RETURNS,
	GIVES_UP
};

struct path {
	uint64_t address;
	int32_t popped; /* bytes, net */
	int32_t fp_offset;
};

struct scan {
	struct path path;
	struct path branches[MAX_BRANCHES];
	size_t branch_count;
	struct cursor code;
	const uint8_t *instruction;
	uint8_t rex;
};

struct operands {
	unsigned int group; /* the `reg` field without its REX bit */
	unsigned int reg;
	unsigned int rm; /* NO_REGISTER for memory */
};

size_t x86_64_operand_size(uint8_t modrm, uint8_t sib)
{
	unsigned int mode = modrm >> 6;
	bool has_sib = mode != 3 && (modrm & 7) == 4;
	bool is_absolute = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;

	return 1U + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

static struct operands read_operands(struct scan *scan)
{
	struct cursor ahead = scan->code;
	uint8_t modrm = cursor_u8(&ahead);

	cursor_bytes(&scan->code, x86_64_operand_size(modrm, cursor_u8(&ahead)));
	return (struct operands){
		.group = modrm >> 3 & 7,
		.reg = (modrm >> 3 & 7) | (scan->rex & REX_R ? 8 : 0),
		.rm = modrm >> 6 == 3 ? (modrm & 7) | (scan->rex & REX_B ? 8 : 0) : NO_REGISTER,
	};
}

static int32_t read_signed(struct scan *scan, bool is_byte)
{
	return is_byte ? (int8_t)cursor_u8(&scan->code) : (int32_t)cursor_u32(&scan->code);
}

static enum outcome writes(unsigned int target)
{
	return target == SP || target == BP ? GIVES_UP : GOES_ON;
}

static enum outcome jump(struct scan *scan, int32_t distance, bool is_conditional)
{
	struct path taken = scan->path;

	taken.address += (uint64_t)(int64_t)distance;
	if (!is_conditional) {
		scan->path = taken;
	} else if (scan->branch_count < MAX_BRANCHES) {
		taken.address += (uint64_t)(scan->code.next - scan->instruction);
		scan->branches[scan->branch_count++] = taken;
	}
	return GOES_ON;
}

static enum outcome pop(struct scan *scan, unsigned int target)
{
	if (target == BP && scan->path.popped >= 0)
		scan->path.fp_offset = scan->path.popped;
	scan->path.popped += WORD;
	return target == SP ? GIVES_UP : GOES_ON;
}

/* Pushing where something was popped may be moving the return address. */
static enum outcome push(struct scan *scan)
{
	scan->path.popped -= WORD;
	return scan->path.popped >= 0 ? GIVES_UP : GOES_ON;
}

static enum outcome compute_with_constant(struct scan *scan, bool is_byte)
{
	struct operands operands = read_operands(scan);
	int32_t constant = read_signed(scan, is_byte);
	const int32_t largest_frame = 1 << 20;

	if (operands.rm == SP && (scan->rex & REX_W) &&
	    (operands.group == GROUP_ADD || operands.group == GROUP_SUB) &&
	    constant > -largest_frame && constant < largest_frame) {
		scan->path.popped += operands.group == GROUP_ADD ? constant : -constant;
		return GOES_ON;
	}
	return operands.group == GROUP_CMP ? GOES_ON : writes(operands.rm);
}

static enum outcome run_two_byte(struct scan *scan)
{
	switch (cursor_u8(&scan->code)) {
	case 0x05: /* syscall */
		return GOES_ON;
	case 0x1e ... 0x1f: /* endbr64, nop */
		read_operands(scan);
		return GOES_ON;
	case 0x80 ... 0x8f:
		return jump(scan, read_signed(scan, false), true);
	default:
		return GIVES_UP;
	}
}

static enum outcome run_with_operands(struct scan *scan, uint8_t opcode)
{
	struct operands operands = read_operands(scan);

	switch (opcode) {
	case 0x39: /* cmp, test */
	case 0x3b:
	case 0x84 ... 0x85:
		return GOES_ON;
	case 0x8b: /* mov, lea */
	case 0x8d:
		return writes(operands.reg);
	case 0x80: /* with a byte: cmp and others, shifts, mov */
	case 0xc1:
	case 0xc6:
		cursor_u8(&scan->code);
		return writes(operands.rm);
	case 0x01: /* add, sub, xor, mov, shifts by one */
	case 0x29:
	case 0x31:
	case 0x89:
	case 0xd1:
		return writes(operands.rm);
	default:
		return opcode == 0xff && operands.group == GROUP_CALL ? GOES_ON : GIVES_UP;
	}
}

static enum outcome run(struct scan *scan)
{
	uint8_t opcode = cursor_u8(&scan->code);

	/* These prefixes come with `endbr64`, `ret` and the long forms of `nop`. */
	if (opcode == 0xf3 ||
	    (opcode == 0x66 && cursor_left(&scan->code) && strchr("\x0f\x90", *scan->code.next)))
		opcode = cursor_u8(&scan->code);
	scan->rex = (opcode & 0xf0) == 0x40 ? opcode : 0;
	if (scan->rex)
		opcode = cursor_u8(&scan->code);

	unsigned int named = (opcode & 7) | (scan->rex & REX_B ? 8 : 0);

	switch (opcode) {
	case 0x0f:
		return run_two_byte(scan);
	case 0x50 ... 0x57:
		return push(scan);
	case 0x58 ... 0x5f:
		return pop(scan, named);
	case 0x70 ... 0x7f:
		return jump(scan, read_signed(scan, true), true);
	case 0x81:
	case 0x83:
		return compute_with_constant(scan, opcode == 0x83);
	case 0x90:
		return GOES_ON;
	case 0xb8 ... 0xbf: /* mov of a constant */
		cursor_bytes(&scan->code, scan->rex & REX_W ? 8 : 4);
		return writes(named);
	case 0xc3:
		return scan->path.popped >= 0 ? RETURNS : GIVES_UP;
	case 0x3d: /* cmp with a constant, call */
	case 0xe8:
		cursor_u32(&scan->code);
		return GOES_ON;
	case 0xe9:
	case 0xeb:
		return jump(scan, read_signed(scan, opcode == 0xeb), false);
	default:
		return run_with_operands(scan, opcode);
	}
}

static bool rule_at_return(int32_t popped, int32_t fp_offset, union frame_rule *rule)
{
	int32_t stack_bytes = popped + WORD;

	*rule = (union frame_rule){ .kind = RULE_FROM_SP,
				    .is_from_code = true,
				    .cfa_offset = stack_bytes,
				    .return_slot = -WORD,
				    .fp_slot = fp_offset < 0 ? 0 : fp_offset - stack_bytes };
	return stack_bytes > 0 && rule->cfa_offset == stack_bytes &&
	       (fp_offset < 0 ||
		(fp_offset < stack_bytes && rule->fp_slot == fp_offset - stack_bytes));
}

static bool scan_to_return(const struct elf_file *file, uint64_t address, union frame_rule *rule)
{
	struct scan scan = { .path = { .address = address, .fp_offset = -1 } };
	uint8_t window[WINDOW_SIZE];
	uint64_t window_start = address;
	size_t window_size = elf_file_read(file, address, window, sizeof(window));

	for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
		if (scan.path.address - window_start > WINDOW_SIZE - LONGEST_INSTRUCTION) {
			window_start = scan.path.address;
			window_size = elf_file_read(file, window_start, window, sizeof(window));
		}
		scan.code = cursor_at(cursor_over(window, window_size),
				      scan.path.address - window_start);
		scan.instruction = scan.code.next;

		enum outcome outcome = run(&scan);

		if (outcome == RETURNS && !scan.code.failed)
			return rule_at_return(scan.path.popped, scan.path.fp_offset, rule);
		if (outcome == GOES_ON && !scan.code.failed)
			scan.path.address += (uint64_t)(scan.code.next - scan.instruction);
		else if (scan.branch_count)
			scan.path = scan.branches[--scan.branch_count];
		else
			return false;
	}
	return false;
}

/* Parent and child both run the few instructions after these, until they part ways. */
static bool is_after_clone(const struct elf_file *file, uint64_t address)
{
	static const uint8_t calls[][7] = {
		{ 0xb8, 0x38, 0, 0, 0, 0x0f, 0x05 }, /* mov $SYS_clone, %eax; syscall */
		{ 0xb8, 0xb3, 1, 0, 0, 0x0f, 0x05 }, /* the same of clone3 */
	};
	uint8_t before[2 * sizeof(*calls)];
	size_t size = elf_file_read(file, address - sizeof(before), before, sizeof(before));

	return memmem(before, size, calls[0], sizeof(*calls)) ||
	       memmem(before, size, calls[1], sizeof(*calls));
}

bool x86_64_frame_rule(const struct elf_file *file, uint64_t address, bool is_return,
		       union frame_rule *rule)
{
	if (!scan_to_return(file, address, rule))
		return false;
	if (!is_return && is_after_clone(file, address))
		rule->kind = RULE_AFTER_CLONE;
	return true;
}
