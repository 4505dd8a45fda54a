/* A growable run of bytes, and the encodings that `cursor.h` reads back. */
#pragma once

#include <endian.h>

#include "common/vector.h"

#define VARINT_MAX_SIZE 10

typedef VECTOR(uint8_t) byte_buffer;

/* Appends `size` bytes, which the caller fills. */
static inline uint8_t *buffer_append(byte_buffer *buffer, size_t size)
{
	vector_reserve(buffer, buffer->count + size);
	buffer->count += size;
	return buffer->items + buffer->count - size;
}

static inline void buffer_put(byte_buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_append(buffer, size), bytes, size);
}

static inline void buffer_put_u32(byte_buffer *buffer, uint32_t value)
{
	value = htole32(value);
	buffer_put(buffer, &value, sizeof(value));
}

static inline void buffer_put_u64(byte_buffer *buffer, uint64_t value)
{
	value = htole64(value);
	buffer_put(buffer, &value, sizeof(value));
}

static inline void buffer_put_varint(byte_buffer *buffer, uint64_t value)
{
	vector_reserve(buffer, buffer->count + VARINT_MAX_SIZE);

	uint8_t *next = buffer->items + buffer->count;

	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)value | 0x80;
	*next++ = (uint8_t)value;
	buffer->count = (size_t)(next - buffer->items);
}

/* A difference of two unsigned numbers, zigzag-coded so that small steps back stay short. */
static inline void buffer_put_delta(byte_buffer *buffer, uint64_t delta)
{
	buffer_put_varint(buffer, (delta << 1) ^ (0 - (delta >> 63)));
}

/* At most `limit` bytes of the text, and a NUL. */
static inline void buffer_put_string(byte_buffer *buffer, const char *text, size_t limit)
{
	buffer_put(buffer, text, strnlen(text, limit));
	vector_push(buffer, 0);
}
