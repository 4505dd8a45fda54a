/* One <record> for each row, with a child for each column: the layout of pqos. */
#include "report/outputs/output.h"

static void begin(struct output *output)
{
	output_text(output, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<records>\n");
}

static void put_tag(struct output *output, const char *before, const char *name, const char *after)
{
	output_text(output, before);
	output_text(output, name);
	output_text(output, after);
}

static void put_row(struct output *output, const struct cell *cells)
{
	static const char *const escapes[] = { "&amp;", "&lt;", "&gt;" };
	const struct table *table = output->table;
	char storage[CELL_TEXT_SIZE];

	output_text(output, "<record>\n");
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		const char *name = column->element ? column->element : column->name;

		if (!output_shows(output, column))
			continue;
		put_tag(output, "\t<", name, ">");
		output_escaped(output, cell_to_text(&cells[i], storage), "&<>", escapes);
		put_tag(output, "</", name, ">\n");
	}
	output_text(output, "</record>\n");
}

static void end(struct output *output)
{
	output_text(output, "</records>\n");
}

const struct format xml_format = { "xml", ".xml", .begin = begin, .row = put_row, .end = end };
