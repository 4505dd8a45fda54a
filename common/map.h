/*
 * A hash table from 64-bit keys to nonzero 64-bit values, with linear probing. Zero means
 * "absent". A zeroed map is empty.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	uint64_t value;
};

struct map {
	struct map_entry *entries;
	size_t count;
	size_t capacity; /* a power of two */
};

void map_grow(struct map *map);
void map_remove(struct map *map, uint64_t key);
void map_deinit(struct map *map);

static inline uint64_t map_key_of_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	return (size_t)(((key ^ key >> 32) * 0x9e3779b97f4a7c15ULL) >> 32) & (map->capacity - 1);
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->entries ? map_probe(map, key)->value : 0;
}

/* Starts fetching the key's entry, so that several look-ups can wait for memory at once. */
static inline void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->entries)
		__builtin_prefetch(&map->entries[map_home(map, key)]);
}

/* The key's value, for update. If it is zero, the caller must make it nonzero at once. */
static inline uint64_t *map_slot(struct map *map, uint64_t key)
{
	if (__builtin_expect(!map->entries || map->count >= map->capacity - map->capacity / 4, 0))
		map_grow(map);

	struct map_entry *entry = map_probe(map, key);

	map->count += !entry->value;
	entry->key = key;
	return &entry->value;
}

static inline void *map_pointer(uint64_t value)
{
	return (void *)(uintptr_t)value;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return map_pointer(map_get(map, key));
}

static inline void map_put_pointer(struct map *map, uint64_t key, const void *pointer)
{
	*map_slot(map, key) = (uintptr_t)pointer;
}

#define map_for_each(entry, map)                                               \
	for (struct map_entry *entry = (map)->entries;                         \
	     (entry) && (entry) < (map)->entries + (map)->capacity; (entry)++) \
		if ((entry)->value)
