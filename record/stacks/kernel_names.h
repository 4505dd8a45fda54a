/* Names in the running kernel, its modules and its BPF programs. */
#pragma once

#include "common/symbols.h"

/* The core kernel, or a module. Addresses count from `base`, which keeps KASLR a secret. */
struct kernel_part {
	char *name; /* "[kernel]", "[ext4]" */
	char build_id[BUILD_ID_TEXT_SIZE];
	uint64_t base;
	struct symbols symbols;
	uint64_t end;
};

/* Zeroed is ready: the names are read when they are first needed. */
struct kernel_names {
	bool is_loaded;
	VECTOR(struct kernel_part) parts;
};

/* Adds one line of /proc/kallsyms, which it changes. Call kernel_names_sort after the last. */
void kernel_names_add_line(struct kernel_names *names, char *line);
void kernel_names_sort(struct kernel_names *names);

/* The name of the function at a location's address, to be freed; or NULL. */
char *kernel_names_find(struct kernel_names *names, uint64_t address, size_t *part,
			uint64_t *start);
void kernel_names_deinit(struct kernel_names *names);
