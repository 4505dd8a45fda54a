#include "common/parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"

#define DIGITS "0123456789"
#define MAX_LISTED_IDS (1 << 20)
#define LARGEST_QUANTITY 9e18

/* The size of the blank that the text starts or ends with, or 0. */
static size_t blank_size(const char *text, size_t length, bool is_at_end)
{
	/* Text that was pasted from a page, or saved by Notepad, brings the last four along. */
	static const char *const blanks[] = { " ",      "\t",     "\r",     "\n",
					      "\u00a0", "\u202f", "\u200b", "\ufeff" };

	for (size_t i = 0; i < ARRAY_SIZE(blanks); i++) {
		size_t size = strlen(blanks[i]);

		if (size <= length &&
		    !memcmp(is_at_end ? text + length - size : text, blanks[i], size))
			return size;
	}
	return 0;
}

static char *copy_trimmed(const char *text, size_t length)
{
	for (size_t size; (size = blank_size(text, length, false)); length -= size)
		text += size;
	for (size_t size; (size = blank_size(text, length, true));)
		length -= size;
	return string_copy_prefix(text, length);
}

bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value,
		  struct error *error)
{
	AUTO_FREE char *word = copy_trimmed(text, strlen(text));
	char *end;

	errno = 0;
	*value = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*word) || *end)
		return error_usage(error, "'%s' is not a whole number", word);
	if (errno || *value < min || *value > max)
		return error_usage(error, "%s is not between %" PRIu64 " and %" PRIu64, word, min,
				   max);
	return true;
}

bool parse_quantity(const char *text, const struct unit *units, double *value)
{
	AUTO_FREE char *word = copy_trimmed(text, strlen(text));
	size_t length = strspn(word, DIGITS ".");
	char *end;

	*value = strtod(word, &end);
	if (!length || end != word + length)
		return false;
	end += strspn(end, " ");
	while (units->name && strcasecmp(end, units->name) != 0)
		units++;
	*value *= units->factor;
	return units->name && *value < LARGEST_QUANTITY;
}

bool parse_duration(const char *text, uint64_t *ns, struct error *error)
{
	static const struct unit units[] = {
		{ "", 1e9 },        { "us", 1e3 },       { "µs", 1e3 },      { "ms", 1e6 },
		{ "s", 1e9 },       { "sec", 1e9 },      { "m", 60e9 },      { "min", 60e9 },
		{ "h", 3600e9 },    { "d", 86400e9 },    { "secs", 1e9 },    { "second", 1e9 },
		{ "seconds", 1e9 }, { "mins", 60e9 },    { "minute", 60e9 }, { "minutes", 60e9 },
		{ "hour", 3600e9 }, { "hours", 3600e9 }, { NULL, 0 },
	};
	AUTO_FREE char *word = copy_trimmed(text, strlen(text));
	double value;

	*ns = FOREVER;
	if (!strcasecmp(word, "inf") || !strcasecmp(word, "infinite"))
		return true;
	if (!parse_quantity(text, units, &value))
		return error_usage(error, "'%s' is not a time such as 5, 2.5s, 300ms, 2m or 1h",
				   text);
	*ns = (uint64_t)(value + 0.5);
	return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *error)
{
	static const struct unit units[] = {
		{ "", 1 },         { "b", 1 },       { "k", 0x1p10 },   { "kb", 0x1p10 },
		{ "kib", 0x1p10 }, { "m", 0x1p20 },  { "mb", 0x1p20 },  { "mib", 0x1p20 },
		{ "g", 0x1p30 },   { "gb", 0x1p30 }, { "gib", 0x1p30 }, { NULL, 0 },
	};
	double value;

	if (!parse_quantity(text, units, &value))
		return error_usage(error, "'%s' is not a size such as 4096, 64K or 8M", text);
	*bytes = (uint64_t)value;
	return true;
}

void parse_split(const char *text, const char *separators, string_vector *items)
{
	while (*text) {
		size_t length = strcspn(text, separators);
		char *item = copy_trimmed(text, length);

		if (*item)
			vector_push(items, item);
		else
			free(item);
		text += length + (text[length] != '\0');
	}
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool add_range(char *range, uint32_t max, u32_vector *ids, struct error *error)
{
	char *dash = strchr(range + 1, '-');
	uint64_t first;
	uint64_t last;

	if (*range == '-' || (dash && !dash[1]))
		return error_usage(error, "'%s' is neither a number nor a range such as 0-3",
				   range);
	if (dash)
		*dash = '\0';
	if (!parse_number(range, 0, max, &first, error) ||
	    !parse_number(dash ? dash + 1 : range, 0, max, &last, error))
		return false;
	if (MAX(first, last) - MIN(first, last) + ids->count >= MAX_LISTED_IDS)
		return error_usage(error, "a list holds at most %d numbers", MAX_LISTED_IDS);
	for (uint64_t id = MIN(first, last); id <= MAX(first, last); id++)
		vector_push(ids, (uint32_t)id);
	return true;
}

bool parse_id_list(const char *text, uint32_t max, u32_vector *ids, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector ranges = { 0 };
	size_t kept = 0;

	parse_split(text, ID_LIST_SEPARATORS, &ranges);
	if (!ranges.count)
		return error_usage(error, "the list is empty");
	vector_for_each (range, &ranges) {
		if (!add_range(*range, max, ids, error))
			return false;
	}
	vector_sort(ids, compare_ids);
	vector_for_each (id, ids) {
		if (!kept || *id != ids->items[kept - 1])
			ids->items[kept++] = *id;
	}
	ids->count = kept;
	return true;
}

bool id_list_has(const u32_vector *ids, uint32_t id)
{
	return ids->count && bsearch(&id, ids->items, ids->count, sizeof(id), compare_ids);
}
