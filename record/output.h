/*
 * The file that a trace goes to. A trial shows early whether it can be created, but nothing stays
 * in its folder until the first write: an earlier trace survives a failed start, and becomes
 * FILE.old after a good one.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/error.h"
#include "record/disk_sync.h"

struct output {
	char *path; /* as the user gave it */
	int fd;
	int folder_fd;           /* -1 for a pipe or a device */
	char *name;              /* within that folder */
	char *temporary_name;    /* while the first bytes are being written */
	bool is_trial;           /* `fd` only holds the place of the file's descriptor */
	bool can_stall;          /* a pipe or a socket */
	bool is_named_at_finish; /* for a conversion, which may fail late and can be repeated */
	bool is_nameless;        /* until then */
	struct disk_sync sync;
	bool must_sync; /* even if it was written in a moment */
	uint64_t synced_ns;
};

/* Call output_deinit even after a failure. "-" is standard output. */
bool output_init(struct output *output, const char *path, struct error *error);

/* Beside `run.trc`, the first of `run.1.trc`, `run.2.trc`, ... that does not exist. */
bool output_init_numbered(struct output *output, const struct output *main, struct error *error);

bool output_write(struct output *output, const void *bytes, size_t size, struct error *error);
bool output_finish(struct output *output, struct error *error);
void output_deinit(struct output *output);

bool output_is_stdout(const struct output *output);
bool output_path_is_stdout(const char *path);
