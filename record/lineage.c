#include "record/lineage.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include "record/perf_open.h"

struct watcher {
	struct lineage *lineage;
	bool includes_children;
};

static size_t ring_size(void)
{
	return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

/* Only events of one CPU can be inherited and have a ring. It need not be online. */
static int open_idle_event(uint32_t tid, bool is_inherited)
{
	struct perf_event_attr attr = perf_idle_attr();

	attr.inherit = is_inherited;
	return perf_open(&attr, (int)tid, 0, -1, 0);
}

static bool watch(void *context, const struct subject *subject, struct error *error)
{
	const struct watcher *watcher = context;
	struct lineage *lineage = watcher->lineage;
	AUTO_CLOSE int fd = subject->is_bystander
				    ? -1
				    : open_idle_event(subject->tid, watcher->includes_children);

	if (fd >= 0 && !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, lineage->fds.items[0]))
		vector_push(&lineage->fds, memory_take_fd(&fd));
	return true;
}

void lineage_init(struct lineage *lineage, const struct targets *targets)
{
	AUTO_CLOSE int fd = open_idle_event(0, false);
	void *ring = mmap(NULL, ring_size(), PROT_READ, MAP_SHARED, fd, 0);
	struct watcher watcher = { lineage, targets_include_children(targets) };
	struct error ignored;

	*lineage = (struct lineage){ 0 };
	if (ring == MAP_FAILED)
		return;
	lineage->ring = ring;
	vector_push(&lineage->fds, memory_take_fd(&fd));
	targets_for_each_thread(targets, watch, &watcher, &ignored);
}

bool lineage_has_ended(struct lineage *lineage)
{
	while (lineage->fds.count > 1 && perf_has_hung_up(vector_last(&lineage->fds)))
		close(lineage->fds.items[--lineage->fds.count]);
	return lineage->fds.count <= 1;
}

void lineage_deinit(struct lineage *lineage)
{
	if (lineage->ring)
		munmap(lineage->ring, ring_size());
	vector_for_each (fd, &lineage->fds)
		close(*fd);
	vector_deinit(&lineage->fds);
}
