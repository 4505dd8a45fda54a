/* The encodings are those of the Arm Architecture Reference Manual for ARMv7-A, chapters A5 and A6.
 */
#include "record/stacks/arm_code.h"

#define ALWAYS 14
#define INSTRUCTION(...) ((struct arm_instruction){ __VA_ARGS__ })

static uint32_t negated_unless(bool is_up, uint32_t amount)
{
	return is_up ? amount : -amount;
}

static uint32_t rotate_right(uint32_t value, unsigned int count)
{
	return value >> count | value << (-count & 31);
}

static struct arm_instruction clobber(uint32_t to)
{
	return arm_set(to, ARM_PC, 0);
}

/* A jump through memory that ip points to is a linker's stub, as is one to ip itself. */
static struct arm_instruction jump_through(uint32_t base)
{
	return arm_set(ARM_PC, base == ARM_IP ? ARM_IP : ARM_PC, 0);
}

static struct arm_instruction push_or_pop(bool is_pop, uint32_t registers)
{
	uint32_t size = 4 * (uint32_t)__builtin_popcount(registers);

	return arm_transfer(is_pop, registers, negated_unless(is_pop, size), !is_pop, true);
}

/* Arm and Thumb code these alike. */
static struct arm_instruction decode_lists(uint32_t word)
{
	uint32_t head = arm_bits(word, 16, 12);

	if (head == 0x92d || head == 0x8bd) /* push, pop */
		return push_or_pop(head == 0x8bd, arm_bits(word, 0, 16));
	if (((head & ~0x40U) == 0xd2d || (head & ~0x40U) == 0xcbd) && arm_bits(word, 9, 3) == 5)
		return arm_set(ARM_SP, ARM_SP, /* vpush, vpop */
			       negated_unless(arm_bits(word, 23, 1), 4 * arm_bits(word, 0, 8)));
	return INSTRUCTION(ARM_OTHER);
}

static struct arm_instruction decode_narrow_arithmetic(uint32_t half)
{
	uint32_t any_register = arm_bits(half, 7, 1) << 3 | arm_bits(half, 0, 3);
	uint32_t low_register = arm_bits(half, 8, 3);

	if ((half & 0xff00) == 0xb000) /* add sp, sub sp */
		return arm_set(ARM_SP, ARM_SP,
			       negated_unless(!arm_bits(half, 7, 1), 4 * arm_bits(half, 0, 7)));
	if ((half & 0xf800) == 0xa800) /* add rd, sp, #n */
		return arm_set(low_register, ARM_SP, 4 * arm_bits(half, 0, 8));
	if ((half & 0xf800) == 0x2000) /* movs rd, #n */
		return arm_set(low_register, ARM_ZERO, arm_bits(half, 0, 8));
	if ((half & 0xf000) == 0x3000) /* adds, subs rd, #n */
		return arm_set(low_register, low_register,
			       negated_unless(!arm_bits(half, 11, 1), arm_bits(half, 0, 8)));
	if ((half & 0xfc00) == 0x1c00) /* adds, subs rd, rn, #n */
		return arm_set(arm_bits(half, 0, 3), arm_bits(half, 3, 3),
			       negated_unless(!arm_bits(half, 9, 1), arm_bits(half, 6, 3)));
	if ((half & 0xff00) == 0x4600) /* mov */
		return arm_set(any_register, arm_bits(half, 3, 4), 0);
	return (half & 0xff00) == 0x4400 ? clobber(any_register) /* add */ : INSTRUCTION(ARM_OTHER);
}

static struct arm_instruction decode_narrow(uint32_t half, uint32_t pc)
{
	if ((half & 0xfe00) == 0xb400) /* push */
		return push_or_pop(false, arm_bits(half, 0, 8) | arm_bits(half, 8, 1) << ARM_LR);
	if ((half & 0xfe00) == 0xbc00) /* pop */
		return push_or_pop(true, arm_bits(half, 0, 8) | arm_bits(half, 8, 1) << ARM_PC);
	if (half == 0x4778) /* bx pc */
		return arm_branch(pc & ~3U, false);
	if ((half & 0xff07) == 0x4700) /* bx, blx */
		return arm_bits(half, 7, 1) ? INSTRUCTION(ARM_CALL)
					    : arm_set(ARM_PC, arm_bits(half, 3, 4), 0);
	if ((half & 0xfe00) == 0xde00) /* udf, svc */
		return arm_bits(half, 8, 1) ? INSTRUCTION(ARM_SYSTEM_CALL) : INSTRUCTION(ARM_TRAP);
	if ((half & 0xf000) == 0xd000) /* b<cond> */
		return arm_branch(pc + 2 * arm_sign_extend(half, 8), true);
	if ((half & 0xf800) == 0xe000) /* b */
		return arm_branch(pc + 2 * arm_sign_extend(half, 11), false);
	if ((half & 0xf500) == 0xb100) /* cbz, cbnz */
		return arm_branch(pc + 2 * (arm_bits(half, 9, 1) << 5 | arm_bits(half, 3, 5)),
				  true);
	return decode_narrow_arithmetic(half);
}

static struct arm_instruction decode_wide_branch(uint32_t word, uint32_t pc)
{
	uint32_t sign = arm_bits(word, 26, 1);
	uint32_t j1 = arm_bits(word, 13, 1);
	uint32_t j2 = arm_bits(word, 11, 1);
	uint32_t far = sign << 23 | (uint32_t)(j1 == sign) << 22 | (uint32_t)(j2 == sign) << 21 |
		       arm_bits(word, 16, 10) << 11 | arm_bits(word, 0, 11);
	uint32_t near = sign << 19 | j2 << 18 | j1 << 17 | arm_bits(word, 16, 6) << 11 |
			arm_bits(word, 0, 11);

	if (arm_bits(word, 14, 1)) /* bl, blx */
		return INSTRUCTION(ARM_CALL);
	if (arm_bits(word, 12, 1))
		return arm_branch(pc + 2 * arm_sign_extend(far, 24), false);
	return arm_bits(word, 22, 4) < ALWAYS ? arm_branch(pc + 2 * arm_sign_extend(near, 20), true)
					      : INSTRUCTION(ARM_OTHER);
}

static struct arm_instruction decode_wide_arithmetic(uint32_t word)
{
	static const uint32_t repeats[] = { 1, 0x00010001, 0x01000100, 0x01010101 };
	uint32_t plain =
		arm_bits(word, 26, 1) << 11 | arm_bits(word, 12, 3) << 8 | arm_bits(word, 0, 8);
	uint32_t coded = plain >> 10 ? rotate_right(0x80 | arm_bits(plain, 0, 7), plain >> 7)
				     : repeats[plain >> 8] * arm_bits(plain, 0, 8);
	uint32_t head = word >> 16;
	uint32_t from = arm_bits(word, 16, 4);
	uint32_t to = arm_bits(word, 8, 4);

	if (to == ARM_PC) /* a comparison */
		return INSTRUCTION(ARM_OTHER);
	if ((head & 0xfbe0) == 0xf100 || (head & 0xfbe0) == 0xf1a0) /* add, sub */
		return arm_set(to, from, negated_unless(!arm_bits(head, 7, 1), coded));
	if ((head & 0xfbf0) == 0xf200 || (head & 0xfbf0) == 0xf2a0) /* addw, subw */
		return arm_set(to, from, negated_unless(!arm_bits(head, 7, 1), plain));
	return (head & 0xfbef) == 0xf04f ? arm_set(to, ARM_ZERO, coded) /* mov */ : clobber(to);
}

static struct arm_instruction decode_wide(uint32_t word, uint32_t pc)
{
	uint32_t head = word >> 16;
	uint32_t first = arm_bits(word, 12, 4);
	uint32_t second = arm_bits(word, 8, 4);
	bool is_load = arm_bits(head, 4, 1);

	if ((word & 0xf8008000) == 0xf0008000)
		return decode_wide_branch(word, pc);
	if ((head & 0xf800) == 0xf000 || (head & 0xfe00) == 0xea00)
		return decode_wide_arithmetic(word);
	if ((head & 0xffef) == 0xf8cd) /* ldr, str [sp, #n] */
		return arm_transfer(is_load, 1U << first, arm_bits(word, 0, 12), true, false);
	if ((head & 0xffef) == 0xf84d && arm_bits(word, 11, 1)) /* the same, and sp may move */
		return arm_transfer(is_load, 1U << first,
				    negated_unless(arm_bits(word, 9, 1), arm_bits(word, 0, 8)),
				    arm_bits(word, 10, 1), arm_bits(word, 8, 1));
	if ((head & 0xfe4f) == 0xe84d && (head & 0x120)) /* ldrd, strd */
		return arm_transfer(is_load, first < second ? 1U << first | 1U << second : 0,
				    negated_unless(arm_bits(head, 7, 1), 4 * arm_bits(word, 0, 8)),
				    arm_bits(head, 8, 1), arm_bits(head, 5, 1));
	if ((word & 0xfff0ffe0) == 0xe8d0f000) /* tbb, tbh */
		return clobber(ARM_PC);
	if ((word & 0xff70f000) == 0xf850f000) /* ldr pc */
		return jump_through(arm_bits(head, 0, 4));
	return word >> 28 == ALWAYS ? decode_lists(word) : INSTRUCTION(ARM_OTHER);
}

uint32_t arm_immediate(uint32_t word)
{
	return rotate_right(arm_bits(word, 0, 8), 2 * arm_bits(word, 8, 4));
}

static struct arm_instruction decode_arithmetic(uint32_t word)
{
	uint32_t kind = arm_bits(word, 20, 8) & ~1U;
	uint32_t to = arm_bits(word, 12, 4);

	if (kind == 0x28 || kind == 0x24) /* add, sub */
		return arm_set(to, arm_bits(word, 16, 4),
			       negated_unless(kind == 0x28, arm_immediate(word)));
	if (kind == 0x3a) /* mov rd, #n */
		return arm_set(to, ARM_ZERO, arm_immediate(word));
	if (kind == 0x1a && !arm_bits(word, 4, 8)) /* mov */
		return arm_set(to, arm_bits(word, 0, 4), 0);
	/* In comparisons, hints, multiplications and the like, that field is no destination. */
	if ((kind & 0x18) == 0x10 || (word & 0x02000090) == 0x90)
		return INSTRUCTION(ARM_OTHER);
	return clobber(to);
}

static struct arm_instruction decode_arm(uint32_t word, uint32_t pc)
{
	uint32_t first = arm_bits(word, 12, 4);
	bool is_before = arm_bits(word, 24, 1);
	bool is_up = arm_bits(word, 23, 1);
	bool writes_back = !is_before || arm_bits(word, 21, 1);

	if (word >> 28 > ALWAYS)
		return INSTRUCTION(word >> 25 == 0x7d ? ARM_CALL /* blx */ : ARM_OTHER);
	if (arm_bits(word, 24, 4) == 0xb || (word & 0x0ffffff0) == 0x012fff30) /* bl, blx */
		return INSTRUCTION(ARM_CALL);
	if (arm_bits(word, 24, 4) == 0xa) /* b */
		return arm_branch(pc + 4 * arm_sign_extend(word, 24), word >> 28 != ALWAYS);
	if (arm_bits(word, 24, 4) == 0xf) /* svc */
		return INSTRUCTION(ARM_SYSTEM_CALL);
	if ((word & 0x0ffffff0) == 0x012fff10) /* bx */
		return arm_set(ARM_PC, arm_bits(word, 0, 4), 0);
	if ((word & 0x0ff000f0) == 0x07f000f0) /* udf */
		return INSTRUCTION(ARM_TRAP);
	if ((word & 0x0e4f0000) == 0x040d0000) /* ldr, str [sp] */
		return arm_transfer(arm_bits(word, 20, 1), 1U << first,
				    negated_unless(is_up, arm_bits(word, 0, 12)), is_before,
				    writes_back);
	if ((word & 0x0e5f00d0) == 0x004d00d0) /* ldrd, strd [sp] */
		return arm_transfer(
			!arm_bits(word, 5, 1), arm_bits(3U << first, 0, 16),
			negated_unless(is_up, arm_bits(word, 8, 4) << 4 | arm_bits(word, 0, 4)),
			is_before, writes_back);
	if ((word & 0x0c50f000) == 0x0410f000 && (word & 0x02000010) != 0x02000010) /* ldr pc */
		return jump_through(arm_bits(word, 16, 4));
	return arm_bits(word, 26, 2) ? decode_lists(word) : decode_arithmetic(word);
}

struct arm_instruction arm_decode(uint32_t word, uint32_t address)
{
	bool is_thumb = address & 1;
	bool is_narrow = is_thumb && arm_bits(word, 11, 5) < 0x1d;
	/* An instruction sees the program counter two instructions ahead. */
	struct arm_instruction instruction =
		is_narrow  ? decode_narrow(arm_bits(word, 0, 16), address + 4)
		: is_thumb ? decode_wide(rotate_right(word, 16), address + 4)
			   : decode_arm(word, address + 8);

	instruction.size = is_narrow ? 2 : 4;
	instruction.stride = sizeof(uint32_t);
	return instruction;
}

bool arm_follows_call(uint32_t word, uint32_t address)
{
	struct arm_instruction wide = arm_decode(word, address - 4);
	struct arm_instruction narrow = arm_decode(word >> 16, address - 2);

	return (wide.operation == ARM_CALL && wide.size == 4) ||
	       (narrow.operation == ARM_CALL && narrow.size == 2);
}

bool arm_loads_constant(uint32_t word, uint32_t address, uint32_t place)
{
	bool is_thumb = address & 1;
	uint32_t wide = is_thumb ? rotate_right(word, 16) : word;
	uint32_t distance = (place & ~1U) - ((address + (is_thumb ? 4 : 8)) & ~3U);

	if (is_thumb && (word & 0xf800) == 0x4800) /* ldr */
		return distance - 4 * arm_bits(word, 0, 8) < 4;
	if (wide >> 16 == (is_thumb ? 0xf8df : 0xe59f)) /* ldr */
		return distance - arm_bits(wide, 0, 12) < 4;
	return (wide & 0xffbf0e00) == 0xed9f0a00 && /* vldr */
	       distance - 4 * arm_bits(wide, 0, 8) < 4U << arm_bits(wide, 8, 1);
}
