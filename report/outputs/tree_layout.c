#include "report/outputs/tree_layout.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/text.h"
#include "report/outputs/text.h"

#define NUMBERS_WIDTH 16
#define BRANCH_WIDTH 3
#define WARM_PERCENT 1
#define HOT_PERCENT 10

enum position {
	ONLY_CHILD,
	NOT_LAST_CHILD,
	LAST_CHILD
};

static bool starts_tree(const struct cell *row)
{
	return row[TREE_HEADING].kind == CELL_TEXT;
}

static uint8_t *find_positions(const struct grid *grid)
{
	uint8_t *positions = memory_zeroed(grid->row_count, 1);
	AUTO_VECTOR VECTOR(size_t) latest = { 0 }; /* the latest row at each depth of the path */

	for (size_t index = 0; index < grid->row_count; index++) {
		const struct cell *row = grid_row(grid, index);
		size_t depth = (size_t)row[TREE_DEPTH].integer;

		if (!starts_tree(row) && depth < latest.count) {
			positions[latest.items[depth]] = NOT_LAST_CHILD;
			positions[index] = LAST_CHILD;
		}
		vector_extend(&latest, depth + 1);
		latest.count = depth + 1;
		latest.items[depth] = index;
	}
	return positions;
}

static void put_numbers(struct output *output, const struct cell *row)
{
	double whole = (double)row[TREE_WHOLE].integer;
	double self = 100 * (double)row[TREE_SELF].integer / whole;

	output_format(output, "%5.1f%% ", 100 * (double)row[TREE_TOTAL].integer / whole);
	output_style(output, self >= HOT_PERCENT    ? STYLE_HOT
			     : self >= WARM_PERCENT ? STYLE_WARM
						    : STYLE_PLAIN);
	if (row[TREE_SELF].integer)
		output_format(output, "%6.1f%%  ", self);
	else
		text_put_spaces(output, NUMBERS_WIDTH - strlen("100.0% "));
	output_style(output, STYLE_PLAIN);
}

static void put_frame(struct output *output, const struct cell *row, const byte_buffer *branches)
{
	size_t room = output->width - NUMBERS_WIDTH;
	/* In a tree that is too deep for the terminal, the outer branches go. */
	size_t shown = MIN(branches->count, room / 2 / BRANCH_WIDTH * BRANCH_WIDTH);
	const char *module = row[TREE_MODULE].text;

	put_numbers(output, row);
	output_style(output, STYLE_FAINT);
	if (branches->items)
		output_bytes(output, branches->items + branches->count - shown, shown);
	output_style(output, STYLE_PLAIN);
	room -= shown;
	room -= text_put_fitted(output, row[TREE_FUNCTION].text, room);
	if (*module && text_width(module) + 2 <= room) {
		output_style(output, STYLE_FAINT);
		output_format(output, "  %s", module);
		output_style(output, STYLE_PLAIN);
	}
	output_text(output, "\n");
}

/* A chain of only children keeps its indentation, so that deep stacks stay readable. */
void tree_layout(struct output *output, const struct grid *grid)
{
	AUTO_FREE uint8_t *positions = find_positions(grid);
	AUTO_VECTOR byte_buffer branches = { 0 };
	AUTO_VECTOR VECTOR(size_t) indents = { 0 }; /* of the children of each depth's parent */

	for (size_t index = 0; index < grid->row_count; index++) {
		const struct cell *row = grid_row(grid, index);
		size_t depth = (size_t)row[TREE_DEPTH].integer;

		if (starts_tree(row)) {
			output_text(output, index ? "\n" : "");
			output_note(output, STYLE_STRONG, "%s", row[TREE_HEADING].text);
			output_note(output, STYLE_FAINT, " total    self");
		}
		vector_extend(&indents, depth + 2);
		branches.count = indents.items[depth];
		if (positions[index] != ONLY_CHILD)
			buffer_put(&branches, positions[index] == LAST_CHILD ? "`- " : "|- ",
				   BRANCH_WIDTH);
		put_frame(output, row, &branches);
		if (positions[index] != ONLY_CHILD)
			memcpy(branches.items + indents.items[depth],
			       positions[index] == LAST_CHILD ? "   " : "|  ", BRANCH_WIDTH);
		indents.items[depth + 1] = branches.count;
	}
}

void tree_layout_lperf(struct output *output, const struct grid *grid)
{
	for (size_t index = 0; index < grid->row_count; index++) {
		const struct cell *row = grid_row(grid, index);
		uint64_t depth = row[TREE_DEPTH].integer;

		if (starts_tree(row))
			output_format(output, "%s%s\n", grid->rows_before + index ? "\n" : "",
				      row[TREE_HEADING].text);
		text_put_spaces(output, 2 * (size_t)depth);
		output_format(output, "%" PRIu64 " #%02" PRIu64 " pc %s %s",
			      row[TREE_TOTAL].integer, depth, row[TREE_PC].text,
			      row[TREE_PATH].text);
		if (row[TREE_OFFSET].kind == CELL_INTEGER)
			output_format(output, "(%s+%" PRIu64 ")", row[TREE_FUNCTION].text,
				      row[TREE_OFFSET].integer);
		if (*row[TREE_BUILD_ID].text)
			output_format(output, "(%s)", row[TREE_BUILD_ID].text);
		output_text(output, "\n");
	}
}
