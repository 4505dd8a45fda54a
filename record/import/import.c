#include "record/import/import.h"

#include <fcntl.h>

#include "common/interrupt.h"
#include "common/log.h"
#include "record/import/converter.h"
#include "record/status.h"

const struct cli_option import_options[] = {
	{ "", "import", "FILE", cli_set_text, offsetof(struct import_settings, path),
	  "convert a perf.data file made by perf, simpleperf or hiperf; - is standard input" },
	{ "", "symbols", "PATH", cli_add_text, offsetof(struct import_settings, store.paths),
	  "with --import: a binary, or a folder of them, to unwind and name with" },
	{ 0 },
};

struct import {
	const struct settings *settings;
	struct output output;
	struct queue queue;
	struct converter converter;
	struct scribe *scribe;
};

static bool on_progress(void *context)
{
	struct import *import = context;

	if (!import->scribe)
		import->scribe = scribe_start(
			&import->queue, &import->output,
			(struct scribe_options){
				.start_ns = import->converter.start_ns,
				.wall_clock = import->converter.file.description.wall_clock,
				.max_size = import->settings->max_size,
			});
	queue_wait_for_room(&import->queue);
	return scribe_state(import->scribe) == SCRIBE_WRITING;
}

static bool convert(struct import *import, const char *name, struct error *error)
{
	struct converter *converter = &import->converter;
	struct scribe_totals totals;

	converter->with_args = import->settings->with_args;
	converter->on_progress = on_progress;
	converter->context = import;
	if (!converter_run(converter, error)) {
		if (!import->scribe)
			on_progress(import);
		outbox_send(&converter->collector->outbox, 0);
		scribe_abandon(import->scribe);
		return error_wrap(error, "cannot import %s", name);
	}
	if (!scribe_finish(import->scribe, &totals, error))
		return false;

	bool is_unwound = converter->has_stack_copies && !converter->file.description.tool;

	if (is_unwound && totals.complete < totals.samples / 2)
		log_note("most stacks are incomplete; if the binaries are not on this machine, "
			 "supply them with --symbols DIR");
	status_show_result(&totals, &import->output, true, is_unwound);
	return true;
}

bool import_run(struct import_settings *import_settings, const struct settings *settings,
		struct error *error)
{
	bool is_stdin = !strcmp(import_settings->path, "-");
	const char *name = is_stdin ? "standard input" : import_settings->path;
	AUTO_CLOSE int fd = is_stdin ? dup(STDIN_FILENO) : open(name, O_RDONLY | O_CLOEXEC);
	struct import import = { .settings = settings };

	if (fd < 0)
		return error_set(error, "cannot import %s: %m", name);
	/* Ctrl-C reaches the recorder at the other end of a pipe too, which then sends the rest. */
	if (lseek(fd, 0, SEEK_CUR) < 0)
		interrupt_catch_first();
	if (!symbol_store_load(&import_settings->store, error))
		return false;
	queue_init(&import.queue);

	bool succeeded = output_init(&import.output, settings->output, error);

	import.output.is_named_at_finish = true;
	succeeded = succeeded &&
		    (converter_init(&import.converter, fd, &import_settings->store, &import.queue,
				    error) ||
		     error_wrap(error, "cannot import %s", name)) &&
		    convert(&import, name, error);
	converter_deinit(&import.converter);
	queue_deinit(&import.queue);
	output_deinit(&import.output);
	return succeeded;
}
