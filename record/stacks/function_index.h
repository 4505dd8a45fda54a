/*
 * Where a binary's functions start and end, from `.eh_frame`, which stripping leaves in place.
 * libdw gives only the bounds of one row of a function's table.
 */
#pragma once

#include "common/cursor.h"
#include "common/elf_file.h"

struct scanned_function {
	uint64_t start;
	uint64_t end;
};

/* Zeroed is ready: the index is read when it is first needed. */
struct function_index {
	bool is_loaded;
	struct cursor table; /* of `.eh_frame_hdr` */
	uint64_t table_base;
	u32_vector sizes; /* of its functions, as far as they have been read */
	VECTOR(struct scanned_function) scanned; /* where there is no such table */
};

/* The last function that starts at or before `address`, which it need not cover. */
bool function_index_find(struct function_index *index, const struct elf_file *file,
			 uint64_t address, struct scanned_function *function);

/* Whether the linker wrote the index. If not, it is made by reading the whole of `.eh_frame`. */
bool function_index_is_in_file(struct function_index *index, const struct elf_file *file);
void function_index_deinit(struct function_index *index);
