/*
 * The one error convention: a function that can fail takes a `struct error *` last and returns
 * false or NULL after filling it. The text says what was tried, on what, why it failed, and the
 * fix where one is known. Messages are printed by whoever decides what happens next.
 */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct error {
	char text[1024];
	bool is_usage; /* the command line is at fault */
};

void error_format(struct error *error, bool is_usage, const char *format, ...) PRINTF_LIKE(3);
void error_prepend(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_failure(void)
{
	return false;
}

/* Each yields false, so that a function can end with `return error_set(...)`. `%m` works. */
#define error_set(error, ...) (error_format(error, false, __VA_ARGS__), error_failure())
#define error_usage(error, ...) (error_format(error, true, __VA_ARGS__), error_failure())
#define error_wrap(error, ...) (error_prepend(error, __VA_ARGS__), error_failure())
