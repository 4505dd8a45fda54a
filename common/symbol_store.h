/* The files and folders given with `--symbols`, searched by build id. */
#pragma once

#include "common/elf_file.h"
#include "common/interner.h"

/* A build may be there twice: stripped, and as a debug file whose code has been taken out. */
enum store_need {
	STORE_CODE,
	STORE_NAMES,
	STORE_NEEDS
};

struct stored_file {
	char *path;
	char build_id[BUILD_ID_TEXT_SIZE];
	int worth[STORE_NEEDS];
};

/* Zeroed is empty. */
struct symbol_store {
	string_vector paths; /* as given */
	VECTOR(struct stored_file) files;
	struct interner reported;
};

/* Reads the headers of every ELF file under `paths`. */
bool symbol_store_load(struct symbol_store *store, struct error *error);
void symbol_store_deinit(struct symbol_store *store);

/*
 * The best file for the binary that was at `path`, or NULL. One of the same name from another build
 * is reported, and not used. Only a binary without a build id is matched by name, with a warning.
 */
struct elf_file *symbol_store_open(struct symbol_store *store, const char *build_id,
				   const char *path, enum store_need need);

/* In a vmlinux, the address of `_stext`, or of `_text`. */
uint64_t vmlinux_text_start(const struct elf_file *vmlinux, bool is_text);
