#include "record/status.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

static char *describe_size(uint64_t size)
{
	if (size < 1 << 20)
		return string_format("%.1f KiB", (double)size / (1 << 10));
	return string_format("%.1f MiB", (double)size / (1 << 20));
}

void status_show_progress(uint64_t elapsed_ns, uint64_t samples, uint64_t lost, uint64_t size)
{
	AUTO_FREE char *size_text = describe_size(size);
	AUTO_FREE char *line =
		string_format("rec: %" PRIu64 " s, %" PRIu64 " samples, %" PRIu64 " lost, %s",
			      elapsed_ns / NS_PER_S, samples, lost, size_text);

	log_status(line);
}

/* Where the short names are taken, the tools are installed as PREFIXrec and PREFIXrep. */
static int name_prefix_length(void)
{
	const char *dash = strrchr(program_invocation_short_name, '-');

	return dash && !strcmp(dash, "-rec") ? (int)(dash + 1 - program_invocation_short_name) : 0;
}

void status_show_result(const struct scribe_totals *totals, const struct output *output,
			bool has_samples, bool is_unwound)
{
	AUTO_FREE char *size = describe_size(totals->size);
	AUTO_FREE char *path = text_shell_word(output->path);
	char samples[96] = "";
	char complete[48] = "";

	if (has_samples)
		snprintf(samples, sizeof(samples), "%" PRIu64 " sample%s, %" PRIu64 " lost, ",
			 totals->samples, totals->samples == 1 ? "" : "s", totals->lost);
	/* Rounded down, so that 100% means all. */
	if (is_unwound && totals->samples)
		snprintf(complete, sizeof(complete), "%.1f%% complete stacks, ",
			 floor(1000.0 * (double)totals->complete / (double)totals->samples) / 10);
	if (totals->reached_max_size)
		log_note("stopped, because the trace has reached --max-size");
	if (output_is_stdout(output))
		log_note("%s%s%s", samples, complete, size);
	else
		log_note("%s%s%s; next: %.*srep %s%s", samples, complete, size,
			 name_prefix_length(), program_invocation_short_name,
			 *path == '-' ? "./" : "", path);
}
