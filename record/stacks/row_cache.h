/*
 * The rows of an unwind table that were looked up lately. One row covers most of a function, so a
 * new address often needs no look-up. Zeroed is empty.
 */
#pragma once

#include <stdbool.h>

#include "record/stacks/frame_rule.h"

struct row_cache {
	struct cached_row *rows;
	uint32_t miss_count;
};

/* True if one row covers the addresses from `first` to `last`. */
bool row_cache_find(const struct row_cache *cache, uint64_t first, uint64_t last,
		    union frame_rule *rule);

/* The row from `start` up to `end` was found for `address`. */
void row_cache_add(struct row_cache *cache, uint64_t address, uint64_t start, uint64_t end,
		   union frame_rule rule);
void row_cache_deinit(struct row_cache *cache);
