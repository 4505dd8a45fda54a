#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, bool is_usage, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	va_end(arguments);
	error->is_usage = is_usage;
}

void error_prepend(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	char context[sizeof(error->text)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context, sizeof(context), format, arguments);
	va_end(arguments);
	error_format(error, cause.is_usage, "%s: %s", context, cause.text);
}
