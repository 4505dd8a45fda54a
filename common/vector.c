#include "common/vector.h"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

static uint64_t key_at(const char *items, size_t index, size_t size)
{
	return *(const uint64_t *)(items + index * size);
}

static void sort_by_digit(const char *from, char *to, size_t count, size_t size, unsigned int shift)
{
	size_t next[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		next[(key_at(from, i, size) >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		memcpy(to + next[(key_at(from, i, size) >> shift) % DIGITS]++ * size,
		       from + i * size, size);
}

void sort_by_leading_u64(void *items, size_t count, size_t size)
{
	uint64_t varying_bits = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying_bits |= key_at(items, i, size) ^ key_at(items, 0, size);
		is_sorted &= key_at(items, i - 1, size) <= key_at(items, i, size);
	}
	if (is_sorted)
		return;

	AUTO_FREE char *spare = memory_resize(NULL, count, size);
	char *current = items;

	for (unsigned int shift = 0; shift < 64; shift += DIGIT_BITS) {
		char *other = current == spare ? items : spare;

		if ((varying_bits >> shift) % DIGITS) {
			sort_by_digit(current, other, count, size, shift);
			current = other;
		}
	}
	if (current == spare)
		memcpy(items, spare, count * size);
}
