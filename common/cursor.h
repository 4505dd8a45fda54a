/*
 * The bounds-checked reader of outside bytes. Reading past the end yields zeros and sets `failed`
 * for good, so a parser reads a whole record and checks once. Numbers are little-endian.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *next;
	const uint8_t *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	const uint8_t *start = bytes ? bytes : (const uint8_t *)"";

	return (struct cursor){ .next = start, .end = start + size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->next);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->next = cursor->end;
	cursor->failed = true;
}

/* NULL when fewer than `size` bytes are left. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	if (__builtin_expect(size > cursor_left(cursor), 0)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->next += size;
	return cursor->next - size;
}

static inline const uint8_t *cursor_array(struct cursor *cursor, uint64_t count, size_t size)
{
	uint64_t total;

	return cursor_bytes(cursor,
			    __builtin_mul_overflow(count, size, &total) ? UINT64_MAX : total);
}

/* The next `size` bytes as a cursor of their own. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	struct cursor part = cursor_over(bytes, bytes ? (size_t)size : 0);

	part.failed = cursor->failed;
	return part;
}

/* A copy of the cursor that starts `offset` bytes further on. */
static inline struct cursor cursor_at(struct cursor cursor, uint64_t offset)
{
	cursor_bytes(&cursor, offset);
	return cursor;
}

/* A number of 1 to 8 bytes. Only where the size is known does the copy become one load. */
static inline __attribute__((always_inline)) uint64_t cursor_number(struct cursor *cursor,
								    size_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_number(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return (uint16_t)cursor_number(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return (uint32_t)cursor_number(cursor, sizeof(uint32_t));
}

/* A part that has its size before it, in 32 bits. */
static inline struct cursor cursor_sized_part(struct cursor *cursor)
{
	return cursor_part(cursor, cursor_u32(cursor));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_number(cursor, sizeof(uint64_t));
}

static inline __attribute__((always_inline)) uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	if (__builtin_expect(cursor->next < cursor->end && *cursor->next < 0x80, 1))
		return *cursor->next++;
	for (unsigned int shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
		uint8_t byte = *cursor->next++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* A varint that must be below `limit`, such as an index. */
static inline uint32_t cursor_below(struct cursor *cursor, uint64_t limit)
{
	uint64_t value = cursor_varint(cursor);

	if (__builtin_expect(value < limit, 1))
		return (uint32_t)value;
	cursor_fail(cursor);
	return 0;
}

/* A zigzag-coded difference, to be added with unsigned wrap-around. */
static inline uint64_t cursor_delta(struct cursor *cursor)
{
	uint64_t coded = cursor_varint(cursor);

	return (coded >> 1) ^ (0 - (coded & 1));
}

/* NUL-terminated text of at most `limit` bytes, in place; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor, size_t limit)
{
	const char *text = (const char *)cursor->next;
	size_t length = strnlen(text, cursor_left(cursor));

	if (length > limit)
		cursor_fail(cursor);
	return cursor_bytes(cursor, (uint64_t)length + 1) ? text : "";
}
