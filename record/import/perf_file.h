/* A perf.data file, in its file or its pipe form, as a run of the kernel's records. */
#pragma once

#include <zstd.h>

#include "common/error.h"
#include "record/import/byte_stream.h"
#include "record/import/description.h"

struct perf_file {
	struct description description; /* in the pipe form, it grows as records are read */
	uint64_t written_ns;            /* when the file was last changed, on the wall clock */

	int fd;
	int read_errno;
	void *mapping;
	size_t mapping_size;
	byte_buffer piped; /* a file form that came through a pipe */
	struct byte_stream outer;
	struct byte_stream inner; /* of decompressed records */
	ZSTD_DStream *decompressor;
	ZSTD_inBuffer compressed;
	bool is_corrupt;
	bool has_more_output;
	bool has_ended_round;
};

enum perf_step {
	PERF_STEP_RECORD,
	/* No later record is older than the newest one of the round before the one that now ends.
	 */
	PERF_STEP_ROUND,
	PERF_STEP_DONE,
	PERF_STEP_FAILED,
};

/* The descriptor must outlast the file. Call perf_file_deinit even after a failure. */
bool perf_file_init(struct perf_file *file, int fd, struct error *error);
void perf_file_deinit(struct perf_file *file);

/* A record stays valid until two rounds have ended and the next record is asked for. */
enum perf_step perf_file_next(struct perf_file *file, const struct perf_event_header **record,
			      struct error *error);
