/* A table as text, in aligned columns that fit the terminal. */
#pragma once

#include "report/outputs/output.h"

/* Zeroed is empty. Columns that are not shown have no cells. */
struct aligned_rows {
	VECTOR(struct aligned_cell {
		size_t start; /* in `texts` */
		size_t size;
		size_t width;
	}) cells;
	byte_buffer texts;
	VECTOR(struct aligned_column {
		unsigned int flags;
		size_t width;
	}) columns;
	bool has_put_header;
};

/* Without cells, the header, which comes first. */
void aligned_rows_add(struct aligned_rows *rows, const struct output *output,
		      const struct cell *cells);

/* Writes the rows so far. Later ones may be wider, and so be aligned further right. */
void aligned_rows_put(struct aligned_rows *rows, struct output *output);
void aligned_rows_deinit(struct aligned_rows *rows);
