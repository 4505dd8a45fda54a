#include "record/stacks/row_cache.h"

#include <sys/param.h>

#include "common/memory.h"

#define BLOCK_BITS 7
#define ROW_COUNT 16384
#define REACH_BLOCKS 16

/* Most modules are hardly sampled, and are not worth the memory. */
#define MISSES_BEFORE_CACHING 500

struct cached_row {
	uint32_t start;
	uint32_t end;
	union frame_rule rule;
};

bool row_cache_find(const struct row_cache *cache, uint64_t first, uint64_t last,
		    union frame_rule *rule)
{
	if (!cache->rows)
		return false;

	const struct cached_row *row = &cache->rows[(first >> BLOCK_BITS) % ROW_COUNT];

	*rule = row->rule;
	return row->start <= first && last < row->end;
}

void row_cache_add(struct row_cache *cache, uint64_t address, uint64_t start, uint64_t end,
		   union frame_rule rule)
{
	uint64_t home = address >> BLOCK_BITS;
	uint64_t first = MAX(start >> BLOCK_BITS, home - MIN(home, REACH_BLOCKS));
	uint64_t last = MIN((end - 1) >> BLOCK_BITS, home + REACH_BLOCKS);

	if (end > UINT32_MAX || (!cache->rows && cache->miss_count++ < MISSES_BEFORE_CACHING))
		return;
	if (!cache->rows)
		cache->rows = memory_zeroed(ROW_COUNT, sizeof(*cache->rows));
	for (uint64_t block = first; block <= last; block++) {
		struct cached_row *row = &cache->rows[block % ROW_COUNT];
		bool is_same_block =
			row->start >> BLOCK_BITS <= block && block <= (row->end - 1) >> BLOCK_BITS;

		/* The short rows of a prologue must not push out that of the body. */
		if (!is_same_block || end - start > row->end - row->start)
			*row = (struct cached_row){ (uint32_t)start, (uint32_t)end, rule };
	}
}

void row_cache_deinit(struct row_cache *cache)
{
	free(cache->rows);
}
