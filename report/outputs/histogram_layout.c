#include "report/outputs/histogram_layout.h"

#include <inttypes.h>
#include <sys/param.h>

#include "report/outputs/text.h"

#define TITLE_INDENT 5
#define TITLE_WIDTH 13
#define TITLE_SUFFIX " : count     distribution"
#define BAR_WIDTH 40
#define WIDTH_BESIDE_BAR 32

static void put_title(struct output *output, const char *title)
{
	size_t room = output->width - MIN(output->width, TITLE_INDENT + strlen(TITLE_SUFFIX));

	output_style(output, STYLE_STRONG);
	text_put_spaces(output, TITLE_INDENT);

	size_t used = text_put_fitted(output, title, MAX(room, TITLE_WIDTH));

	text_put_spaces(output, TITLE_WIDTH - MIN(used, TITLE_WIDTH));
	output_text(output, TITLE_SUFFIX);
	output_style(output, STYLE_PLAIN);
	output_text(output, "\n");
}

static void put_bar(struct output *output, const struct cell *row, uint64_t largest)
{
	size_t width = MIN(BAR_WIDTH, output->width - MIN(output->width, WIDTH_BESIDE_BAR));
	uint64_t count = row[HISTOGRAM_COUNT].integer;
	size_t stars = (size_t)((long double)count * width / largest);
	char storage[CELL_TEXT_SIZE];

	output_format(output, "        %-10s : %-8" PRIu64 " |",
		      row[HISTOGRAM_LOW].kind == CELL_EMPTY
			      ? "unknown"
			      : cell_to_text(&row[HISTOGRAM_LOW], storage),
		      count);
	for (size_t i = 0; i < width; i++)
		output_text(output, i < stars ? "*" : " ");
	output_text(output, "|\n");
}

void histogram_layout(struct output *output, const struct grid *grid)
{
	uint64_t largest = 1;

	if (grid->row_count)
		output_note(output, STYLE_PLAIN, "%s", grid->table->caption);
	for (size_t index = 0; index < grid->row_count; index++) {
		const struct cell *row = grid_row(grid, index);

		if (row[HISTOGRAM_LARGEST].kind == CELL_INTEGER) {
			largest = row[HISTOGRAM_LARGEST].integer;
			output_text(output, row[HISTOGRAM_IS_ALL].integer ? "\n\n" : "\n");
			put_title(output, row[HISTOGRAM_GROUP].text);
		}
		put_bar(output, row, largest);
	}
}
