/* RFC 4180, with plain newlines. */
#include "report/outputs/output.h"

static void put_text(struct output *output, const char *text, bool is_quoted)
{
	static const char *const escapes[] = { "\"\"" };
	/* A spreadsheet would run such a cell as a formula; an apostrophe keeps it text. */
	char first = text[strspn(text, " ")];
	bool looks_like_formula = first && strchr("=+-@", first);
	/* Spreadsheets in much of Europe split at semicolons. */
	bool needs_quotes = is_quoted || text[strcspn(text, ",\";")] != '\0';

	output_bytes(output, "\"", needs_quotes);
	output_bytes(output, "'", looks_like_formula);
	output_escaped(output, text, "\"", escapes);
	output_bytes(output, "\"", needs_quotes);
}

/* Without cells, the header. */
static void put_row(struct output *output, const struct cell *cells)
{
	const struct table *table = output->table;
	char storage[CELL_TEXT_SIZE];
	bool is_first = true;

	for (size_t i = 0; i < table->column_count; i++) {
		if (!output_shows(output, &table->columns[i]))
			continue;
		output_bytes(output, ",", !is_first);
		is_first = false;
		if (!cells || cells[i].kind == CELL_TEXT)
			put_text(output, cells ? cells[i].text : table->columns[i].name,
				 cells && (table->columns[i].flags & COLUMN_IS_QUOTED));
		else
			output_text(output, cell_to_text(&cells[i], storage));
	}
	output_text(output, table->has_trailing_separator ? ",\n" : "\n");
}

static void begin(struct output *output)
{
	put_row(output, NULL);
}

const struct format csv_format = { "csv", ".csv", .begin = begin, .row = put_row };
