/*
 * Where a report goes, and in which format. A view calls output_begin, output_row for each row and
 * output_end. A new format is a `struct format`, and a line in the table in `output.c`.
 */
#pragma once

#include <stdio.h>

#include "common/buffer.h"
#include "common/error.h"
#include "report/outputs/table.h"

struct format {
	const char *name;
	const char *extensions; /* with spaces between */
	bool is_for_people;
	void (*begin)(struct output *output);
	void (*row)(struct output *output, const struct cell *cells);
	void (*end)(struct output *output);
	const struct view *view; /* for an export, which is a view of its own and has no tables */
};

extern const struct format text_format;
extern const struct format csv_format;
extern const struct format xml_format;
extern const struct format json_format;

bool format_by_name(const char *name, const struct format **format, struct error *error);

/* NULL if no format has it. */
const struct format *format_by_extension(const char *path);

struct output {
	const struct format *format;
	const char *path; /* NULL for standard output */
	int fd; /* a file is opened at the first write, so that a failure leaves it alone */
	bool is_provisional; /* the report may yet fail, so the file is not to be touched */
	FILE *spool;         /* what has been written meanwhile; or NULL */
	int write_errno;
	size_t width;
	bool is_terminal;
	bool has_colour;
	bool is_in_memory; /* everything stays in `pending` */
	byte_buffer pending;
	const struct table *table;
	size_t row_count;
	void *format_state;
};

/* Unless it is live, a report replaces an earlier file only once it is complete. */
bool output_init(struct output *output, const struct format *format, const char *path, bool is_live,
		 struct error *error);
bool output_finish(struct output *output, struct error *error);
void output_deinit(struct output *output);

static inline struct output output_in_memory(const struct format *format)
{
	return (struct output){
		.format = format, .fd = -1, .width = INT32_MAX, .is_in_memory = true
	};
}

/* The table must last until output_end. */
void output_begin(struct output *output, const struct table *table);
void output_row(struct output *output, const struct cell *cells);
void output_end(struct output *output);

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_WARM,
	STYLE_HOT
};

/* Prose between tables, wrapped to the terminal. Only text has it. */
void output_note(struct output *output, enum style style, const char *format, ...) PRINTF_LIKE(3);

/* For formats, layouts and exports. */
void output_flush(struct output *output);
void output_format(struct output *output, const char *format, ...) PRINTF_LIKE(2);
void output_style(struct output *output, enum style style);
bool output_shows(const struct output *output, const struct column *column);

static inline void output_bytes(struct output *output, const void *bytes, size_t size)
{
	const size_t flush_size = 64 << 10;

	buffer_put(&output->pending, bytes, size);
	if (output->pending.count >= flush_size)
		output_flush(output);
}

static inline void output_text(struct output *output, const char *text)
{
	output_bytes(output, text, strlen(text));
}

/* Writes text with each of the bytes in `special` replaced by its entry in `escapes`. */
void output_escaped(struct output *output, const char *text, const char *special,
		    const char *const *escapes);

#define CELL_TEXT_SIZE 48

/* A cell as plain text, using `storage` for a number; "" if it is empty. */
const char *cell_to_text(const struct cell *cell, char *storage);
