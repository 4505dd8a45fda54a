/* What a view yields: rows of typed cells. Trees and histograms are tables with a layout for text.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum cell_kind {
	CELL_EMPTY,
	CELL_TEXT,
	CELL_INTEGER,
	CELL_DECIMAL
};

struct cell {
	enum cell_kind kind;
	int decimals;
	union {
		const char *text; /* printable; it need only last for the call */
		uint64_t integer;
		double decimal;
	};
};

/* An unknown value: nothing in CSV and XML, null in JSON, and "-" in text. */
static inline struct cell cell_empty(void)
{
	return (struct cell){ .kind = CELL_EMPTY };
}

static inline struct cell cell_text(const char *text)
{
	return (struct cell){ .kind = CELL_TEXT, .text = text };
}

static inline struct cell cell_integer(uint64_t integer)
{
	return (struct cell){ .kind = CELL_INTEGER, .integer = integer };
}

static inline struct cell cell_integer_if(bool is_known, uint64_t integer)
{
	return is_known ? cell_integer(integer) : cell_empty();
}

static inline struct cell cell_decimal(double decimal, int decimals)
{
	return __builtin_isfinite(decimal) ? (struct cell){ .kind = CELL_DECIMAL,
							    .decimals = decimals,
							    .decimal = decimal }
					   : cell_empty();
}

static inline struct cell cell_percent(uint64_t part, uint64_t whole)
{
	return whole ? cell_decimal(100 * (double)part / (double)whole, 1) : cell_empty();
}

enum column_flag {
	COLUMN_IS_NUMBER = 1 << 0,  /* right-aligned in text */
	COLUMN_FOR_PEOPLE = 1 << 1, /* only in text */
	COLUMN_FOR_PROGRAMS = 1 << 2,
	COLUMN_SHRINKS = 1 << 3, /* may be cut to fit the terminal */
	COLUMN_IS_HIDDEN = 1 << 4,
	COLUMN_IS_QUOTED = 1 << 5, /* in CSV, even where it need not be */
};

struct column {
	const char *name;
	unsigned int flags;
	const char *element; /* in XML, if `name` won't do */
};

struct output;

/* A table's rows, with their own copies of text. */
struct grid {
	const struct table *table;
	struct cell *cells;
	size_t row_count;
	size_t rows_before; /* in earlier pieces */
};

struct table {
	const struct column *columns;
	size_t column_count;
	/* Draws the whole table as text. NULL gives aligned columns. */
	void (*layout)(struct output *output, const struct grid *grid);
	const char *caption;         /* for the layout */
	bool layout_takes_pieces;    /* it draws each row without knowing the others */
	bool has_trailing_separator; /* in CSV, as `perf iostat` has */
};

static inline const struct cell *grid_row(const struct grid *grid, size_t row)
{
	return grid->cells + row * grid->table->column_count;
}
