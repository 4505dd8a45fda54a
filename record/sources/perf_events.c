#include "record/sources/perf_events.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "common/parse.h"
#include "record/cpus.h"

static bool is_offline(uint32_t cpu)
{
	AUTO_CLOSE int watch_fd = cpus_watch(cpu);

	return watch_fd < 0;
}

static bool explain(const struct planned_event *planned, const struct event_scope *scope,
		    uint32_t cpu, struct error *error)
{
	int cause = errno;

	/* A thread may exit while we attach, and a CPU may be offline, or on its way there. */
	if (cause == ESRCH || (cause == ENODEV && planned->attr.type == PERF_TYPE_SOFTWARE) ||
	    ((cause == ENODEV || cause == ENOENT) && is_offline(cpu)))
		return true;
	errno = cause;
	if (scope->cgroup && planned->ring == RING_SIDE_BAND)
		return perf_explain_cgroup(&planned->attr, error) ||
		       error_wrap(error, "cannot sample cgroup %s", scope->cgroup->path);
	perf_explain(&planned->attr, scope->thread ? (int)scope->thread->tid : -1, error);
	if (planned->ring == RING_SAMPLES)
		return error_wrap(error, "cannot sample %s", planned->name);
	if (scope->thread)
		return error_wrap(error, "cannot sample thread %" PRIu32, scope->thread->tid);
	return error_wrap(error, "cannot watch all that runs on CPU %" PRIu32, cpu);
}

bool perf_events_open(struct perf_events *events, const struct planned_event *planned,
		      const struct event_scope *scope, const struct cpu_rings *cpu,
		      struct error *error)
{
	struct perf_event_attr attr = planned->attr;
	struct stream stream = planned->stream;
	uint64_t id;

	if (planned->cpus->count && !id_list_has(planned->cpus, cpu->cpu))
		return true;

	int fd = scope->cgroup ? perf_open(&attr, scope->cgroup_fd, (int)cpu->cpu, -1,
					   PERF_FLAG_PID_CGROUP)
			       : perf_open(&attr, scope->thread ? (int)scope->thread->tid : -1,
					   (int)cpu->cpu, -1, 0);

	if (fd < 0)
		return explain(planned, scope, cpu->cpu, error);
	vector_push(&events->all, { fd, cpu->cpu, planned->ring, attr.mmap });
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[planned->ring].fd) ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return error_set(error, "cannot connect %s to its ring: %m", planned->name);
	if (planned->filter_fd && ioctl(fd, PERF_EVENT_IOC_SET_BPF, planned->filter_fd))
		return error_set(error, "cannot thin out the stacks of %s: %m", planned->name);
	stream.subject = scope->subject;
	decoder_add_stream(events->decoder, id, &stream);
	return true;
}

static uint64_t lost_by(const struct opened_event *event)
{
	struct {
		uint64_t value;
		uint64_t lost;
	} counts;

	return read(event->fd, &counts, sizeof(counts)) == sizeof(counts) ? counts.lost : 0;
}

uint64_t perf_events_lost(const struct perf_events *events, enum ring_role ring)
{
	uint64_t total = events->lost_by_closed[ring];

	vector_for_each (event, &events->all)
		total += event->ring == ring ? lost_by(event) : 0;
	return total;
}

void perf_events_close_cpu(struct perf_events *events, uint32_t cpu)
{
	size_t kept = 0;

	vector_for_each (event, &events->all) {
		if (event->cpu != cpu) {
			events->all.items[kept++] = *event;
			continue;
		}
		events->lost_by_closed[event->ring] += lost_by(event);
		close(event->fd);
	}
	events->all.count = kept;
}

void perf_events_deinit(struct perf_events *events)
{
	vector_for_each (event, &events->all)
		close(event->fd);
	vector_deinit(&events->all);
}
