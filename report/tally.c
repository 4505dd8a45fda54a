#include "report/tally.h"

static int compare_groups(const void *left, const void *right)
{
	const struct tally_group *a = left;
	const struct tally_group *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->id, b->id);
}

void tally_sort(struct tally *tally)
{
	tally->entries.count = 0;
	tally->groups.count = 0;
	tally->weight = 0;
	vector_for_each (first, &tally->firsts) {
		if (first->weight)
			vector_push(&tally->entries, { first->group, first->weight,
						       (uint32_t)(first - tally->firsts.items) });
	}
	map_for_each (other, &tally->others)
		vector_push(&tally->entries,
			    { other->key >> 32, other->value, (uint32_t)other->key });
	vector_sort_by_key(&tally->entries);
	vector_for_each (entry, &tally->entries) {
		if (!tally->groups.count || vector_last(&tally->groups).id != entry->group)
			vector_push(&tally->groups,
				    { .id = (uint32_t)entry->group, .entries = entry });
		vector_last(&tally->groups).weight += entry->weight;
		vector_last(&tally->groups).count++;
		tally->weight += entry->weight;
	}
	vector_sort(&tally->groups, compare_groups);
}

void tally_deinit(struct tally *tally)
{
	vector_deinit(&tally->firsts);
	map_deinit(&tally->others);
	vector_deinit(&tally->entries);
	vector_deinit(&tally->groups);
}
