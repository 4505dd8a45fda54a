/* The names that simpleperf and hiperf store in a recording, for the addresses that it has. */
#pragma once

#include "common/cursor.h"
#include "common/interner.h"
#include "common/symbols.h"

struct embedded_symbol {
	uint64_t start;
	uint32_t size;
	const char *name;
};

struct embedded_file {
	const char *build_id;
	uint64_t code_address; /* of the first code in the file */
	uint64_t code_offset;
	bool has_code_offset; /* without it, a mapping starts at `code_address` */
	bool is_absolute;     /* symbols are at run-time addresses: the kernel's, or JIT code */
	VECTOR(struct embedded_symbol) symbols;
	uint64_t lowest; /* start of a symbol */
};

/* Zeroed is empty. */
struct embedded_names {
	struct interner paths;
	struct interner texts;
	VECTOR(struct embedded_file) files; /* by path */
};

void embedded_names_add_simpleperf(struct embedded_names *names, struct cursor section);
void embedded_names_add_simpleperf_2(struct embedded_names *names, struct cursor section);
void embedded_names_add_hiperf(struct embedded_names *names, struct cursor section);
void embedded_names_deinit(struct embedded_names *names);

/* NULL if there is none for the path. */
struct embedded_file *embedded_names_find(struct embedded_names *names, const char *path);

/* A new table, with `base` taken off each address. */
struct symbols *embedded_file_symbols(const struct embedded_file *file, uint64_t base);
