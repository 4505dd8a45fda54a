#include "format/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "format/block.h"
#include "format/foreign.h"

#define READ_SIZE (256 << 10)
#define SECTOR_SIZE 512
#define MAX_DEFERRED_SIZE (16 << 20)
#define FREE_WASTED_SIZE (4ULL * TRACE_MAX_BLOCK_SIZE)
#define STACK_COLUMNS                                                       \
	(1U << COLUMN_FUNCTIONS | 1U << COLUMN_NAMES | 1U << COLUMN_STACK | \
	 1U << COLUMN_NODE_LOW | 1U << COLUMN_ANCHOR | 1U << COLUMN_EDGE |  \
	 1U << COLUMN_CALL_OFFSET | 1U << COLUMN_CALLEE)
#define LEAF_COLUMNS (1U << COLUMN_LEAF | 1U << COLUMN_LEAF_OFFSET)

/* A step that yields nothing to the caller. */
#define STEP_AGAIN ((enum trace_step)(TRACE_STEP_FAILED + 1))

struct trace_reader {
	int fd;
	struct trace_reader_options options;
	ZSTD_DCtx *decompressor;
	byte_buffer columns[COLUMN_COUNT];
	struct trace_segment segment;
	struct trace_position position;

	byte_buffer window; /* input that has been read, from `consumed` on */
	size_t consumed;
	int read_errno;
	uint64_t wasted_size; /* of blocks that proved bad, within which the search goes on */

	/* Blocks outside the time range, which a later block of their segment may yet need. */
	byte_buffer deferred;
	uint64_t from_us;
	uint64_t to_us;

	bool has_started;      /* the input has been recognised as a trace */
	bool is_open;          /* a recording has begun and not ended */
	bool has_blocks;       /* the recording has been announced */
	bool has_held_block;   /* decoded, and to be yielded after that announcement */
	bool segment_is_whole; /* every block since the segment's start has been seen */
	bool segment_is_new;
	uint32_t next_sequence;
};

struct trace_reader *trace_reader_create(int fd, struct trace_reader_options options)
{
	struct trace_reader *reader = memory_new(struct trace_reader);

	reader->fd = fd;
	reader->options = options;
	reader->decompressor = ZSTD_createDCtx();
	reader->position.segment = &reader->segment;
	trace_segment_init(&reader->segment);
	return reader;
}

void trace_reader_destroy(struct trace_reader *reader)
{
	if (!reader)
		return;
	for (enum column_tag tag = 0; tag < COLUMN_COUNT; tag++)
		vector_deinit(&reader->columns[tag]);
	trace_segment_deinit(&reader->segment);
	vector_deinit(&reader->window);
	vector_deinit(&reader->deferred);
	ZSTD_freeDCtx(reader->decompressor);
	free(reader);
}

void trace_reader_narrow(struct trace_reader *reader, uint64_t from_us, uint64_t to_us)
{
	reader->from_us = from_us;
	reader->to_us = to_us;
}

static size_t available(const struct trace_reader *reader)
{
	return reader->window.count - reader->consumed;
}

static const uint8_t *next_bytes(const struct trace_reader *reader)
{
	return reader->window.items + reader->consumed;
}

static void consume(struct trace_reader *reader, size_t size)
{
	reader->consumed += size;
	reader->position.bytes_read += size;
}

/* False if the input ends before `size` bytes are available. */
static bool fill(struct trace_reader *reader, size_t size)
{
	byte_buffer *window = &reader->window;

	if (available(reader) >= size)
		return true;
	vector_splice(window, 0, reader->consumed, 0);
	reader->consumed = 0;
	while (window->count < size && !reader->read_errno) {
		vector_reserve(window, window->count + READ_SIZE);

		ssize_t got = read(reader->fd, window->items + window->count, READ_SIZE);

		if (got > 0)
			window->count += (size_t)got;
		else if (got < 0 && errno != EINTR)
			reader->read_errno = errno;
		else if (!got && !(reader->options.wait_for_more &&
				   (reader->is_open || !reader->has_started) &&
				   reader->options.wait_for_more(reader->options.context)))
			break;
	}
	return window->count >= size;
}

/* Whether the available bytes are `magic`, as far as they go. */
static bool looks_like(const struct trace_reader *reader, const char *magic)
{
	return !memcmp(next_bytes(reader), magic, MIN(available(reader), strlen(magic)));
}

static bool is_at_file_header(struct trace_reader *reader, uint32_t *version)
{
	return fill(reader, FILE_HEADER_SIZE) && file_header_parse(next_bytes(reader), version);
}

static bool is_at_block(struct trace_reader *reader, struct block_header *header)
{
	return fill(reader, BLOCK_HEADER_SIZE) && block_header_parse(next_bytes(reader), header);
}

/* Where another recording starts within the next `size` bytes, because this one was cut there. */
static size_t find_joined_recording(struct trace_reader *reader, size_t size)
{
	uint32_t version;

	fill(reader, size + FILE_HEADER_SIZE);

	const uint8_t *start = next_bytes(reader);
	size_t end = MIN(available(reader), size + FILE_HEADER_SIZE - 1);

	for (const uint8_t *at = start;
	     (at = memmem(at + 1, end - (size_t)(at + 1 - start), FILE_MAGIC, FILE_MAGIC_SIZE));) {
		if (at + FILE_HEADER_SIZE <= start + end && file_header_parse(at, &version))
			return (size_t)(at - start);
	}
	return 0;
}

/* Passes over what is left of a block that was cut off, if that is what the next bytes are. */
static bool skip_cut_block(struct trace_reader *reader, size_t size)
{
	size_t joined = find_joined_recording(reader, size);

	if (!joined && available(reader) >= size)
		return false;
	consume(reader, joined ? joined : available(reader));
	return true;
}

static bool starts_segment(const struct block_header *header)
{
	return header->kind == BLOCK_KIND_DATA && (header->flags & BLOCK_STARTS_SEGMENT);
}

/*
 * After a power cut, a file may have its new length and zeros for its last bytes. Those start with
 * a write, which is a block, or with a sector.
 */
static bool was_never_written(uint64_t block_start, uint64_t block_end, uint64_t zeros_start,
			      uint64_t file_end)
{
	return zeros_start == block_start ||
	       roundup(zeros_start, SECTOR_SIZE) < MIN(block_end, file_end);
}

/* Moves on to the next recording or segment, and reports the damage at the current byte. */
static enum trace_step skip_damage(struct trace_reader *reader, struct error *error)
{
	uint64_t offset = reader->position.bytes_read;
	struct block_header header;
	uint32_t version;
	uint64_t block_end = offset + BLOCK_HEADER_SIZE +
			     (is_at_block(reader, &header) ? header.payload_size : 0);
	uint64_t zeros_start = offset;

	for (; fill(reader, 1); consume(reader, 1)) {
		bool has_moved = reader->position.bytes_read > offset;

		if (*next_bytes(reader))
			zeros_start = reader->position.bytes_read + 1;
		if (has_moved && looks_like(reader, FILE_MAGIC) &&
		    is_at_file_header(reader, &version))
			break;
		if (!looks_like(reader, BLOCK_MAGIC) || !is_at_block(reader, &header))
			continue;
		if (has_moved && starts_segment(&header))
			break;
		reader->is_open = !(header.flags & BLOCK_ENDS_TRACE);
	}
	reader->segment_is_whole = false;
	if (reader->is_open && !available(reader) &&
	    was_never_written(offset, block_end, zeros_start, reader->position.bytes_read))
		return STEP_AGAIN;
	error_prepend(error, "damaged at byte %" PRIu64 " (%" PRIu64 " bytes skipped)", offset,
		      reader->position.bytes_read - offset);
	return TRACE_STEP_DAMAGE;
}

static bool decode(struct trace_reader *reader, const struct block_header *header,
		   const uint8_t *payload, struct error *error)
{
	static const uint32_t wanted[] = {
		[TRACE_NO_STACKS] = ~(STACK_COLUMNS | LEAF_COLUMNS),
		[TRACE_STACKS] = ~LEAF_COLUMNS,
		[TRACE_LEAF_OFFSETS] = ~0U,
	};
	enum trace_detail detail = reader->options.detail;

	if (header->flags & BLOCK_STARTS_SEGMENT) {
		trace_segment_deinit(&reader->segment);
		trace_segment_init(&reader->segment);
		reader->segment_is_new = true;
	}
	return block_unpack(header, payload, wanted[detail], reader->columns, reader->decompressor,
			    error) &&
	       trace_segment_decode(&reader->segment, reader->columns, detail, error);
}

static bool decode_deferred(struct trace_reader *reader, struct error *error)
{
	struct cursor rest = cursor_over(reader->deferred.items, reader->deferred.count);
	struct block_header header;

	reader->deferred.count = 0;
	while (cursor_left(&rest) &&
	       block_header_parse(cursor_bytes(&rest, BLOCK_HEADER_SIZE), &header)) {
		if (!decode(reader, &header, cursor_bytes(&rest, header.payload_size), error))
			return false;
	}
	return true;
}

static bool can_defer(const struct trace_reader *reader, const struct block_header *header)
{
	return reader->has_blocks && reader->deferred.count < MAX_DEFERRED_SIZE &&
	       (header->end_us < reader->from_us || header->start_us > reader->to_us);
}

static enum trace_step yield_block(struct trace_reader *reader)
{
	reader->has_held_block = !reader->has_blocks;
	reader->has_blocks = true;
	if (reader->has_held_block)
		return TRACE_STEP_RECORDING;
	reader->position.starts_segment = reader->segment_is_new;
	reader->segment_is_new = false;
	return TRACE_STEP_BLOCK;
}

/* The levels that blocks before the range have left in force come along with this one's readings.
 */
static bool decode_after_deferred(struct trace_reader *reader, const struct block_header *header,
				  struct error *error)
{
	struct trace_segment *segment = &reader->segment;
	AUTO_VECTOR VECTOR(struct trace_reading) levels = { 0 };
	bool has_deferred = reader->deferred.count;

	if (!decode_deferred(reader, error))
		return false;
	for (size_t id = 0; has_deferred && id < segment->last_readings.count; id++) {
		const struct trace_reading *last = &segment->last_readings.items[id];

		if (last->time_us && last->time_us < reader->from_us &&
		    trace_reading_lasts(&segment->series.items[id], last))
			vector_push(&levels, *last);
	}
	if (!decode(reader, header, next_bytes(reader) + BLOCK_HEADER_SIZE, error))
		return false;
	vector_for_each (level, &levels)
		vector_push(&segment->readings, *level);
	return true;
}

/* Sets `*is_decoded` unless the block, which is all in the window, was passed over. */
static bool take_block(struct trace_reader *reader, const struct block_header *header,
		       bool *is_decoded, struct error *error)
{
	if (!block_is_intact(header, next_bytes(reader) + BLOCK_HEADER_SIZE))
		return error_set(error, "a block's checksum is wrong");
	if (header->kind != BLOCK_KIND_DATA)
		return true;
	if (starts_segment(header))
		reader->deferred.count = 0;
	if (can_defer(reader, header)) {
		buffer_put(&reader->deferred, next_bytes(reader),
			   BLOCK_HEADER_SIZE + header->payload_size);
		return true;
	}
	*is_decoded = true;
	return decode_after_deferred(reader, header, error);
}

/* Headers whose blocks overlap could make us go over the same bytes again and again. */
static enum trace_step skip_bad_block(struct trace_reader *reader, size_t size, struct error *error)
{
	reader->wasted_size += MIN(size, available(reader));
	if (reader->wasted_size > FREE_WASTED_SIZE + 2 * reader->position.bytes_read) {
		error_set(error, "too many of its blocks overlap, so rec did not write it");
		return TRACE_STEP_FAILED;
	}
	return skip_cut_block(reader, size) ? STEP_AGAIN : skip_damage(reader, error);
}

static bool is_in_sequence(const struct trace_reader *reader, const struct block_header *header)
{
	if (reader->segment_is_whole)
		return header->sequence == reader->next_sequence;
	return starts_segment(header) || header->kind != BLOCK_KIND_DATA;
}

static enum trace_step read_block(struct trace_reader *reader, const struct block_header *header,
				  struct error *error)
{
	size_t size = BLOCK_HEADER_SIZE + (size_t)MIN(header->payload_size, TRACE_MAX_BLOCK_SIZE);
	bool is_decoded = false;

	if (header->payload_size > TRACE_MAX_BLOCK_SIZE) {
		error_set(error, "a block claims more bytes than the limit of %d",
			  TRACE_MAX_BLOCK_SIZE);
		return skip_damage(reader, error);
	}
	if (!is_in_sequence(reader, header)) {
		error_set(error, "blocks are missing before byte %" PRIu64,
			  reader->position.bytes_read);
		reader->segment_is_whole = false;
		return starts_segment(header) ? TRACE_STEP_DAMAGE : skip_damage(reader, error);
	}
	reader->is_open = true;
	if (!fill(reader, size) || !take_block(reader, header, &is_decoded, error))
		return skip_bad_block(reader, size, error);
	consume(reader, size);
	if (!reader->has_blocks)
		reader->position.start_us = reader->position.end_us = header->start_us;
	reader->position.end_us = MAX(reader->position.end_us, header->end_us);
	reader->next_sequence = header->sequence + 1;
	reader->is_open = !(header->flags & BLOCK_ENDS_TRACE);
	reader->segment_is_whole =
		reader->is_open && (reader->segment_is_whole || starts_segment(header));
	return is_decoded ? yield_block(reader) : STEP_AGAIN;
}

static enum trace_step start_recording(struct trace_reader *reader, uint32_t version,
				       struct error *error)
{
	if (version != TRACE_VERSION) {
		error_set(error,
			  "it has format version %" PRIu32
			  ", and this rep reads version %d; use a newer rep",
			  version, TRACE_VERSION);
		return TRACE_STEP_FAILED;
	}
	consume(reader, FILE_HEADER_SIZE);
	reader->has_started = true;
	reader->is_open = true;
	reader->has_blocks = false;
	reader->segment_is_whole = false;
	trace_reader_narrow(reader, 0, UINT64_MAX);
	return STEP_AGAIN;
}

static enum trace_step read_unrecognised(struct trace_reader *reader, struct error *error)
{
	struct block_header header;

	if (*next_bytes(reader) == (uint8_t)*FILE_MAGIC &&
	    (available(reader) >= FILE_HEADER_SIZE || looks_like(reader, FILE_MAGIC)) &&
	    skip_cut_block(reader, FILE_HEADER_SIZE)) {
		reader->has_started = reader->is_open = true;
		return STEP_AGAIN;
	}
	if (reader->is_open && *next_bytes(reader) == (uint8_t)*BLOCK_MAGIC &&
	    skip_cut_block(reader, BLOCK_HEADER_SIZE))
		return STEP_AGAIN;

	/* A whole block behind it shows that this was a file header. */
	bool was_file_header = fill(reader, FILE_HEADER_SIZE + BLOCK_HEADER_SIZE) &&
			       !foreign_has_swapped_line_ends(next_bytes(reader)) &&
			       block_header_parse(next_bytes(reader) + FILE_HEADER_SIZE, &header);

	if (!reader->has_started && !was_file_header) {
		fill(reader, FOREIGN_SAMPLE_SIZE);
		error_set(error, "%s", foreign_describe(next_bytes(reader), available(reader)));
		return TRACE_STEP_FAILED;
	}
	if (was_file_header)
		start_recording(reader, TRACE_VERSION, error);
	error_set(error, "%s",
		  was_file_header ? "its file header is damaged"
				  : "there is no valid block header");
	return was_file_header ? TRACE_STEP_DAMAGE : skip_damage(reader, error);
}

static enum trace_step step(struct trace_reader *reader, struct error *error)
{
	struct block_header header;
	uint32_t version;

	if (reader->has_held_block)
		return yield_block(reader);

	bool is_at_end = !fill(reader, 1);
	bool is_at_recording = !is_at_end && is_at_file_header(reader, &version);

	if (reader->read_errno || (is_at_end && !reader->has_started)) {
		error_set(error, "%s",
			  reader->read_errno ? strerror(reader->read_errno) : "it is empty");
		return TRACE_STEP_FAILED;
	}
	if (reader->is_open && (is_at_end || is_at_recording)) {
		reader->is_open = false;
		return TRACE_STEP_CUT_SHORT;
	}
	if (is_at_end)
		return TRACE_STEP_DONE;
	if (is_at_recording)
		return start_recording(reader, version, error);
	if (reader->has_started && is_at_block(reader, &header))
		return read_block(reader, &header, error);
	return read_unrecognised(reader, error);
}

enum trace_step trace_reader_next(struct trace_reader *reader, struct trace_position *position,
				  struct error *error)
{
	enum trace_step result;

	do
		result = step(reader, error);
	while (result == STEP_AGAIN);
	*position = reader->position;
	return result;
}
