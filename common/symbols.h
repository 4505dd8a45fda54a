/*
 * A table from addresses to function names. An address that no symbol covers has no name: the
 * nearest one is never a guess. Names from ELF stay in their file until they are asked for.
 */
#pragma once

#include "common/buffer.h"
#include "common/elf_file.h"

#define SYMBOL_MAX_NAME 4096
#define SYMBOL_MAX_SIZE ((1U << 28) - 1)

struct symbol {
	uint64_t start;
	uint32_t name; /* an offset into its string table */
	uint32_t size : 28;
	uint32_t strings : 2; /* 0 for `own_names`, else 1 + an index into `string_tables` */
	uint32_t is_local : 1;
	uint32_t is_label : 1; /* it has no size of its own, and ends where the next starts */
};

struct string_table {
	const struct elf_file *file;
	uint64_t offset;
	uint64_t size;
};

/* Zeroed is empty. Add symbols, call symbols_sort, then look up. */
struct symbols {
	VECTOR(struct symbol) sorted;
	VECTOR(struct string_table) string_tables;
	VECTOR(struct elf_file *) own_files;
	byte_buffer own_names;
	const char *origin; /* the best source that was added, for `rep --modules`; or NULL */

	/* For names that come without their binary: a file offset plus this is their address. */
	bool has_offset_bias;
	uint64_t offset_bias;
};

/* A size of 0 makes a label. */
void symbols_add(struct symbols *symbols, uint64_t start, uint64_t size, const char *name);

/* Adds the file's SHT_SYMTAB or SHT_DYNSYM, if it has that. The file must outlive the table. */
bool symbols_add_section(struct symbols *symbols, const struct elf_file *file, uint32_t type);

/* Adds the best names that a binary has or leads to; see debug_file_find for `root` and `path`. */
void symbols_add_binary(struct symbols *symbols, const struct elf_file *binary, const char *root,
			const char *path);

/* A sorted table of a file that is not the one that ran. It owns the file. */
struct symbols *symbols_create_from(struct elf_file *file);

void symbols_sort(struct symbols *symbols);

/* Makes the addresses of a sorted table count from `base`, and drops those before it. */
void symbols_rebase(struct symbols *symbols, uint64_t base);
void symbols_deinit(struct symbols *symbols);
void symbols_destroy(struct symbols *symbols);

const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* The best of the names at that symbol's address, demangled; NULL if none can be read. */
char *symbols_name(const struct symbols *symbols, const struct symbol *symbol);

/* Without a version suffix or parameters. */
char *symbol_demangle(const char *name);
