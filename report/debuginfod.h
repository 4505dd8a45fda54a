/* Debug files from the network. The library is loaded only on request: it brings all of curl. */
#pragma once

#include "common/elf_file.h"

struct debuginfod;

struct debuginfod *debuginfod_open(struct error *error);
void debuginfod_close(struct debuginfod *debuginfod);

/* NULL if no server has it. */
struct elf_file *debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id);
