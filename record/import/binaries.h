/*
 * Connects an imported recording's mappings to code and names: from `--symbols`, from the recording
 * itself, or from this machine where that provably has the same files.
 */
#pragma once

#include "common/symbol_store.h"
#include "record/collector.h"
#include "record/import/perf_file.h"
#include "record/sources/decoder.h"

struct binaries {
	struct module_origin origin;
	struct perf_file *file;
	struct decoder *decoder;
	struct symbol_store *store;
	/* One moment on the recording's clock and on the wall's, read when first needed. */
	uint64_t own_ns;
	uint64_t wall_ns;
	bool has_met_later_build;
};

void binaries_init(struct binaries *binaries, struct perf_file *file, struct decoder *decoder,
		   struct symbol_store *store);

/* Applies a MMAP or MMAP2 record. False if it is malformed. */
bool binaries_map(struct binaries *binaries, const struct perf_event_header *record,
		  const struct stream *stream);
