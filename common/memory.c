#include "common/memory.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static void *must_exist(void *memory)
{
	if (memory)
		return memory;
	fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
	exit(EXIT_FAILURE);
}

void *memory_zeroed(size_t count, size_t size)
{
	return must_exist(calloc(count ? count : 1, size ? size : 1));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
	return must_exist(reallocarray(memory, count ? count : 1, size));
}

char *string_copy(const char *text)
{
	return must_exist(strdup(text));
}

char *string_copy_prefix(const char *text, size_t length)
{
	return must_exist(strndup(text, length));
}

char *string_format_list(const char *format, va_list arguments)
{
	char *text;

	return must_exist(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *string_format(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	char *text = string_format_list(format, arguments);

	va_end(arguments);
	return text;
}
