#include "record/import/byte_stream.h"

#include <sys/param.h>

#define CHUNK_SIZE (1 << 20)
#define ROUNDS_KEPT 2

static byte_buffer take_spare(struct byte_stream *stream)
{
	byte_buffer spare = { 0 };
	size_t used = 0;

	/* The small ones were single copies. */
	for (; used < stream->retired.count && spare.capacity < CHUNK_SIZE &&
	       stream->retired.items[used].round + ROUNDS_KEPT <= stream->round;
	     used++) {
		vector_deinit(&spare);
		spare = stream->retired.items[used].bytes;
	}
	vector_splice(&stream->retired, 0, used, 0);
	spare.count = 0;
	return spare;
}

static void start_chunk(struct byte_stream *stream, size_t size)
{
	byte_buffer next = take_spare(stream);

	vector_reserve(&next, MAX(size, CHUNK_SIZE));
	buffer_put(&next, stream->rest.next, cursor_left(&stream->rest));
	vector_push(&stream->retired, { stream->current, stream->round });
	stream->current = next;
	stream->rest = cursor_over(next.items, next.count);
}

const uint8_t *byte_stream_peek(struct byte_stream *stream, size_t size)
{
	byte_buffer *current = &stream->current;

	if (!stream->rest.next)
		stream->rest = cursor_over(NULL, 0);
	while (cursor_left(&stream->rest) < size && stream->fill) {
		if (current->capacity - current->count < size - cursor_left(&stream->rest))
			start_chunk(stream, size);

		size_t added = stream->fill(stream->context, current->items + current->count,
					    current->capacity - current->count);

		if (!added)
			break;
		current->count += added;
		stream->rest.end += added;
	}
	return cursor_left(&stream->rest) >= size ? stream->rest.next : NULL;
}

const uint8_t *byte_stream_take(struct byte_stream *stream, size_t size)
{
	return byte_stream_peek(stream, size) ? cursor_bytes(&stream->rest, size) : NULL;
}

bool byte_stream_skip(struct byte_stream *stream, uint64_t size)
{
	for (size_t piece; size; size -= piece) {
		piece = (size_t)MIN(size, CHUNK_SIZE);
		if (!byte_stream_take(stream, piece))
			return false;
	}
	return true;
}

const void *byte_stream_keep(struct byte_stream *stream, const void *bytes, size_t size)
{
	struct chunk copy = { .round = stream->round };

	buffer_put(&copy.bytes, bytes, size);
	vector_push(&stream->retired, copy);
	return copy.bytes.items;
}

void byte_stream_end_round(struct byte_stream *stream)
{
	stream->round++;
	if (!stream->fill) {
		byte_buffer spare = take_spare(stream);

		vector_deinit(&spare);
	}
}

void byte_stream_deinit(struct byte_stream *stream)
{
	vector_for_each (chunk, &stream->retired)
		vector_deinit(&chunk->bytes);
	vector_deinit(&stream->retired);
	vector_deinit(&stream->current);
}
