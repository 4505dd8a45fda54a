/*
 * An Arm CPU whose registers hold marks instead of values. A mark says "what register R held at the
 * start, plus N", or "the word in memory at that address". Running a function's return on it, or
 * its unwind table, shows where the caller's registers are in any sample at that address.
 */
#pragma once

#include "common/elf_file.h"
#include "common/map.h"
#include "record/stacks/arm_code.h"

#define ARM_MARKS 0xe0000000U /* marks lie above this, and so above any address in a file */
#define ARM_MARK_IS_LOADED 0x10000000U
#define ARM_MARK_SPAN 0x01000000U
#define ARM_UNKNOWN arm_mark_of(ARM_PC)
#define ARM_MAX_STORES 12
#define ARM_WINDOW_SIZE 1024

struct arm_machine {
	uint32_t address; /* of the next instruction */
	uint32_t registers[ARM_ZERO + 1];
	uint32_t store_count; /* only of the frame pointers and the link register */
	struct {
		uint32_t address;
		uint32_t value;
	} stores[ARM_MAX_STORES];
};

static inline uint32_t arm_mark_of(uint32_t reg)
{
	return ARM_MARKS + reg * ARM_MARK_SPAN + ARM_MARK_SPAN / 2;
}

static inline bool arm_mark_is_loaded(uint32_t mark)
{
	return mark >= (ARM_MARKS | ARM_MARK_IS_LOADED);
}

/* The register that a mark is an offset from; ARM_PC if there is none. */
static inline uint32_t arm_mark_base(uint32_t mark)
{
	return mark < ARM_MARKS || arm_mark_is_loaded(mark) ? ARM_PC
							    : (mark - ARM_MARKS) / ARM_MARK_SPAN;
}

/* Each register holds its own mark. */
struct arm_machine arm_machine_at(uint32_t address);
uint32_t arm_machine_load(const struct arm_machine *machine, uint32_t address);

/*
 * For a machine that has returned: how many bytes below the stack pointer `reg` was loaded from;
 * 0 if it has what `origin` had at the start; or -1.
 */
int32_t arm_machine_depth(const struct arm_machine *machine, uint32_t reg, uint32_t origin);

/* The ways through a file's code. Zeroed, with `file` and `decode` set, has none. */
struct arm_paths {
	const struct elf_file *file;
	struct arm_instruction (*decode)(uint32_t word, uint32_t address);
	VECTOR(struct arm_machine) pending; /* push a machine to have it run */
	struct map visited;
	uint32_t window_address;
	size_t window_size;
	uint8_t window[ARM_WINDOW_SIZE + sizeof(uint32_t)];
};

enum arm_stop {
	ARM_STOP_NONE_LEFT,
	ARM_STOP_RETURN,
	ARM_STOP_CALL,
	ARM_STOP_JUMP, /* to a computed address */
	ARM_STOP_EXIT, /* of the thread */
};

/* Runs the next pending machine that gets anywhere. No instruction is run twice. */
enum arm_stop arm_paths_next(struct arm_paths *paths, struct arm_machine *machine);
bool arm_paths_read(struct arm_paths *paths, uint32_t address, uint32_t *word);
void arm_paths_deinit(struct arm_paths *paths);
