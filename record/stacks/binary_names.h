/* Which function an address in one binary belongs to: by PLT, symbols, or unwind table. */
#pragma once

#include "record/stacks/function_index.h"
#include "record/stacks/plt.h"

struct binary_names {
	struct elf_file *file;   /* NULL if it could not be read */
	struct symbols *symbols; /* NULL until loaded, unless an imported file brought them */
	struct plt plt;
	struct function_index functions;
};

/* See debug_file_find for `root` and `path`. */
void binary_names_load(struct binary_names *names, const char *root, const char *path);

/* The address at a file offset, as the symbols count it; false if only the offset is known. */
bool binary_names_address(const struct binary_names *names, uint64_t offset, uint64_t *address);

/* Where the function starts; the address itself if nothing says. Cheap, unlike its name. */
uint64_t binary_names_start(struct binary_names *names, uint64_t address);

/* To be freed; NULL if it has none. */
char *binary_names_name(struct binary_names *names, uint64_t address);
void binary_names_deinit(struct binary_names *names);
