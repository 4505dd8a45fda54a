#include "common/interner.h"

#include <zlib.h>

uint32_t interner_index(struct interner *interner, const char *text)
{
	size_t length = strlen(text);
	uint64_t key = map_key_of_pair((uint32_t)crc32_z(0, (const Bytef *)text, length), 0);

	/* Strings with the same hash take consecutive keys. */
	for (;; key++) {
		uint64_t *slot = map_slot(&interner->index_of_hash, key);

		if (!*slot) {
			vector_push(&interner->strings, string_copy(text));
			*slot = interner->strings.count;
		}
		if (!strcmp(interner->strings.items[*slot - 1], text))
			return (uint32_t)(*slot - 1);
	}
}

const char *interner_text(struct interner *interner, const char *text)
{
	uint32_t index = interner_index(interner, text);

	return interner->strings.items[index];
}

const char *interner_bytes(struct interner *interner, struct cursor text)
{
	AUTO_FREE char *copy = string_copy_prefix((const char *)text.next, cursor_left(&text));

	return interner_text(interner, copy);
}

void interner_deinit(struct interner *interner)
{
	map_deinit(&interner->index_of_hash);
	string_vector_deinit(&interner->strings);
}
