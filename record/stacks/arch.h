/* All that unwinding needs to know of an architecture. It is a table, so any build has them all. */
#pragma once

#include "common/cursor.h"

#define ARCH_MAX_REGISTERS 33
#define ARCH_CALL_BYTES 8
#define ARCH_CHAIN_LENGTH 100 /* instructions in one round of a timed chain */

enum call_kind {
	CALL_NONE,
	CALL_INDIRECT,
	CALL_DIRECT
};

/* A frame that has no unwind table, as its instructions show it. */
struct bare_frame {
	uint32_t stack_bytes; /* from the stack pointer up to the caller's */
};

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_size;
	uint64_t code_address_mask; /* clears a signature from a return address */

	/* Registers: those that perf can copy, and the DWARF column of each bit, or -1. */
	uint64_t perf_register_mask;
	const int8_t *column_of_perf_bit;
	uint8_t pc_perf_bit;
	uint8_t column_count;
	uint8_t sp_column;
	uint8_t fp_column;
	uint8_t return_column;
	bool has_link_register; /* then `return_column` is that; else it is the program counter */
	uint64_t preserved_columns; /* a callee leaves these alone unless it says otherwise */

	/* What 32-bit tasks on this architecture are, or NULL. */
	const struct arch *compat;

	/* Whether `before`, the ARCH_CALL_BYTES up to `address`, end with a call, and to where. */
	enum call_kind (*call_before)(const uint8_t *before, uint64_t address, uint64_t *target);

	/* The instructions by which a function sets up its frame pointer. */
	const char *frame_setup;
	uint8_t frame_setup_size;

	/*
	 * Finds the next stub in a PLT whose bytes from `*address` on are `code`, and moves both
	 * past its jump. Gives where the stub starts, and the GOT slot that it jumps through.
	 */
	bool (*next_plt_stub)(struct cursor *code, uint64_t *address, uint64_t *start,
			      uint64_t *slot);

	/* The frame at `offset` into a PLT for which the linker wrote no unwind table. */
	bool (*plt_frame)(struct cursor plt, uint64_t offset, struct bare_frame *frame);

	/* If the function in `code` only passes control on, finds to where. */
	bool (*tail_jump)(struct cursor code, uint64_t address, uint64_t *target);

	/* Only in the table of the machine that we run on: dependent additions, for timing. */
	void (*run_integer_chain)(uint64_t rounds);
	void (*run_float_chain)(uint64_t rounds);
};

extern const struct arch arch_x86_64;
extern const struct arch arch_arm64;

/* By the name that `uname -m` gives; NULL if we have no table for it. */
const struct arch *arch_by_name(const char *machine);
const struct arch *arch_by_elf_machine(uint16_t machine);

/* What this program was compiled for, or NULL. */
const struct arch *arch_native(void);
