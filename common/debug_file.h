/* Finds what was stripped from a binary. A file from another build is never returned. */
#pragma once

#include "common/elf_file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* `root` is "" or the root folder of a process in another mount namespace. */
struct elf_file *debug_file_by_build_id(const char *root, const char *build_id);

/* By build id, then by `.gnu_debuglink` around `path`; under `root`, then under our own. */
struct elf_file *debug_file_find(const struct elf_file *binary, const char *root, const char *path);

/* The symbols that Fedora and Android pack into `.gnu_debugdata`. */
struct elf_file *debug_file_embedded(const struct elf_file *binary);
