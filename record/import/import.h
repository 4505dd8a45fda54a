/* `rec --import`: a perf.data file as the source, through the same decoder, unwinder and writer. */
#pragma once

#include "common/symbol_store.h"
#include "record/settings.h"

struct import_settings {
	const char *path; /* NULL unless it was asked for */
	struct symbol_store store;
};

extern const struct cli_option import_options[];

bool import_run(struct import_settings *import, const struct settings *settings,
		struct error *error);
