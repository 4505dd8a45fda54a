/* Sums weights by group and key, where a key is a small number: a stack, or a histogram's slot. */
#pragma once

#include "common/map.h"
#include "common/vector.h"

struct tally_entry {
	uint64_t group;
	uint64_t weight;
	uint32_t key;
};

struct tally_group {
	uint32_t id;
	uint64_t weight;
	const struct tally_entry *entries; /* in no order */
	size_t count;
};

/* Zeroed is empty. */
struct tally {
	/* By key, for the first group that had it. Most keys have only one. */
	VECTOR(struct tally_slot {
		uint64_t weight;
		uint32_t group;
	}) firsts;
	struct map others;

	/* From tally_sort. */
	VECTOR(struct tally_entry) entries;
	VECTOR(struct tally_group) groups; /* heaviest first */
	uint64_t weight;
};

static inline void tally_add(struct tally *tally, uint32_t group, uint32_t key, uint64_t weight)
{
	if (__builtin_expect(key >= tally->firsts.count, 0))
		vector_extend(&tally->firsts, (size_t)key + 1);

	struct tally_slot *first = &tally->firsts.items[key];

	if (first->group == group || !first->weight)
		*first = (struct tally_slot){ first->weight + weight, group };
	else if (weight)
		*map_slot(&tally->others, map_key_of_pair(group, key)) += weight;
}

static inline void tally_prefetch(const struct tally *tally, uint32_t group, uint32_t key)
{
	if (key < tally->firsts.count)
		__builtin_prefetch(&tally->firsts.items[key]);
	map_prefetch(&tally->others, map_key_of_pair(group, key));
}

/* May be called again after more has been added. */
void tally_sort(struct tally *tally);
void tally_deinit(struct tally *tally);
