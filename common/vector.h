/* Growable arrays. A zeroed vector is empty. The macros evaluate `vector` more than once. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "common/memory.h"

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

typedef VECTOR(uint32_t) u32_vector;
typedef VECTOR(uint64_t) u64_vector;
typedef VECTOR(int) int_vector;
typedef VECTOR(char *) string_vector;

static inline void *vector_storage(void *items, size_t *capacity, size_t needed, size_t size)
{
	if (__builtin_expect(items && needed <= *capacity, 1))
		return items;
	*capacity = needed > *capacity * 2 ? needed : *capacity * 2;
	return memory_resize(items, *capacity, size);
}

static inline void vector_zero_to(void *items, size_t *count, size_t wanted, size_t size)
{
	if (wanted <= *count)
		return;
	memset((char *)items + *count * size, 0, (wanted - *count) * size);
	*count = wanted;
}

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

#define vector_reserve(vector, needed)                                                  \
	((vector)->items = vector_storage((vector)->items, &(vector)->capacity, needed, \
					  vector_item_size(vector)))

#define vector_push(vector, ...)                                    \
	do {                                                        \
		__typeof__(*(vector)->items) pushed_ = __VA_ARGS__; \
		vector_reserve(vector, (vector)->count + 1);        \
		(vector)->items[(vector)->count++] = pushed_;       \
	} while (0)

/* Grows the vector with zeroed items until it has at least `wanted`. */
#define vector_extend(vector, wanted)    \
	(vector_reserve(vector, wanted), \
	 vector_zero_to((vector)->items, &(vector)->count, wanted, vector_item_size(vector)))

/* Replaces `removed` items at `index` by `added` items, which the caller then fills. */
#define vector_splice(vector, index, removed, added)                                         \
	(vector_reserve(vector, (vector)->count - (removed) + (added)),                      \
	 memmove((vector)->items + (index) + (added), (vector)->items + (index) + (removed), \
		 ((vector)->count - (index) - (removed)) * vector_item_size(vector)),        \
	 (vector)->count = (vector)->count - (removed) + (added))

#define vector_last(vector) ((vector)->items[(vector)->count - 1])

#define vector_for_each(item, vector)                              \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_sort(vector, compare)                                                          \
	((vector)->count                                                                      \
		 ? qsort((vector)->items, (vector)->count, vector_item_size(vector), compare) \
		 : (void)0)

#define vector_deinit(vector) (free((vector)->items), (void)memset(vector, 0, sizeof(*(vector))))

/* For any vector variable whose items need no cleanup of their own. */
#define AUTO_VECTOR CLEANUP(memory_free_at)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void string_vector_deinit(string_vector *strings)
{
	vector_for_each (string, strings)
		free(*string);
	vector_deinit(strings);
}

/*
 * In items that are sorted by a leading uint64_t, counts those whose key is at most `key`.
 * The last of them is the one that may cover an address.
 */
static inline size_t sorted_count_up_to(const void *items, size_t count, size_t size, uint64_t key)
{
	size_t low = 0;

	while (count) {
		size_t half = count / 2;
		bool is_below =
			*(const uint64_t *)((const char *)items + (low + half) * size) <= key;

		low = is_below ? low + half + 1 : low;
		count = is_below ? count - half - 1 : half;
	}
	return low;
}

/* A stable sort in linear time, for the same kind of items. */
void sort_by_leading_u64(void *items, size_t count, size_t size);

#define vector_sort_by_key(vector) \
	sort_by_leading_u64((vector)->items, (vector)->count, vector_item_size(vector))

#define vector_count_up_to(vector, key) \
	sorted_count_up_to((vector)->items, (vector)->count, vector_item_size(vector), key)
