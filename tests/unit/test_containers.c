/* The hash table, the sort and the map of an address space, each against a plain array. */
#include "common/map.h"
#include "record/stacks/address_space.h"
#include "tests/unit/unit.h"

#define KEYS 300
#define PAGES 64

static void a_map_agrees_with_an_array_through_removals(void **state)
{
	CLEANUP(map_deinit) struct map map = { 0 };
	uint64_t values[KEYS] = { 0 };
	uint64_t seed = 2;

	for (int step = 0; step < 20000; step++) {
		uint64_t key = random_below(&seed, KEYS);
		size_t count = 0;

		values[key] = random_below(&seed, 3);
		if (values[key])
			*map_slot(&map, key << 40) = values[key];
		else
			map_remove(&map, key << 40);
		for (key = 0; key < KEYS; key++) {
			assert_int_equal(map_get(&map, key << 40), values[key]);
			count += values[key] != 0;
		}
		assert_int_equal(map.count, count);
	}
}

static void sorting_by_key_is_stable_for_keys_of_every_width(void **state)
{
	uint64_t seed = 3;

	for (unsigned int shift = 0; shift < 60; shift++) {
		AUTO_VECTOR VECTOR(struct map_entry) items = { 0 };
		uint64_t index_sum = 0;

		for (uint64_t i = 0; i < 500; i++)
			vector_push(
				&items,
				{ random_below(&seed, 16) << shift | random_below(&seed, 2), i });
		vector_sort_by_key(&items);
		for (size_t i = 1; i < items.count; i++) {
			assert_true(items.items[i - 1].key < items.items[i].key ||
				    (items.items[i - 1].key == items.items[i].key &&
				     items.items[i - 1].value < items.items[i].value));
			index_sum += items.items[i].value;
		}
		assert_int_equal(index_sum + items.items[0].value, 499 * 500 / 2);
	}
}

static void a_mapping_replaces_exactly_what_it_overlaps(void **state)
{
	struct module_set modules = { 0 };
	struct address_space space = { 0 };
	uint64_t biases[PAGES] = { 0 };
	uint64_t seed = 4;

	for (uint64_t bias = 1; bias < 2000; bias++) {
		uint64_t start = random_below(&seed, PAGES);
		uint64_t end = start + 1 + random_below(&seed, (PAGES - start + 3) / 4);

		address_space_insert(&space, &modules,
				     (struct mapping){ start, end, bias,
						       module_create(MODULE_JIT, "[jit]", 0) });
		while (start < end)
			biases[start++] = bias;
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *found = address_space_find(&space, page);

			assert_int_equal(found ? found->bias : 0, biases[page]);
		}
	}
	address_space_clear(&space, &modules);
	module_set_deinit(&modules);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array_through_removals),
		cmocka_unit_test(sorting_by_key_is_stable_for_keys_of_every_width),
		cmocka_unit_test(a_mapping_replaces_exactly_what_it_overlaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
