#include "format/block.h"

#include <zlib.h>

#include "format/trace.h"

#define COMPRESSION_LEVEL 3
#define SMALLEST_WORTH_COMPRESSING 24

static uint32_t checksum(const uint8_t *bytes, size_t size)
{
	return (uint32_t)crc32_z(0, bytes, size);
}

static bool has_checksum(const uint8_t *bytes, size_t size, uint32_t expected)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	/* One value still fails, so that the fuzzer also reaches what follows damage. */
	return expected != UINT32_MAX;
#else
	return checksum(bytes, size) == expected;
#endif
}

/* Both kinds of header end with a checksum of their other bytes. */
static void seal_header(byte_buffer *output, size_t header_size)
{
	size_t size = header_size - sizeof(uint32_t);

	buffer_put_u32(output, checksum(output->items + output->count - size, size));
}

static bool is_sealed(const uint8_t *bytes, size_t header_size)
{
	size_t size = header_size - sizeof(uint32_t);
	struct cursor seal = cursor_over(bytes + size, sizeof(uint32_t));

	return has_checksum(bytes, size, cursor_u32(&seal));
}

void file_header_put(byte_buffer *output)
{
	buffer_put(output, FILE_MAGIC, FILE_MAGIC_SIZE);
	buffer_put_u32(output, TRACE_VERSION);
	seal_header(output, FILE_HEADER_SIZE);
}

bool file_header_parse(const uint8_t *bytes, uint32_t *version)
{
	struct cursor fields = cursor_at(cursor_over(bytes, FILE_HEADER_SIZE), FILE_MAGIC_SIZE);

	*version = cursor_u32(&fields);
	return !memcmp(bytes, FILE_MAGIC, FILE_MAGIC_SIZE) && is_sealed(bytes, FILE_HEADER_SIZE);
}

static void put_column(byte_buffer *payload, enum column_tag tag, const byte_buffer *column,
		       ZSTD_CCtx *compressor)
{
	AUTO_FREE uint8_t *packed = memory_resize(NULL, ZSTD_compressBound(column->count), 1);
	size_t size = column->count;

	if (size >= SMALLEST_WORTH_COMPRESSING)
		size = ZSTD_compressCCtx(compressor, packed, ZSTD_compressBound(size),
					 column->items, size, COMPRESSION_LEVEL);

	bool is_packed = !ZSTD_isError(size) && size < column->count;

	if (!is_packed)
		size = column->count;
	buffer_put_varint(payload, tag);
	buffer_put_varint(payload, column->count);
	buffer_put_varint(payload, size);
	buffer_put(payload, is_packed ? packed : column->items, size);
}

void block_put(byte_buffer *output, struct block_header header, byte_buffer *columns,
	       ZSTD_CCtx *compressor)
{
	AUTO_VECTOR byte_buffer payload = { 0 };

	for (enum column_tag tag = 0; tag < COLUMN_COUNT; tag++) {
		if (columns[tag].count)
			put_column(&payload, tag, &columns[tag], compressor);
		columns[tag].count = 0;
	}
	buffer_put(output, BLOCK_MAGIC, BLOCK_MAGIC_SIZE);
	buffer_put_u32(output, (uint32_t)header.flags << 16 | header.kind);
	buffer_put_u32(output, header.sequence);
	buffer_put_u32(output, (uint32_t)payload.count);
	buffer_put_u64(output, header.start_us);
	buffer_put_u64(output, header.end_us);
	buffer_put_u32(output, checksum(payload.items, payload.count));
	seal_header(output, BLOCK_HEADER_SIZE);
	buffer_put(output, payload.items, payload.count);
}

bool block_header_parse(const uint8_t *bytes, struct block_header *header)
{
	struct cursor fields = cursor_at(cursor_over(bytes, BLOCK_HEADER_SIZE), BLOCK_MAGIC_SIZE);

	if (memcmp(bytes, BLOCK_MAGIC, BLOCK_MAGIC_SIZE) != 0 ||
	    !is_sealed(bytes, BLOCK_HEADER_SIZE))
		return false;
	header->kind = cursor_u16(&fields);
	header->flags = cursor_u16(&fields);
	header->sequence = cursor_u32(&fields);
	header->payload_size = cursor_u32(&fields);
	header->start_us = cursor_u64(&fields);
	header->end_us = cursor_u64(&fields);
	header->payload_checksum = cursor_u32(&fields);
	return true;
}

bool block_is_intact(const struct block_header *header, const uint8_t *payload)
{
	return has_checksum(payload, header->payload_size, header->payload_checksum);
}

static bool unpack_column(struct cursor stored, size_t size, byte_buffer *column,
			  ZSTD_DCtx *decompressor)
{
	if (cursor_left(&stored) == size) {
		buffer_put(column, stored.next, size);
		return true;
	}
	return ZSTD_decompressDCtx(decompressor, buffer_append(column, size), size, stored.next,
				   cursor_left(&stored)) == size;
}

bool block_unpack(const struct block_header *header, const uint8_t *payload, uint32_t wanted,
		  byte_buffer *columns, ZSTD_DCtx *decompressor, struct error *error)
{
	struct cursor rest = cursor_over(payload, header->payload_size);
	uint64_t room = TRACE_MAX_BLOCK_SIZE;

	for (enum column_tag tag = 0; tag < COLUMN_COUNT; tag++)
		columns[tag].count = 0;
	while (cursor_left(&rest)) {
		uint64_t tag = cursor_varint(&rest);
		uint64_t size = cursor_varint(&rest);
		struct cursor stored = cursor_part(&rest, cursor_varint(&rest));

		if (rest.failed)
			return error_set(error, "a column runs past its end");
		if (size > room)
			return error_set(error, "it unpacks to more than the limit of %d bytes",
					 TRACE_MAX_BLOCK_SIZE);
		room -= size;
		if (tag >= COLUMN_COUNT || !(wanted >> tag & 1))
			continue;
		if (columns[tag].count ||
		    !unpack_column(stored, (size_t)size, &columns[tag], decompressor))
			return error_set(error, "column %d cannot be decompressed", (int)tag);
	}
	return true;
}
