/* Weights summed by slice of time, thread and key: all that the page needs in order to refilter. */
#pragma once

#include "report/outputs/output.h"

/* The script knows these by number. */
enum layer {
	/* The key is a stack. */
	LAYER_RUNNING,
	LAYER_BLOCKED,
	LAYER_RUNNABLE,
	/* The key is a bar of a histogram. */
	LAYER_CLOCK,
	LAYER_BLOCKED_LENGTHS,
	LAYER_RUNNABLE_LENGTHS,
};

#define STACK_LAYERS (LAYER_RUNNABLE + 1)

struct slice_cell {
	uint64_t from_us; /* a wait covers a stretch of time; a sample is at one point */
	uint64_t to_us;
	uint64_t weight;
	uint32_t task;
	uint32_t key;
	enum layer layer;
};

/* Zeroed is empty. */
struct cells {
	VECTOR(struct slice_cell) all;
	u32_vector recent;   /* by hash: where in `all` an equal cell may be */
	size_t merged_count; /* after the latest merge */
	uint64_t slice_us;
	uint64_t from_us; /* what the cells cover; `to_us` is excluded */
	uint64_t to_us;
};

void cells_add(struct cells *cells, struct slice_cell cell);
void cells_cover(struct cells *cells, uint64_t from_us, uint64_t to_us);

/* Widens slices until there are at most so many, and then sorts cells and joins equal ones. */
void cells_merge(struct cells *cells, uint64_t most_slices);

#define MOST_SLICES 2048

/* Merged cells as members of a JSON object. */
void cells_put(const struct cells *cells, struct output *output);
void cells_deinit(struct cells *cells);
