/* All that unwinding needs to know of an architecture. It is a table, so any build has them all. */
#pragma once

#include "common/cursor.h"
#include "common/vector.h"
#include "format/trace.h"
#include "record/stacks/frame_rule.h"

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

struct elf_file;
struct unwind_request;

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_size;
	uint64_t code_address_mask; /* the bits that are part of a code address on any kernel */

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

	/* If set, this does the work of unwind_stack. */
	enum stack_end (*unwind)(const struct unwind_request *request, u64_vector *locations);

	/*
	 * The code that a signal handler returns to, where that has no unwind table, and how far
	 * above its stack pointer the interrupted registers are. NULL if there is always a table.
	 */
	const char *signal_return;
	uint8_t signal_return_size;
	uint16_t signal_registers_offset;

	/* Whether `before`, the ARCH_CALL_BYTES up to `address`, end with a call, and to where. */
	enum call_kind (*call_before)(const uint8_t *before, uint64_t address, uint64_t *target);

	/* The instructions by which a function sets up its frame pointer. */
	const char *frame_setup;
	uint8_t frame_setup_size;
	const char *frame_move; /* its second half, where calls push the return address; or NULL */

	/*
	 * Finds the next stub in a PLT whose bytes from `*address` on are `code`, and moves both
	 * past its jump. Gives where the stub starts, and the GOT slot that it jumps through.
	 */
	bool (*next_plt_stub)(struct cursor *code, uint64_t *address, uint64_t *start,
			      uint64_t *slot);

	/* The frame at `offset` into a PLT for which the linker wrote no unwind table. */
	bool (*plt_frame)(struct cursor plt, uint64_t offset, struct bare_frame *frame);

	/* If set, tries to work out the frame at an ELF address from the instructions after it. */
	bool (*read_frame)(const struct elf_file *file, uint64_t address, bool is_return,
			   union frame_rule *rule);

	/* If set: whether a new thread starts here, under a table that is true only of its parent.
	 */
	bool (*is_after_clone)(const struct elf_file *file, uint64_t offset);

	/* If the function in `code` only passes control on, finds to where. */
	bool (*tail_jump)(struct cursor code, uint64_t address, uint64_t *target);

	/* Only in the table of the machine that we run on: dependent additions, for timing. */
	void (*run_integer_chain)(uint64_t rounds);
	void (*run_float_chain)(uint64_t rounds);
};

extern const struct arch arch_x86_64;
extern const struct arch arch_arm64;
extern const struct arch arch_arm;

/* By the name that `uname -m` gives; NULL if we have no table for it. */
const struct arch *arch_by_name(const char *machine);
const struct arch *arch_by_elf_machine(uint16_t machine);

/* What this program was compiled for, or NULL. */
const struct arch *arch_native(void);
