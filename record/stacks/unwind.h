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

struct unwind_request {
	const struct arch *arch;
	const struct address_space *space;
	struct module_set *modules;
	struct registers registers;
	struct stack_copy stack;
	bool only_general; /* the slow way, which tests compare with the fast one */
};

/* Appends locations, leaf first. */
enum stack_end unwind_stack(const struct unwind_request *request, u64_vector *locations);
