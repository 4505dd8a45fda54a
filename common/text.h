/* Text from outside, made safe to print, and its size on a terminal. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Selects UTF-8 for what follows, whatever the user's locale, so that reports don't depend on it.
 */
void text_init(void);

/* A copy that is valid UTF-8, with `\xNN` for each byte that is not part of a printable character.
 */
char *text_printable(const char *text);

/* Of printable text: its width in columns, and how many of its bytes fit into `width` columns. */
size_t text_width(const char *text);
size_t text_bytes_fitting(const char *text, size_t width);

/* The terminal's width, else $COLUMNS, else very wide: text that is piped is not cut. */
size_t text_terminal_width(int fd);

/* The number of edits between two words, for "did you mean". */
size_t text_distance(const char *a, const char *b);

/* Writes 2 * size digits and a NUL. */
void text_hex(char *text, const uint8_t *bytes, size_t size);

/* The text as one word for a shell, quoted only if it needs to be. */
char *text_shell_word(const char *text);
