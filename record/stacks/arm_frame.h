/*
 * How to get from a frame of 32-bit Arm code to its caller's.
 *
 * `.ARM.exidx` describes a function only while it makes calls, and a sample may find it half way
 * through its prologue or epilogue. So the code is followed from the address on, until it returns,
 * or until it makes a call and the table holds. Without a table, the prologue stands in.
 */
#pragma once

#include "common/elf_file.h"
#include "record/stacks/frame_rule.h"

/*
 * Thumb and Arm code have different frame pointers, so this has one slot more than a frame_rule.
 * Slots count words down from the caller's stack pointer; 0 is the register itself.
 */
#define ARM_SLOT_BITS 10
#define ARM_SLOT_LOST ((1U << ARM_SLOT_BITS) - 1)
#define ARM_OFFSET_BITS 26

union arm_rule {
	uint64_t bits;
	struct {
		uint64_t kind : 4; /* RULE_GENERAL, _SIGNAL, _ROOT, _NO_INFO or _NOT_A_RETURN */
		uint64_t base : 4;
		/* From `base` to the caller's stack pointer, or to a signal's saved registers. */
		int64_t offset : ARM_OFFSET_BITS;
		uint64_t return_slot : ARM_SLOT_BITS;
		uint64_t thumb_fp_slot : ARM_SLOT_BITS;
		uint64_t fp_slot : ARM_SLOT_BITS;
	};
};

/* A return address has its Thumb bit. An interrupted address has none: perf leaves it out. */
union arm_rule arm_frame_rule(const struct elf_file *file, uint32_t address, bool is_return);
