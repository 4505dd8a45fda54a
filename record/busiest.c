#include "record/busiest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "record/procfs.h"

#define WATCH_NS (1200 * NS_PER_MS)

struct usage {
	uint64_t cpu_ns;
	uint64_t start_ns;
	uint32_t pid;
};

typedef VECTOR(struct usage) usage_list;

static void read_usages(usage_list *usages)
{
	AUTO_VECTOR u32_vector pids = { 0 };
	struct procfs_stat stat;

	procfs_list_processes(&pids);
	vector_for_each (pid, &pids) {
		if (*pid != (uint32_t)getpid() && procfs_read_stat(*pid, 0, &stat))
			vector_push(usages, { stat.cpu_ns, stat.start_ns, *pid });
	}
}

/* Both are in order of pid. A process that has started in between keeps all of its time. */
static void subtract(usage_list *after, const usage_list *before)
{
	size_t at = 0;

	vector_for_each (usage, after) {
		while (at < before->count && before->items[at].pid < usage->pid)
			at++;
		if (at < before->count && before->items[at].pid == usage->pid &&
		    before->items[at].start_ns == usage->start_ns)
			usage->cpu_ns -= MIN(usage->cpu_ns, before->items[at].cpu_ns);
	}
}

/* Its maps are guarded by the same check as its perf events. */
static bool may_trace(uint32_t pid)
{
	AUTO_FREE char *path = string_format("/proc/%" PRIu32 "/maps", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0;
}

bool busiest_find(size_t count, u32_vector *pids, struct error *error)
{
	AUTO_VECTOR usage_list before = { 0 };
	AUTO_VECTOR usage_list after = { 0 };
	struct timespec left = clock_timespec_of(WATCH_NS);
	size_t found = 0;

	read_usages(&before);
	while (nanosleep(&left, &left) && errno == EINTR)
		continue;
	read_usages(&after);
	subtract(&after, &before);
	vector_sort_by_key(&after);
	for (size_t i = after.count; i-- && found < count && after.items[i].cpu_ns;) {
		if (may_trace(after.items[i].pid)) {
			vector_push(pids, after.items[i].pid);
			found++;
		}
	}
	return found || error_set(error, "cannot choose the busiest processes: none that this user "
					 "may trace used CPU time within 1.2 s");
}
