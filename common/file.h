/* Whole-file reads and writes. On failure, errno has the cause. */
#pragma once

#include <sys/stat.h>

#include "common/buffer.h"

/* The text of a file in /proc or /sys without its last newline, or NULL. */
char *file_read_text(const char *path_format, ...) PRINTF_LIKE(1);

/* The number, decimal or `0x`, that is all such a file holds. */
bool file_read_number(uint64_t *value, const char *path_format, ...) PRINTF_LIKE(2);

/* Appends everything up to the end of the file; EFBIG past `limit` bytes. */
bool file_read_all(int fd, byte_buffer *content, size_t limit);
bool file_write_all(int fd, const void *bytes, size_t size);

/*
 * Opens a path that someone else controls for reading, only if it is a regular file: opening a FIFO
 * can hang, and opening a device can act on it. `flags` may add O_NOFOLLOW.
 */
int file_open_regular(const char *path, int flags, struct stat *status);

/* Appends the names in a folder, sorted so that `cpu2` comes before `cpu10`. */
bool file_list(string_vector *names, const char *path_format, ...) PRINTF_LIKE(2);
