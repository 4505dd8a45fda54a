#include "record/import/perf_file.h"

#include <errno.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "common/file.h"
#include "format/block.h"

#define PERF_MAGIC "PERFILE2"
#define PIPE_HEADER_SIZE 16
#define SECTION_SIZE 16
#define FEATURE_WORDS 4
#define SMALLEST_ATTR_SIZE PERF_ATTR_SIZE_VER0
#define MAX_RECORD_SIZE (256 << 20)

/* A step that yields nothing to the caller. */
#define STEP_AGAIN ((enum perf_step)(PERF_STEP_FAILED + 1))

/* Records that the tools write themselves. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_2 = 83,
	RECORD_FIRST_OF_SIMPLEPERF = 32769, /* these have the high half of their size in `misc` */
	RECORD_SIMPLEPERF_IDS = 32774,
};

static size_t read_pipe(void *context, uint8_t *bytes, size_t size)
{
	struct perf_file *file = context;
	ssize_t got = read(file->fd, bytes, size);

	if (got < 0)
		file->read_errno = errno;
	return got < 0 ? 0 : (size_t)got;
}

/* All compressed records are pieces of one zstd stream, and a record may span two of them. */
static size_t decompress(void *context, uint8_t *bytes, size_t size)
{
	struct perf_file *file = context;
	ZSTD_outBuffer output = { bytes, size };

	/* zstd takes repeated calls that make no progress for an error. */
	if (file->compressed.pos == file->compressed.size && !file->has_more_output)
		return 0;
	do
		file->is_corrupt |= ZSTD_isError(
			ZSTD_decompressStream(file->decompressor, &output, &file->compressed));
	while (!file->is_corrupt && !output.pos && file->compressed.pos < file->compressed.size);
	file->has_more_output = output.pos == size;
	return output.pos;
}

static struct cursor read_section(struct cursor *fields, struct cursor whole)
{
	struct cursor start = cursor_at(whole, cursor_u64(fields));
	struct cursor section = cursor_part(&start, cursor_u64(fields));

	if (section.failed)
		cursor_fail(fields);
	return section;
}

static bool cut_short(struct error *error)
{
	return error_set(error, "it is cut short; copy it again");
}

static bool read_features(struct perf_file *file, struct cursor *bitmap, struct cursor sections,
			  struct cursor whole, struct error *error)
{
	for (uint64_t word = 0; word < FEATURE_WORDS; word++) {
		for (uint64_t bits = cursor_u64(bitmap); bits; bits &= bits - 1) {
			struct cursor section = read_section(&sections, whole);

			if (sections.failed)
				return cut_short(error);
			description_add_feature(&file->description,
						word * 64 + (uint64_t)__builtin_ctzll(bits),
						section);
		}
	}
	return true;
}

static bool read_file_form(struct perf_file *file, struct cursor whole, struct error *error)
{
	struct cursor header = cursor_at(whole, PIPE_HEADER_SIZE);
	uint64_t entry_size = cursor_u64(&header);
	struct cursor attrs = read_section(&header, whole);
	struct cursor data = read_section(&header, whole);

	/* Past a section that is no longer used. */
	cursor_bytes(&header, SECTION_SIZE);
	if (header.failed)
		return cut_short(error);
	if (!cursor_left(&data))
		return error_set(
			error,
			"it has no data: its recorder was killed before it could finish the file");
	if (entry_size < SMALLEST_ATTR_SIZE + SECTION_SIZE)
		return error_set(error, "its header is damaged");
	while (cursor_left(&attrs)) {
		struct cursor attr = cursor_part(&attrs, entry_size - SECTION_SIZE);
		struct cursor ids = read_section(&attrs, whole);

		if (attrs.failed)
			return error_set(error, "its list of events is damaged");
		description_add_event(&file->description, attr, ids);
	}
	file->outer.rest = data;
	file->outer.fill = NULL;
	return read_features(file, &header, cursor_at(whole, (uint64_t)(data.end - whole.next)),
			     whole, error);
}

static bool refuse(const struct cursor *start, struct error *error)
{
	static const char *const reasons[][2] = {
		{ "2ELIFREP", "it is from a big-endian machine, which is not supported" },
		{ "PERFFILE",
		  "it has the format of perf before Linux 3.4, which is not supported" },
		{ "\x1f\x8b",
		  "it is compressed with gzip, as by hiperf -z; use: zcat FILE | rec --import -" },
		{ "SIMPLEPERF",
		  "it is a report by simpleperf; import the perf.data that it was made from" },
		{ FILE_MAGIC, "it is a trace already; read it with rep" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		size_t size = strlen(reasons[i][0]);

		if (cursor_left(start) >= size && !memcmp(start->next, reasons[i][0], size))
			return error_set(error, "%s", reasons[i][1]);
	}
	return error_set(error, cursor_left(start) ? "it is not a perf.data file" : "it is empty");
}

static bool open_input(struct perf_file *file, struct error *error)
{
	struct stat status;

	if (fstat(file->fd, &status))
		return error_set(error, "%m");
	if (S_ISDIR(status.st_mode))
		return error_set(error, IMPORT_NO_FOLDERS);
	file->written_ns = S_ISREG(status.st_mode) ? clock_ns_of(status.st_mtim)
						   : clock_read_ns(CLOCK_REALTIME);

	void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file->fd, 0);

	if (mapping == MAP_FAILED) {
		file->outer = (struct byte_stream){ .fill = read_pipe, .context = file };
		return true;
	}
	file->mapping = mapping;
	file->mapping_size = (size_t)status.st_size;
	file->outer.rest = cursor_over(mapping, file->mapping_size);
	return true;
}

bool perf_file_init(struct perf_file *file, int fd, struct error *error)
{
	*file = (struct perf_file){ .fd = fd, .inner = { .fill = decompress, .context = file } };
	if (!open_input(file, error))
		return false;

	const uint8_t *start = byte_stream_peek(&file->outer, PIPE_HEADER_SIZE);
	struct cursor size = cursor_at(file->outer.rest, strlen(PERF_MAGIC));

	if (file->read_errno)
		return error_set(error, "%s", strerror(file->read_errno));
	if (!start || memcmp(start, PERF_MAGIC, strlen(PERF_MAGIC)) != 0)
		return refuse(&file->outer.rest, error);
	if (cursor_u64(&size) == PIPE_HEADER_SIZE)
		return byte_stream_skip(&file->outer, PIPE_HEADER_SIZE);
	if (file->mapping)
		return read_file_form(file, file->outer.rest, error);
	/* What describes the records is at the end, so all of it is needed first. */
	buffer_put(&file->piped, start, cursor_left(&file->outer.rest));
	if (!file_read_all(fd, &file->piped, SIZE_MAX))
		return error_set(error, "%m");
	return read_file_form(file, cursor_over(file->piped.items, file->piped.count), error);
}

void perf_file_deinit(struct perf_file *file)
{
	description_deinit(&file->description);
	byte_stream_deinit(&file->outer);
	byte_stream_deinit(&file->inner);
	vector_deinit(&file->piped);
	ZSTD_freeDStream(file->decompressor);
	if (file->mapping)
		munmap(file->mapping, file->mapping_size);
}

static void add_simpleperf_ids(struct description *description, struct cursor body)
{
	for (uint64_t count = cursor_u64(&body); count && cursor_left(&body); count--) {
		uint64_t index = cursor_u64(&body);
		uint64_t id = cursor_u64(&body);

		if (index < description->events.count)
			vector_push(&description->events.items[index].ids, id);
	}
}

static void add_attr(struct description *description, struct cursor body)
{
	struct cursor size = cursor_at(body, offsetof(struct perf_event_attr, size));
	struct cursor attr = cursor_part(&body, cursor_u32(&size));

	description_add_event(description, attr, body);
}

static void start_decompressing(struct perf_file *file, uint32_t type, struct cursor body)
{
	if (type == RECORD_COMPRESSED_2)
		body = cursor_part(&body, cursor_u64(&body));
	if (!file->decompressor)
		file->decompressor = ZSTD_createDStream();
	file->is_corrupt |= body.failed;
	file->compressed = (ZSTD_inBuffer){ body.next, cursor_left(&body) };
}

static enum perf_step take_own_record(struct perf_file *file, struct byte_stream *stream,
				      uint32_t type, struct cursor record, struct error *error)
{
	struct description *description = &file->description;
	struct cursor body = cursor_at(record, sizeof(struct perf_event_header));
	uint64_t attached_size = 0;

	if (type == RECORD_ROUND)
		return PERF_STEP_ROUND;
	if (type == RECORD_ATTR)
		add_attr(description, body);
	else if (type == RECORD_BUILD_ID)
		description_add_build_ids(description, record);
	else if (type == RECORD_EVENT_UPDATE)
		description_update_event(description, body);
	else if (type == RECORD_FEATURE)
		description_add_feature(description,
					cursor_u64(&(struct cursor){ body.next, body.end }),
					cursor_at(body, sizeof(uint64_t)));
	else if (type == RECORD_SIMPLEPERF_IDS)
		add_simpleperf_ids(description, body);
	else if ((type == RECORD_COMPRESSED || type == RECORD_COMPRESSED_2) &&
		 stream == &file->outer)
		start_decompressing(file, type, body);
	else if (type == RECORD_TRACING_DATA)
		attached_size = cursor_u32(&body);
	else if (type == RECORD_AUXTRACE)
		attached_size = cursor_u64(&body);
	return byte_stream_skip(stream, attached_size) || cut_short(error) ? STEP_AGAIN
									   : PERF_STEP_FAILED;
}

/* PERF_STEP_DONE if the stream has no whole record. */
static enum perf_step read_record(struct perf_file *file, struct byte_stream *stream,
				  const struct perf_event_header **record, struct error *error)
{
	const uint8_t *bytes = byte_stream_peek(stream, sizeof(**record));
	struct perf_event_header header;

	if (!bytes)
		return PERF_STEP_DONE;
	memcpy(&header, bytes, sizeof(header));

	size_t size = header.size |
		      (header.type >= RECORD_FIRST_OF_SIMPLEPERF ? (size_t)header.misc << 16 : 0);

	if (size < sizeof(header) || size > MAX_RECORD_SIZE) {
		error_set(error, "it is damaged: a record has the impossible size %zu", size);
		return PERF_STEP_FAILED;
	}
	if (!(bytes = byte_stream_take(stream, size)))
		return PERF_STEP_DONE;
	if (header.type >= RECORD_ATTR)
		return take_own_record(file, stream, header.type, cursor_over(bytes, size), error);
	*record = (uintptr_t)bytes % _Alignof(struct perf_event_header)
			  ? byte_stream_keep(stream, bytes, size)
			  : bytes;
	return PERF_STEP_RECORD;
}

static enum perf_step step(struct perf_file *file, const struct perf_event_header **record,
			   struct error *error)
{
	enum perf_step result = file->decompressor ? read_record(file, &file->inner, record, error)
						   : PERF_STEP_DONE;

	if (result == PERF_STEP_DONE)
		result = read_record(file, &file->outer, record, error);
	if (file->is_corrupt || file->read_errno)
		error_set(error, "%s",
			  file->is_corrupt ? "it is damaged: its compressed data cannot be read"
					   : strerror(file->read_errno));
	else if (result == PERF_STEP_DONE &&
		 (cursor_left(&file->outer.rest) || cursor_left(&file->inner.rest)))
		cut_short(error);
	else
		return result;
	return PERF_STEP_FAILED;
}

enum perf_step perf_file_next(struct perf_file *file, const struct perf_event_header **record,
			      struct error *error)
{
	enum perf_step result;

	/* The caller is done with the round that ended last time. */
	if (file->has_ended_round) {
		byte_stream_end_round(&file->outer);
		byte_stream_end_round(&file->inner);
	}
	do
		result = step(file, record, error);
	while (result == STEP_AGAIN);
	file->has_ended_round = result == PERF_STEP_ROUND;
	return result;
}
