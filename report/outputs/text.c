/* Aligned columns, unless the table has a layout of its own. */
#include "report/outputs/text.h"

#include <sys/param.h>

#include "common/text.h"
#include "report/outputs/aligned_rows.h"

#define ELLIPSIS "..."

/* Longer tables are written piece by piece, so that memory stays bounded. */
#define ROWS_IN_PIECE 4096

struct text_table {
	struct aligned_rows aligned;
	VECTOR(struct cell) cells; /* for a layout */
};

void text_put_spaces(struct output *output, size_t count)
{
	if (count)
		memset(buffer_append(&output->pending, count), ' ', count);
}

size_t text_put_fitted(struct output *output, const char *text, size_t width)
{
	size_t used = text_width(text);

	if (used <= width) {
		output_text(output, text);
		return used;
	}

	size_t dots = MIN(width, strlen(ELLIPSIS));
	AUTO_FREE char *start = string_copy_prefix(text, text_bytes_fitting(text, width - dots));

	output_text(output, start);
	output_bytes(output, ELLIPSIS, dots);
	return text_width(start) + dots;
}

static void put_rows(struct output *output, size_t row_count)
{
	struct text_table *state = output->format_state;
	const struct table *table = output->table;
	size_t kept_count = state->cells.count / table->column_count;

	if (!table->layout)
		return aligned_rows_put(&state->aligned, output);
	table->layout(output, &(struct grid){ table, state->cells.items, kept_count,
					      row_count - kept_count });
	vector_for_each (cell, &state->cells) {
		if (cell->kind == CELL_TEXT)
			free((char *)cell->text);
	}
	state->cells.count = 0;
}

static void begin(struct output *output)
{
	struct text_table *state = output->format_state = memory_new(struct text_table);

	if (!output->table->layout)
		aligned_rows_add(&state->aligned, output, NULL);
}

static void keep_row(struct output *output, const struct cell *cells)
{
	struct text_table *state = output->format_state;
	const struct table *table = output->table;

	if (!table->layout)
		aligned_rows_add(&state->aligned, output, cells);
	for (size_t i = 0; table->layout && i < table->column_count; i++)
		vector_push(&state->cells, cells[i].kind == CELL_TEXT
						   ? cell_text(string_copy(cells[i].text))
						   : cells[i]);
	if ((!table->layout || table->layout_takes_pieces) &&
	    (output->row_count + 1) % ROWS_IN_PIECE == 0)
		put_rows(output, output->row_count + 1);
}

static void end(struct output *output)
{
	struct text_table *state = output->format_state;

	put_rows(output, output->row_count);
	aligned_rows_deinit(&state->aligned);
	vector_deinit(&state->cells);
	free(state);
}

const struct format text_format = { "text", ".txt", true, begin, keep_row, end };
