/* Allocation that ends the program when memory runs out, and scope-exit cleanup. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/error.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(memory_free_at)
#define AUTO_CLOSE CLEANUP(memory_close_at)
#define NEVER_NULL __attribute__((returns_nonnull))

void *memory_zeroed(size_t count, size_t size) NEVER_NULL;
void *memory_resize(void *memory, size_t count, size_t size) NEVER_NULL;
char *string_copy(const char *text) NEVER_NULL;
char *string_copy_prefix(const char *text, size_t length) NEVER_NULL;
char *string_format(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *string_format_list(const char *format, va_list arguments) NEVER_NULL;

#define memory_new(type) ((type *)memory_zeroed(1, sizeof(type)))

static inline void memory_free_at(void *pointer)
{
	free(*(void **)pointer);
}

static inline void memory_close_at(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Takes a descriptor out of an AUTO_CLOSE variable. */
static inline int memory_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
