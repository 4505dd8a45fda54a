/* An array with an object for each row. */
#include "report/outputs/json.h"

void json_put_string(struct output *output, const char *text)
{
	static const char *const escapes[] = { "\\\"", "\\\\", "\\u003c" };

	output_text(output, "\"");
	output_escaped(output, text, "\"\\<", escapes);
	output_text(output, "\"");
}

void json_put_integers(struct output *output, const uint64_t *integers, size_t count)
{
	char storage[CELL_TEXT_SIZE];

	output_text(output, "[");
	for (size_t i = 0; i < count; i++) {
		struct cell cell = cell_integer(integers[i]);

		output_bytes(output, ",", i > 0);
		output_text(output, cell_to_text(&cell, storage));
	}
	output_text(output, "]");
}

static void begin(struct output *output)
{
	output_text(output, "[");
}

static void put_row(struct output *output, const struct cell *cells)
{
	const struct table *table = output->table;
	char storage[CELL_TEXT_SIZE];
	const char *separator = "";

	output_text(output, output->row_count ? ",\n{" : "\n{");
	for (size_t i = 0; i < table->column_count; i++) {
		if (!output_shows(output, &table->columns[i]))
			continue;
		output_text(output, separator);
		separator = ", ";
		json_put_string(output, table->columns[i].name);
		output_text(output, ": ");
		if (cells[i].kind == CELL_TEXT)
			json_put_string(output, cells[i].text);
		else
			output_text(output, cells[i].kind == CELL_EMPTY
						    ? "null"
						    : cell_to_text(&cells[i], storage));
	}
	output_text(output, "}");
}

static void end(struct output *output)
{
	output_text(output, "\n]\n");
}

const struct format json_format = { "json", ".json", .begin = begin, .row = put_row, .end = end };
