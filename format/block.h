/* The framing of a trace: the file header, block headers, and a block's compressed columns. */
#pragma once

#include <zstd.h>

#include "common/buffer.h"
#include "common/cursor.h"
#include "common/error.h"

#define FILE_MAGIC "\x89TRC\r\n\x1a\n"
#define BLOCK_MAGIC \
	"\xf1"      \
	"BLK"

enum {
	FILE_MAGIC_SIZE = sizeof(FILE_MAGIC) - 1,
	FILE_HEADER_SIZE = 16,
	BLOCK_MAGIC_SIZE = sizeof(BLOCK_MAGIC) - 1,
	BLOCK_HEADER_SIZE = 40,
};

enum block_kind {
	BLOCK_KIND_DATA = 1
};

enum block_flag {
	BLOCK_STARTS_SEGMENT = 1 << 0,
	BLOCK_ENDS_TRACE = 1 << 1,
};

struct block_header {
	uint16_t kind;
	uint16_t flags;
	uint32_t sequence;
	uint32_t payload_size;
	uint64_t start_us;
	uint64_t end_us;
	uint32_t payload_checksum;
};

/* Column numbers are on disk. */
enum column_tag {
	COLUMN_RECORDS,
	COLUMN_FUNCTIONS,
	COLUMN_NAMES,
	COLUMN_CPU,
	COLUMN_THREAD,
	COLUMN_TIME,
	COLUMN_EVENT,
	COLUMN_WEIGHT,
	COLUMN_MHZ,
	COLUMN_STACK,
	COLUMN_NODE_LOW,
	COLUMN_ANCHOR,
	COLUMN_EDGE,
	COLUMN_CALL_OFFSET,
	COLUMN_CALLEE,
	COLUMN_LEAF,
	COLUMN_LEAF_OFFSET,
	COLUMN_READING_SERIES,
	COLUMN_READING_TIME,
	COLUMN_READING_VALUE,
	COLUMN_COUNT,
};

/* Kinds of entry in COLUMN_RECORDS, also on disk. */
enum record_kind {
	RECORD_WALL_CLOCK,
	RECORD_FACT,
	RECORD_EVENT,
	RECORD_THREAD,
	RECORD_MODULE,
	RECORD_SERIES,
	RECORD_GAP,
	RECORD_USAGE,
	RECORD_KIND_COUNT,
};

void file_header_put(byte_buffer *output);

/* False unless the FILE_HEADER_SIZE bytes are a whole header, of whatever version. */
bool file_header_parse(const uint8_t *bytes, uint32_t *version);

/* Appends a block, filling in the header's size and checksums. Empties the columns. */
void block_put(byte_buffer *output, struct block_header header, byte_buffer *columns,
	       ZSTD_CCtx *compressor);

/* False unless the BLOCK_HEADER_SIZE bytes are a whole header. */
bool block_header_parse(const uint8_t *bytes, struct block_header *header);

bool block_is_intact(const struct block_header *header, const uint8_t *payload);

/* Decompresses the columns whose bit is in `wanted`. Others are empty. */
bool block_unpack(const struct block_header *header, const uint8_t *payload, uint32_t wanted,
		  byte_buffer *columns, ZSTD_DCtx *decompressor, struct error *error);
