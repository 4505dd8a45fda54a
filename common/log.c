#include "common/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "common/memory.h"
#include "common/text.h"

#define ERASE_LINE "\r\033[K"

static enum log_level current_level = LOG_LEVEL_NOTE;
static atomic_bool status_is_shown;

void log_set_level(enum log_level level)
{
	current_level = level;
}

bool log_is_enabled(enum log_level level)
{
	return level <= current_level;
}

void log_print(enum log_level level, const char *format, ...)
{
	char message[2048];
	va_list arguments;

	if (!log_is_enabled(level))
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	AUTO_FREE char *printable = text_printable(message);

	fprintf(stderr, "%s%s: %s\n", atomic_exchange(&status_is_shown, false) ? ERASE_LINE : "",
		program_invocation_short_name, printable);
}

void log_status(const char *text)
{
	/* Writing from the background could stop us with SIGTTOU, and would garble the prompt. */
	if (!log_is_enabled(LOG_LEVEL_NOTE) || tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	if (atomic_exchange(&status_is_shown, *text != '\0') || *text)
		fprintf(stderr, ERASE_LINE "%.*s", (int)text_terminal_width(STDERR_FILENO) - 1,
			text);
}
