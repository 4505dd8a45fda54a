/* The whole of /proc/kallsyms, as a table. */
#pragma once

#include "common/symbols.h"

#define KERNEL_CORE_NAME "[kernel]"

struct kernel_function {
	uint64_t start;
	char *name;
	char *part;    /* KERNEL_CORE_NAME, or a module such as "[ext4]" */
	uint64_t size; /* 0 if it is unknown */
};

/* Zeroed is empty. Each name is stored as the file has it: `name`, or `name\t[module]`. */
struct kallsyms {
	struct symbols symbols;
};

/* Adds one line, which it changes. Call symbols_sort after the last. */
void kallsyms_add_line(struct kallsyms *table, char *line);
void kallsyms_load(struct kallsyms *table);
bool kallsyms_find(const struct kallsyms *table, uint64_t address,
		   struct kernel_function *function);

/* Reads only as far as that function or label. 0 where addresses are hidden from us. */
uint64_t kallsyms_address_of(const char *name);
