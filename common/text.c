#include "common/text.h"

#include <locale.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <wchar.h>
#include <wctype.h>

#include "common/buffer.h"
#include "common/parse.h"

#define NARROWEST_TERMINAL 20

void text_init(void)
{
	setlocale(LC_CTYPE, "C.UTF-8");
}

/* These reorder what a terminal shows around them. */
static bool overrides_direction(wchar_t character)
{
	return (character >= 0x202a && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* The size of the printable character at `text`, or 0. */
static size_t read_character(const char *text, wchar_t *character)
{
	mbstate_t state = { 0 };

	*character = (unsigned char)*text;
	if (*character < 0x80)
		return *character >= ' ' && *character <= '~';

	size_t size = mbrtowc(character, text, strnlen(text, MB_CUR_MAX), &state);

	if (size > MB_CUR_MAX || !iswprint((wint_t)*character) || overrides_direction(*character))
		return 0;
	return size;
}

char *text_printable(const char *text)
{
	byte_buffer result = { 0 };

	for (;;) {
		const char *run = text;
		wchar_t character;
		char escape[sizeof("\\xff")];

		for (size_t size; (size = read_character(text, &character));)
			text += size;
		buffer_put(&result, run, (size_t)(text - run) + !*text);
		if (!*text)
			return (char *)result.items;
		snprintf(escape, sizeof(escape), "\\x%02x", (unsigned char)*text++);
		buffer_put(&result, escape, strlen(escape));
	}
}

/* Steps over at most `limit` columns; returns the columns passed. */
static size_t advance(const char **text, size_t limit)
{
	size_t width = 0;

	/* Nearly all text is ASCII, in which each byte is a column. */
	while (width < limit && (signed char)(*text)[width] > 0)
		width++;
	for (*text += width; **text;) {
		wchar_t character;
		size_t size = read_character(*text, &character);
		size_t columns = size > 1 ? (size_t)MAX(wcwidth(character), 0) : 1;

		if (width + columns > limit)
			break;
		width += columns;
		*text += size ? size : 1;
	}
	return width;
}

size_t text_width(const char *text)
{
	return advance(&text, SIZE_MAX);
}

size_t text_bytes_fitting(const char *text, size_t width)
{
	const char *end = text;

	advance(&end, width);
	return (size_t)(end - text);
}

size_t text_terminal_width(int fd)
{
	const char *columns = getenv("COLUMNS");
	struct winsize size;
	struct error ignored;
	uint64_t width;

	if (!ioctl(fd, TIOCGWINSZ, &size) && size.ws_col)
		return MAX(size.ws_col, NARROWEST_TERMINAL);
	if (columns && parse_number(columns, NARROWEST_TERMINAL, UINT16_MAX, &width, &ignored))
		return (size_t)width;
	return isatty(fd) ? 80 : INT32_MAX;
}

size_t text_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	AUTO_FREE size_t *row = memory_zeroed(length + 1, sizeof(*row));

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (*a != b[j - 1]);

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

void text_hex(char *text, const uint8_t *bytes, size_t size)
{
	*text = '\0';
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, sizeof("ff"), "%02x", bytes[i]);
}

char *text_shell_word(const char *text)
{
	byte_buffer word = { 0 };

	if (*text && !text[strcspn(text, " \t\n'\"\\$`!*?[](){}<>|&;#~")])
		return string_copy(text);
	vector_push(&word, '\'');
	for (; *text; text++) {
		if (*text == '\'')
			buffer_put(&word, "'\\'", 3);
		vector_push(&word, (uint8_t)*text);
	}
	buffer_put(&word, "'", 2);
	return (char *)word.items;
}
