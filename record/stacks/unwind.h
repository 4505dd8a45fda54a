/*
 * Turns copied registers and stack bytes into frames. Most steps apply a small cached rule, and
 * track only the stack and frame pointers. A frame that no such rule describes goes through libdw.
 * If that needs a register that the fast steps did not track, the whole stack does.
 *
 * Frames are never invented: a stack that can't be followed ends, and says why.
 */
#pragma once

#include "format/trace.h"
#include "record/stacks/address_space.h"
#include "record/stacks/registers.h"

/* Leaves room for kernel frames. */
#define UNWIND_MAX_DEPTH (TRACE_MAX_DEPTH - 2048)

struct remembered_frame {
	uint64_t sp;
	uint64_t pc;
	uint64_t location;
	union frame_rule rule;
};

typedef VECTOR(struct remembered_frame) remembered_frames;

/*
 * The frames of an earlier stack. Where a return address turns up at the same place again, its rule
 * is known without a look-up, and the CPU can fetch the next ones ahead. Every return address is
 * still read from the new stack, so nothing is taken over on trust. Zeroed is empty.
 */
struct unwind_memory {
	remembered_frames frames;
	remembered_frames spare;
	uint64_t space_version;
};

void unwind_memory_deinit(struct unwind_memory *memory);

struct unwind_request {
	struct unwind_memory *memory;
	const struct arch *arch;
	const struct address_space *space;
	struct module_set *modules;
	struct registers registers;
	struct stack_copy stack;
	bool only_general; /* the slow way, which tests compare with the fast one */
};

/* Appends locations, leaf first. */
enum stack_end unwind_stack(const struct unwind_request *request, u64_vector *locations);
