#include "report/outputs/aligned_rows.h"

#include <sys/param.h>

#include "common/text.h"
#include "report/outputs/text.h"

#define GAP 2
#define NARROWEST_SHRUNK_COLUMN 8
/* One very long name should not push the columns after it far to the right in every row. */
#define WIDEST_PADDED_COLUMN 100

static bool is_unbounded(const struct output *output)
{
	return output->width == INT32_MAX;
}

static void add_cell(struct aligned_rows *rows, const struct output *output,
		     struct aligned_column *column, const struct cell *cell)
{
	char storage[CELL_TEXT_SIZE];
	const char *text = cell->kind == CELL_EMPTY ? "-" : cell_to_text(cell, storage);
	size_t size = strlen(text);
	/* Nothing is aligned after the last column, and only a terminal cuts it. */
	bool is_free = column == &vector_last(&rows->columns) && is_unbounded(output) &&
		       !(column->flags & COLUMN_IS_NUMBER);
	size_t width = cell->kind == CELL_TEXT && !is_free ? text_width(text) : size;

	vector_push(&rows->cells, { rows->texts.count, size, width });
	buffer_put(&rows->texts, text, size + 1);
	column->width =
		MAX(column->width, is_unbounded(output) ? MIN(width, WIDEST_PADDED_COLUMN) : width);
}

void aligned_rows_add(struct aligned_rows *rows, const struct output *output,
		      const struct cell *cells)
{
	const struct table *table = output->table;

	for (size_t i = 0; !cells && i < table->column_count; i++) {
		if (output_shows(output, &table->columns[i]))
			vector_push(&rows->columns, { table->columns[i].flags });
	}

	struct aligned_column *column = rows->columns.items;

	for (size_t i = 0; i < table->column_count; i++) {
		struct cell cell = cells ? cells[i] : cell_text(table->columns[i].name);

		if (output_shows(output, &table->columns[i]))
			add_cell(rows, output, column++, &cell);
	}
}

/* Takes from the widest column that may shrink, until the row fits. */
static void shrink(struct aligned_rows *rows, size_t room)
{
	size_t total = 0;

	vector_for_each (column, &rows->columns)
		total += column->width + GAP;
	for (; total > room + GAP; total--) {
		struct aligned_column *widest = NULL;

		vector_for_each (column, &rows->columns) {
			if ((column->flags & COLUMN_SHRINKS) &&
			    column->width > NARROWEST_SHRUNK_COLUMN &&
			    (!widest || column->width > widest->width))
				widest = column;
		}
		if (!widest)
			return;
		widest->width--;
	}
}

static void put_line(const struct aligned_rows *rows, struct output *output,
		     const struct aligned_cell *cells)
{
	size_t room = output->width;
	size_t padding = 0;

	vector_for_each (column, &rows->columns) {
		const struct aligned_cell *cell = &cells[column - rows->columns.items];
		const char *text = (const char *)rows->texts.items + cell->start;
		bool is_number = column->flags & COLUMN_IS_NUMBER;
		size_t used = cell->width;

		padding += is_number ? column->width - MIN(column->width, used) : 0;
		if (padding >= room)
			return;
		if (cell->size) {
			text_put_spaces(output, padding);
			room -= padding;
			padding = 0;
		}
		if (is_unbounded(output) || used <= MIN(room, column->width))
			output_bytes(output, text, cell->size);
		else
			used = text_put_fitted(output, text, MIN(room, column->width));
		room -= used;
		padding += GAP + (is_number ? 0 : column->width - MIN(column->width, used));
	}
}

void aligned_rows_put(struct aligned_rows *rows, struct output *output)
{
	shrink(rows, output->width);
	for (size_t first = 0; first < rows->cells.count; first += rows->columns.count) {
		if (!rows->has_put_header)
			output_style(output, STYLE_STRONG);
		put_line(rows, output, &rows->cells.items[first]);
		if (!rows->has_put_header)
			output_style(output, STYLE_PLAIN);
		output_text(output, "\n");
		rows->has_put_header = true;
	}
	rows->cells.count = rows->texts.count = 0;
}

void aligned_rows_deinit(struct aligned_rows *rows)
{
	vector_deinit(&rows->cells);
	vector_deinit(&rows->texts);
	vector_deinit(&rows->columns);
}
