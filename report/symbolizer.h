/*
 * More names than the trace has, from files on this machine: those given with `--symbols`, the
 * system's debug folder, and on request debuginfod. A file is used only if its build id matches.
 */
#pragma once

#include "common/cli.h"
#include "common/symbol_store.h"
#include "report/model.h"
#include "report/source_lines.h"

/* Zeroed is ready for symbolizer_open. */
struct symbolizer {
	struct symbol_store store;
	bool uses_debuginfod;
	bool wants_lines;
	struct debuginfod *debuginfod;
	VECTOR(struct module_sources *) modules;
};

extern const struct cli_option symbolizer_options[];

bool symbolizer_open(struct symbolizer *symbolizer, struct error *error);
void symbolizer_deinit(struct symbolizer *symbolizer);

/* The name at an address in a module, to be freed; or NULL. */
char *symbolizer_name(struct symbolizer *symbolizer, struct model *model, uint32_t module,
		      uint64_t address);

/* See source_lines_find. Leaves `frames` empty where there is no debug information. */
void symbolizer_lines(struct symbolizer *symbolizer, struct model *model, uint32_t module,
		      uint64_t address, source_frames *frames);
