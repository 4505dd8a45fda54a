#include "common/map.h"

#include <string.h>

#include "common/memory.h"

#define FIRST_CAPACITY 16

void map_grow(struct map *map)
{
	struct map grown = {
		.count = map->count,
		.capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY,
	};

	/* Probing reads before it writes, so each of calloc's untouched pages would fault twice. */
	grown.entries = memory_resize(NULL, grown.capacity, sizeof(*grown.entries));
	explicit_bzero(grown.entries, grown.capacity * sizeof(*grown.entries));
	map_for_each (entry, map)
		*map_probe(&grown, entry->key) = *entry;
	free(map->entries);
	*map = grown;
}

void map_remove(struct map *map, uint64_t key)
{
	if (!map_get(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = (size_t)(map_probe(map, key) - map->entries);

	/* Later entries of the run move back, so that probing needs no tombstones. */
	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		size_t home = map_home(map, map->entries[at].key);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
}

void map_deinit(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}
