/*
 * The names that a JIT compiler appends to /tmp/perf-PID.map, as lines of `START SIZE NAME`. A
 * later line replaces earlier ones that it overlaps. The lines have no times, so the map is read in
 * the steps in which the drain thread saw it grow.
 */
#pragma once

#include "common/buffer.h"

/* -1 unless the map is a regular file that this very process can have written. */
int perf_map_open(uint32_t pid);

struct jit_function {
	uint64_t start;
	uint64_t end;
	uint64_t step;    /* that brought it, from 1 */
	uint64_t segment; /* these two are the namer's */
	uint32_t id;
	char name[];
};

/* Zeroed, with `fd` set, is empty. */
struct perf_map {
	int fd;
	uint64_t step_count;
	uint64_t size_read;
	bool is_within_line;    /* whose start was skipped */
	byte_buffer last_bytes; /* if they change, the file has been written anew */
	void *settled;          /* search trees of jit_function */
	void *fresh;            /* from the latest step, written at some time up to `written_ns` */
	uint64_t written_ns;
	size_t held_size;     /* of the functions in the trees */
	uint64_t recent_size; /* read lately; this wears off with time */
	uint64_t read_ns;
};

/*
 * The process controls the file, so the work and memory that it can cause are bounded. Past either
 * bound, the earlier lines are forgotten: names may then be missing, but are never out of date.
 */
void perf_map_read(struct perf_map *map, uint64_t size, uint64_t written_ns);

/* Adds the whole lines of `text`, which it changes, and returns their size. */
size_t perf_map_add_lines(struct perf_map *map, char *text, size_t size);

/*
 * Whether a line covers the address. `*function` is NULL even so where the address changed hands so
 * near `time_ns` that the name is in doubt.
 */
bool perf_map_find(struct perf_map *map, uint64_t address, uint64_t time_ns,
		   struct jit_function **function);
void perf_map_deinit(struct perf_map *map);
