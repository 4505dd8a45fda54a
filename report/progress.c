#include "report/progress.h"

#include <sys/stat.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

#define QUIET_NS (500 * NS_PER_MS)
#define INTERVAL_NS (100 * NS_PER_MS)

struct progress progress_start(const char *name, int fd)
{
	struct stat status;
	bool is_file = !fstat(fd, &status) && S_ISREG(status.st_mode);
	/* Waiting for a `rec` at the other end of a pipe is no long read, and it has its own line.
	 */
	clockid_t clock = is_file ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;

	return (struct progress){ name, is_file ? (uint64_t)status.st_size : 0, clock,
				  clock_read_ns(clock) + QUIET_NS };
}

void progress_show(struct progress *progress, uint64_t bytes_read)
{
	uint64_t now_ns = clock_read_ns(progress->clock);

	if (now_ns < progress->next_ns)
		return;

	AUTO_FREE char *text =
		progress->size && bytes_read <= progress->size
			? string_format("reading %s: %.0f%%", progress->name,
					100 * (double)bytes_read / (double)progress->size)
			: string_format("reading %s: %.1f MB", progress->name,
					(double)bytes_read / 1e6);

	log_status(text);
	progress->next_ns = now_ns + INTERVAL_NS;
	progress->shown_count++;
}

void progress_end(struct progress *progress)
{
	if (progress->shown_count)
		log_status("");
}
