/*
 * The function table of a Go program (`.gopclntab`, Go 1.18 and later). It survives stripping, and
 * has each function's name and its frame size at every address.
 */
#pragma once

#include "common/cursor.h"
#include "common/elf_file.h"

struct go_table {
	struct cursor names;
	struct cursor pc_values;
	struct cursor functions;
	uint64_t text_start;
	uint32_t function_count;
	uint8_t instruction_size;
	bool has_start_lines;
};

struct go_function {
	uint64_t start;
	uint64_t end;
	const char *name;
	uint32_t frame_sizes; /* an offset into `pc_values` */
	bool is_root;
	bool switches_stack;
};

/* The table lives as long as the file. */
bool go_table_init(struct go_table *table, const struct elf_file *file);
bool go_table_function(const struct go_table *table, uint32_t index, struct go_function *function);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* How far the stack pointer is below where it was at the function's entry. */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
			 uint64_t address, uint32_t *size);
