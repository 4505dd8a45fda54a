#include "report/outputs/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/sendfile.h>

#include "common/cli.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "format/block.h"
#include "report/views/view.h"

static const struct format html_format = { "html", ".html .htm", .view = &page_view };
static const struct format pprof_format = { "pprof", ".pb.gz .pprof", .view = &pprof_view };
static const struct format speedscope_format = { "speedscope", ".speedscope.json .speedscope",
						 .view = &speedscope_view };

static const struct format *const formats[] = { &text_format,      &csv_format,  &xml_format,
						&json_format,      &html_format, &pprof_format,
						&speedscope_format };

bool format_by_name(const char *name, const struct format **format, struct error *error)
{
	const char *names[ARRAY_SIZE(formats) + 1] = { 0 };
	int index;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i]->name;
	if (!cli_choose(name, names, &index, error))
		return false;
	*format = formats[index];
	return true;
}

const struct format *format_by_extension(const char *path)
{
	const struct format *best = NULL;
	size_t best_length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		CLEANUP(string_vector_deinit) string_vector extensions = { 0 };

		parse_split(formats[i]->extensions, " ", &extensions);
		vector_for_each (extension, &extensions) {
			size_t length = strlen(*extension);

			if (length > best_length && length <= strlen(path) &&
			    !strcasecmp(path + strlen(path) - length, *extension)) {
				best = formats[i];
				best_length = length;
			}
		}
	}
	return best;
}

static bool holds_a_trace(const char *path)
{
	char start[FILE_MAGIC_SIZE];
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(path, 0, &status);

	return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       !memcmp(start, FILE_MAGIC, sizeof(start));
}

bool output_init(struct output *output, const struct format *format, const char *path, bool is_live,
		 struct error *error)
{
	const char *terminal = getenv("TERM");
	const char *no_colour = getenv("NO_COLOR");
	struct stat status;

	*output = (struct output){
		.format = format,
		.path = path,
		.fd = path ? -1 : STDOUT_FILENO,
		.width = path ? INT32_MAX : text_terminal_width(STDOUT_FILENO),
		.is_terminal = !path && isatty(STDOUT_FILENO),
	};
	output->has_colour = output->is_terminal && !(no_colour && *no_colour) &&
			     !(terminal && !strcmp(terminal, "dumb"));
	output->is_provisional = path && !is_live && !stat(path, &status) &&
				 S_ISREG(status.st_mode) && status.st_size;
	if (path && holds_a_trace(path))
		return error_usage(
			error, "%s is a trace, and -o would overwrite it with the report", path);
	return true;
}

static bool open_file(struct output *output)
{
	off_t offset = 0;
	ssize_t sent = 0;

	output->fd = open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	while (output->fd >= 0 && output->spool &&
	       (sent = sendfile(output->fd, fileno(output->spool), &offset, INT32_MAX)) > 0)
		continue;
	return output->fd >= 0 && !sent;
}

static bool write_pending(struct output *output)
{
	if (output->is_provisional && output->fd < 0 &&
	    (output->spool || (output->spool = tmpfile())))
		return file_write_all(fileno(output->spool), output->pending.items,
				      output->pending.count);
	return (output->fd >= 0 || open_file(output)) &&
	       file_write_all(output->fd, output->pending.items, output->pending.count);
}

void output_flush(struct output *output)
{
	if (output->is_in_memory)
		return;
	if (!output->write_errno && !write_pending(output))
		output->write_errno = errno;
	output->pending.count = 0;
}

bool output_finish(struct output *output, struct error *error)
{
	output->is_provisional = false;
	output_flush(output);
	if (output->path && !output->write_errno && close(memory_take_fd(&output->fd)))
		output->write_errno = errno;
	return !output->write_errno || error_set(error, "cannot write %s: %s",
						 output->path ? output->path : "standard output",
						 strerror(output->write_errno));
}

void output_deinit(struct output *output)
{
	/* A table that a failure left open is dropped. */
	output->write_errno = ECANCELED;
	if (output->table)
		output_end(output);
	if (output->path)
		memory_close_at(&output->fd);
	if (output->spool)
		fclose(output->spool);
	vector_deinit(&output->pending);
}

void output_begin(struct output *output, const struct table *table)
{
	output->table = table;
	output->row_count = 0;
	output->format->begin(output);
}

void output_row(struct output *output, const struct cell *cells)
{
	output->format->row(output, cells);
	output->row_count++;
}

void output_end(struct output *output)
{
	if (output->format->end)
		output->format->end(output);
	output->table = NULL;
}

void output_format(struct output *output, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = string_format_list(format, arguments);
	va_end(arguments);
	output_text(output, text);
}

void output_style(struct output *output, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[m",  [STYLE_STRONG] = "\033[1m", [STYLE_FAINT] = "\033[2m",
		[STYLE_WARM] = "\033[33m", [STYLE_HOT] = "\033[31m",
	};

	if (output->has_colour)
		output_text(output, codes[style]);
}

void output_note(struct output *output, enum style style, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list arguments;

	if (!output->format->is_for_people)
		return;
	va_start(arguments, format);
	text = string_format_list(format, arguments);
	va_end(arguments);

	const char *rest = text;

	do {
		int indent = rest == text ? 0 : 2;
		size_t size = text_bytes_fitting(rest, output->width - (size_t)indent);
		const char *space = rest[size] ? memrchr(rest, ' ', size + 1) : NULL;

		if (space && space > rest)
			size = (size_t)(space - rest);
		output_style(output, style);
		output_format(output, "%*s%.*s", indent, "", (int)size, rest);
		output_style(output, STYLE_PLAIN);
		output_text(output, "\n");
		rest += size + strspn(rest + size, " ");
	} while (*rest);
}

bool output_shows(const struct output *output, const struct column *column)
{
	return !(column->flags &
		 (COLUMN_IS_HIDDEN |
		  (output->format->is_for_people ? COLUMN_FOR_PROGRAMS : COLUMN_FOR_PEOPLE)));
}

void output_escaped(struct output *output, const char *text, const char *special,
		    const char *const *escapes)
{
	for (;; text++) {
		size_t plain = strcspn(text, special);

		output_bytes(output, text, plain);
		text += plain;
		if (!*text)
			return;
		output_text(output, escapes[strchr(special, *text) - special]);
	}
}

const char *cell_to_text(const struct cell *cell, char *storage)
{
	char *digit = storage + CELL_TEXT_SIZE - 1;

	switch (cell->kind) {
	case CELL_TEXT:
		return cell->text;
	case CELL_DECIMAL:
		snprintf(storage, CELL_TEXT_SIZE,
			 __builtin_fabs(cell->decimal) < 1e20 ? "%.*f" : "%.*e", cell->decimals,
			 cell->decimal);
		return storage;
	case CELL_INTEGER:
		/* snprintf would be most of the cost of a row. */
		*digit = '\0';
		for (uint64_t rest = cell->integer; rest || !*digit; rest /= 10)
			*--digit = (char)('0' + rest % 10);
		return digit;
	default:
		return "";
	}
}
