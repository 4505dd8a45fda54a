/* libunwind, which shares no code with libdw or with us, over the same registers and stack copy. */
#pragma once

#include "record/stacks/unwind.h"

struct unwind_oracle;

struct unwind_oracle *unwind_oracle_create(void);
void unwind_oracle_destroy(struct unwind_oracle *oracle);

/*
 * Appends each frame's address, leaf first. False unless libunwind reached the root with a table
 * for every frame: without one it follows frame pointers, and doesn't say so.
 */
bool unwind_oracle_run(struct unwind_oracle *oracle, const struct unwind_request *request,
		       u64_vector *addresses);
