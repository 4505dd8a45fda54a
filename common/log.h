/* Messages on standard error, one line each, with control characters made visible. */
#pragma once

#include "common/error.h"

enum log_level {
	LOG_LEVEL_ERROR,
	LOG_LEVEL_NOTE,
	LOG_LEVEL_DEBUG
};

void log_set_level(enum log_level level);
bool log_is_enabled(enum log_level level);
void log_print(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

#define log_error(...) log_print(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_note(...) log_print(LOG_LEVEL_NOTE, __VA_ARGS__)
#define log_debug(...) log_print(LOG_LEVEL_DEBUG, __VA_ARGS__)

/* A line that the next one overwrites; only on a terminal. An empty text erases it. */
void log_status(const char *text);
