#include "report/exports/gzip.h"

#include <zlib.h>

#define WITH_GZIP_HEADER 16
#define MEMORY_LEVEL 8
#define LEVEL 4 /* higher ones take several times as long for a few percent */

bool gzip_pack(const byte_buffer *plain, byte_buffer *packed, struct error *error)
{
	z_stream stream = { .next_in = plain->items, .avail_in = (uInt)plain->count };

	if (plain->count > INT32_MAX)
		return error_set(error, "the export would be over 2 GB; choose a part of the trace "
					"with --time or --comm");

	int status = deflateInit2(&stream, LEVEL, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
				  MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	if (status == Z_OK) {
		stream.avail_out = (uInt)deflateBound(&stream, plain->count);
		stream.next_out = vector_reserve(packed, stream.avail_out);
		status = deflate(&stream, Z_FINISH);
		packed->count = stream.total_out;
		deflateEnd(&stream);
	}
	return status == Z_STREAM_END ||
	       error_set(error, "cannot compress the export: %s", zError(status));
}
