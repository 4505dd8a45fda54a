/* From an address to its inlined functions and source lines, through libdw. */
#pragma once

#include "common/elf_file.h"

/* Text lasts as long as the `source_lines`. */
struct source_frame {
	const char *
		name; /* as the linker would know it; NULL for the function that holds the others */
	const char *file; /* NULL if unknown */
	int line;
};

typedef VECTOR(struct source_frame) source_frames;

struct source_lines;

/* NULL if the file has no debug information. The file must outlive it. */
struct source_lines *source_lines_create(const struct elf_file *file);
void source_lines_destroy(struct source_lines *lines);

/* Appends the real function, then each that is inlined into it, with where each of them is. */
void source_lines_find(struct source_lines *lines, uint64_t address, source_frames *frames);
