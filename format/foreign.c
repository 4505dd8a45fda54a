#include "format/foreign.h"

#include <string.h>

#include "format/block.h"

#define MANGLED                                                                                    \
	"it is a trace that was copied as text, which changed its bytes; copy it again in binary " \
	"mode (adb exec-out or adb pull, scp, ssh without -t)"

static const struct {
	const char *magic;
	const char *description;
	size_t offset;
} signatures[] = {
	{ "PERFILE2", "it is a perf.data file; convert it first: rec --import FILE -o run.trc" },
	{ "\x1f\x8b", "it is compressed with gzip; unpack it first, or: zcat FILE | rep -" },
	{ "PK\x03\x04", "it is a zip archive; unpack it first, or: unzip -p FILE | rep -" },
	{ "\x28\xb5\x2f\xfd",
	  "it is compressed with zstd; unpack it first, or: zstdcat FILE | rep -" },
	{ "\xfd"
	  "7zXZ",
	  "it is compressed with xz; unpack it first, or: xzcat FILE | rep -" },
	{ "BZh", "it is compressed with bzip2; unpack it first, or: bzcat FILE | rep -" },
	{ "7z\xbc\xaf", "it is a 7z archive; unpack it first" },
	{ "ustar", "it is a tar archive; unpack it first, or: tar xOf FILE | rep -", 257 },
	{ "iVRSQw0KGg", "it is a trace in base64; decode it first, or: base64 -d FILE | rep -" },
	{ "rec: ",
	  "it starts with rec's messages, so standard error was mixed into it; use rec -o FILE, "
	  "or keep the two apart" },
	{ "\tTRC", MANGLED },
	{ "?TRC", MANGLED },
	{ "\x89TRC\r\r\n", MANGLED },
	{ "\x89TRC\n", MANGLED },
	{ "\x89TRC\r\n\x1a\r", MANGLED },
	{ "\x89TRC\r\r", MANGLED },
	{ "\x89TRC\r\x1a", MANGLED },
	{ "\xef\xbf\xbdTRC", MANGLED },
	{ "\xc2\x89TRC", MANGLED },
	{ "\xff\xfe", "it is UTF-16 text; PowerShell's > does that to a trace, so copy it with "
		      "adb pull or scp" },
	{ "\x89TRC", "it is a trace whose start is damaged" },
};

bool foreign_has_swapped_line_ends(const uint8_t *bytes)
{
	return !memcmp(bytes, "\x89TRC\r\r\x1a\r", FILE_MAGIC_SIZE) ||
	       !memcmp(bytes, "\x89TRC\n\n\x1a\n", FILE_MAGIC_SIZE);
}

const char *foreign_describe(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		size_t length = strlen(signatures[i].magic);
		size_t offset = signatures[i].offset;

		if (size >= offset + length && !memcmp(bytes + offset, signatures[i].magic, length))
			return signatures[i].description;
	}
	return "it is not a trace written by rec";
}
