/* Names in the running kernel, its modules and its BPF programs. */
#pragma once

#include "record/stacks/kallsyms.h"

/* The core kernel, a module, or all BPF programs. */
struct kernel_part {
	char *name;
	char build_id[BUILD_ID_TEXT_SIZE];
	/* Addresses are stored relative to this, which keeps KASLR a secret. 0 if it is unknown. */
	uint64_t base;
	uint64_t folder_id; /* a module that is loaded again gets another folder in sysfs */
};

typedef VECTOR(struct kernel_function) kernel_functions;

/* Zeroed is ready. */
struct kernel_names {
	bool is_ready;
	uint64_t text_start;
	struct symbol_bpf *program; /* NULL where it can't be loaded; then `table` is */
	struct kallsyms table;
	kernel_functions answers;  /* sorted; of the core, which never changes */
	kernel_functions programs; /* BPF functions, which were there at `checked_ns` or since */
	VECTOR(struct kernel_part) parts;
	uint64_t checked_ns;
	bool is_in_doubt; /* code was unloaded at some time before that */
};

struct kernel_place {
	char *name; /* to be freed */
	size_t part;
	uint32_t offset;        /* of the address in the function */
	uint64_t start_in_part; /* 0 if the part's base is unknown */
};

/*
 * Call before naming a sample. Returns whether earlier answers and parts are void, because a module
 * or a BPF program has gone and another may be in its place.
 */
bool kernel_names_advance(struct kernel_names *names, uint64_t time_ns);

/* `address` is that of a location. */
bool kernel_names_find(struct kernel_names *names, uint64_t address, struct kernel_place *place);
void kernel_names_deinit(struct kernel_names *names);

/* Of the running kernel. `text` is left alone if it has none. */
void kernel_read_build_id(char *text);
