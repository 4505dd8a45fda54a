#include "format/foreign.h"

#include <string.h>

#include "common/memory.h"

#define MANGLED                                                                                    \
	"it is a trace that was copied as text, which changed its bytes; copy it again in binary " \
	"mode (adb exec-out or adb pull, scp, ssh without -t)"

static const struct {
	const char *magic;
	const char *description;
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

const char *foreign_describe(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		size_t length = strlen(signatures[i].magic);

		if (size >= length && !memcmp(bytes, signatures[i].magic, length))
			return signatures[i].description;
	}
	return "it is not a trace written by rec";
}
