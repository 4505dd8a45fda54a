/* Aligned columns that fit the terminal, unless the table has a layout of its own. */
#include "report/outputs/text.h"

#include <sys/param.h>

#include "common/text.h"

#define GAP 2
#define ELLIPSIS "..."
#define NARROWEST_SHRUNK_COLUMN 8

/* Longer tables are aligned piece by piece, so that memory stays bounded. */
#define ROWS_ALIGNED_TOGETHER 4096
/* One very long name should not push the columns after it far to the right in every row. */
#define WIDEST_PADDED_COLUMN 100

struct text_table {
	VECTOR(struct cell) cells;
	VECTOR(size_t) widths;
	bool has_header;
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

static const char *shown_text(const struct cell *cell, char *storage)
{
	return cell->kind == CELL_EMPTY ? "-" : cell_to_text(cell, storage);
}

static size_t last_shown_column(const struct output *output)
{
	size_t last = output->table->column_count - 1;

	while (last && !output_shows(output, &output->table->columns[last]))
		last--;
	return last;
}

static void measure(const struct output *output, const struct grid *grid, size_t *widths)
{
	const struct table *table = grid->table;
	char storage[CELL_TEXT_SIZE];

	for (size_t i = 0; i < table->column_count; i++) {
		if (!output_shows(output, &table->columns[i]))
			continue;
		widths[i] = MAX(widths[i], text_width(table->columns[i].name));
		/* Nothing is aligned after the last column, and only a terminal cuts it. */
		if (i == last_shown_column(output) && output->width == INT32_MAX &&
		    !(table->columns[i].flags & COLUMN_IS_NUMBER))
			continue;
		for (size_t row = 0; row < grid->row_count; row++) {
			size_t width = text_width(shown_text(&grid_row(grid, row)[i], storage));

			widths[i] = MAX(widths[i], output->width == INT32_MAX
							   ? MIN(width, WIDEST_PADDED_COLUMN)
							   : width);
		}
	}
}

/* Takes from the widest column that may shrink, until the row fits. */
static void shrink(const struct output *output, size_t *widths)
{
	const struct table *table = output->table;
	size_t total = 0;

	for (size_t i = 0; i < table->column_count; i++)
		total += output_shows(output, &table->columns[i]) ? widths[i] + GAP : 0;
	for (; total > output->width + GAP; total--) {
		size_t *widest = NULL;

		for (size_t i = 0; i < table->column_count; i++) {
			if ((table->columns[i].flags & COLUMN_SHRINKS) &&
			    widths[i] > NARROWEST_SHRUNK_COLUMN && (!widest || widths[i] > *widest))
				widest = &widths[i];
		}
		if (!widest)
			return;
		--*widest;
	}
}

/* Without cells, the header. */
static void put_line(struct output *output, const struct cell *cells, const size_t *widths)
{
	const struct table *table = output->table;
	char storage[CELL_TEXT_SIZE];
	size_t room = output->width;
	size_t padding = 0;

	if (!cells)
		output_style(output, STYLE_STRONG);
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];
		const char *text = cells ? shown_text(&cells[i], storage) : column->name;
		bool is_number = column->flags & COLUMN_IS_NUMBER;

		if (!output_shows(output, column))
			continue;
		padding += is_number ? widths[i] - MIN(widths[i], text_width(text)) : 0;
		if (padding >= room)
			break;
		if (*text) {
			text_put_spaces(output, padding);
			room -= padding;
			padding = 0;
		}

		if (output->width == INT32_MAX && i + 1 == table->column_count) {
			output_text(output, text);
			break;
		}

		size_t used = text_put_fitted(
			output, text, output->width == INT32_MAX ? room : MIN(room, widths[i]));

		room -= used;
		padding += GAP + (is_number ? 0 : widths[i] - MIN(widths[i], used));
	}
	if (!cells)
		output_style(output, STYLE_PLAIN);
	output_text(output, "\n");
}

static void put_columns(struct output *output, const struct grid *grid)
{
	struct text_table *state = output->format_state;

	vector_extend(&state->widths, grid->table->column_count);
	measure(output, grid, state->widths.items);
	shrink(output, state->widths.items);
	if (!state->has_header)
		put_line(output, NULL, state->widths.items);
	state->has_header = true;
	for (size_t row = 0; row < grid->row_count; row++)
		put_line(output, grid_row(grid, row), state->widths.items);
}

static void put_rows(struct output *output)
{
	struct text_table *state = output->format_state;
	const struct table *table = output->table;
	struct grid grid = { table, state->cells.items, state->cells.count / table->column_count };

	(table->layout ? table->layout : put_columns)(output, &grid);
	vector_for_each (cell, &state->cells) {
		if (cell->kind == CELL_TEXT)
			free((char *)cell->text);
	}
	state->cells.count = 0;
}

static void begin(struct output *output)
{
	output->format_state = memory_new(struct text_table);
}

static void keep_row(struct output *output, const struct cell *cells)
{
	struct text_table *state = output->format_state;

	for (size_t i = 0; i < output->table->column_count; i++)
		vector_push(&state->cells, cells[i].kind == CELL_TEXT
						   ? cell_text(string_copy(cells[i].text))
						   : cells[i]);
	if (!output->table->layout && (output->row_count + 1) % ROWS_ALIGNED_TOGETHER == 0)
		put_rows(output);
}

static void end(struct output *output)
{
	struct text_table *state = output->format_state;

	put_rows(output);
	vector_deinit(&state->cells);
	vector_deinit(&state->widths);
	free(state);
}

const struct format text_format = { "text", ".txt", true, begin, keep_row, end };
