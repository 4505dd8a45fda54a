/* A line on a terminal that says how far a long read has got. */
#pragma once

#include <stdint.h>
#include <time.h>

struct progress {
	const char *name;
	uint64_t size; /* 0 for a pipe */
	clockid_t clock;
	uint64_t next_ns;
	uint64_t shown_count;
};

struct progress progress_start(const char *name, int fd);
void progress_show(struct progress *progress, uint64_t bytes_read);

/* Erases the line. */
void progress_end(struct progress *progress);
