#include "record/sources/perf_source.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/parse.h"
#include "record/cpus.h"
#include "record/sources/perf_plan.h"
#include "record/sources/ring_merge.h"

/* A record is stamped before it is written, so the newest may not all be visible yet. */
#define VISIBILITY_DELAY_NS (250 * NS_PER_US)

struct opened_event {
	int fd;
	enum ring_role ring;
};

struct perf_source {
	struct source source;
	const struct targets *targets;
	struct collector *collector;
	struct perf_abilities abilities;
	struct perf_rings rings;
	struct perf_plan plan;
	struct decoder decoder;
	struct ring_merge merge;
	VECTOR(struct opened_event) events;
	size_t hung_up_count; /* of the first events */
	uint32_t subject_count;
};

static bool open_event(struct perf_source *perf, const struct planned_event *planned,
		       const struct subject *subject, const struct cpu_rings *cpu,
		       struct error *error)
{
	struct perf_event_attr attr = planned->attr;
	struct stream stream = planned->stream;
	int fd = perf_open(&attr, (int)subject->tid, (int)cpu->cpu, -1, 0);
	uint64_t id;

	/* A thread may exit while we attach, and a CPU go offline. */
	if (fd < 0 && (errno == ESRCH || (errno == ENODEV && attr.type == PERF_TYPE_SOFTWARE)))
		return true;
	if (fd < 0)
		return perf_explain(&attr, (int)subject->tid, error) ||
		       (planned->ring == RING_SAMPLES
				? error_wrap(error, "cannot sample %s", planned->name)
				: error_wrap(error, "cannot sample thread %" PRIu32, subject->tid));
	vector_push(&perf->events, { fd, planned->ring });
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[planned->ring].fd) ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return error_set(error, "cannot connect %s to its ring: %m", planned->name);
	stream.subject = perf->subject_count;
	decoder_add_stream(&perf->decoder, id, &stream);
	return true;
}

static bool attach(void *context, const struct subject *subject, struct error *error)
{
	struct perf_source *perf = context;
	size_t before = perf->events.count;

	perf->subject_count++;
	vector_for_each (planned, &perf->plan.events) {
		vector_for_each (cpu, &perf->rings.cpus) {
			if ((subject->is_bystander && !planned->is_for_bystanders) ||
			    (planned->cpus->count && !id_list_has(planned->cpus, cpu->cpu)))
				continue;
			if (!open_event(perf, planned, subject, cpu, error))
				return false;
		}
	}
	if (perf->events.count > before)
		tasks_attach(&perf->collector->tasks, subject->pid, subject->tid,
			     !subject->is_bystander)
			->subject = perf->subject_count;
	return true;
}

static void switch_events(const struct perf_source *perf, enum ring_role ring,
			  unsigned long request)
{
	vector_for_each (event, &perf->events) {
		if (event->ring == ring)
			ioctl(event->fd, request, 0);
	}
}

static uint64_t start(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;
	struct task_table *tasks = &perf->collector->tasks;

	/* A command's events enable themselves when it executes. */
	if (perf->targets->kind == TARGET_COMMAND)
		return clock_now_ns();
	/* Whatever is mapped after /proc has been read must have a record. */
	switch_events(perf, RING_SIDE_BAND, PERF_EVENT_IOC_ENABLE);
	map_for_each (entry, &tasks->processes)
		tasks_read_maps(tasks, map_pointer(entry->value));

	uint64_t start_ns = clock_now_ns();

	switch_events(perf, RING_SAMPLES, PERF_EVENT_IOC_ENABLE);
	return start_ns;
}

static uint64_t drain(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;
	uint64_t cut_ns = clock_now_ns() - VISIBILITY_DELAY_NS;

	ring_merge_drain(&perf->merge, &perf->decoder, cut_ns);
	return cut_ns;
}

/* An event hangs up when its thread, and all that inherited from it, have exited. */
static bool has_ended(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	for (; perf->hung_up_count < perf->events.count; perf->hung_up_count++) {
		const struct opened_event *event = &perf->events.items[perf->hung_up_count];
		struct pollfd state = { .fd = event->fd };

		if (event->ring == RING_SAMPLES &&
		    (poll(&state, 1, 0) <= 0 || !(state.revents & POLLHUP)))
			return false;
	}
	return true;
}

/* A loss has a record only once another record fits after it, so the last one has none. */
static void add_unreported_loss(struct perf_source *perf, enum ring_role ring,
				enum trace_gap_kind kind, uint64_t time_ns)
{
	uint64_t total = 0;
	struct {
		uint64_t value;
		uint64_t lost;
	} counts;

	vector_for_each (event, &perf->events) {
		if (event->ring == ring &&
		    read(event->fd, &counts, sizeof(counts)) == sizeof(counts))
			total += counts.lost;
	}
	collector_add_gap(perf->collector, kind, time_ns,
			  total - MIN(total, perf->collector->gap_counts[kind]));
}

static uint64_t stop(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	switch_events(perf, RING_SAMPLES, PERF_EVENT_IOC_DISABLE);

	uint64_t end_ns = clock_now_ns();

	switch_events(perf, RING_SIDE_BAND, PERF_EVENT_IOC_DISABLE);
	ring_merge_drain(&perf->merge, &perf->decoder, end_ns);
	add_unreported_loss(perf, RING_SAMPLES, TRACE_GAP_LOST_SAMPLES, end_ns);
	add_unreported_loss(perf, RING_SIDE_BAND, TRACE_GAP_LOST_RECORDS, end_ns);
	return end_ns;
}

static void destroy(struct source *source)
{
	struct perf_source *perf = (struct perf_source *)source;

	vector_for_each (event, &perf->events)
		close(event->fd);
	vector_deinit(&perf->events);
	vector_deinit(&source->fds);
	ring_merge_deinit(&perf->merge);
	decoder_deinit(&perf->decoder);
	perf_plan_deinit(&perf->plan);
	perf_rings_deinit(&perf->rings);
	free(perf);
}

static bool open_all(struct perf_source *perf, const struct settings *settings, struct error *error)
{
	AUTO_VECTOR u32_vector cpus = { 0 };

	if (!perf_probe(&perf->abilities, error) ||
	    !cpus_read(SYSFS_DEFAULT, "online", &cpus, error) ||
	    !perf_rings_init(&perf->rings, &cpus, settings->ring_size,
			     perf_plan_sample_size(settings), error) ||
	    !perf_plan_init(&perf->plan, settings, perf->targets, &perf->abilities, &perf->rings,
			    perf->collector, error) ||
	    !targets_for_each_thread(perf->targets, attach, perf, error))
		return false;
	vector_for_each (cpu, &perf->rings.cpus) {
		for (enum ring_role role = 0; role < RING_ROLES; role++) {
			vector_push(&perf->merge.rings, &cpu->rings[role].ring);
			vector_push(&perf->source.fds, cpu->rings[role].fd);
		}
	}
	vector_for_each (event, &perf->events) {
		if (event->ring == RING_SAMPLES)
			return true;
	}
	return error_set(error, "cannot sample %s: it has exited", perf->targets->description);
}

struct source *perf_source_open(const struct settings *settings, const struct targets *targets,
				struct collector *collector, struct error *error)
{
	static const struct source_ops ops = { start, drain, has_ended, stop, destroy };
	struct perf_source *perf = memory_new(struct perf_source);

	perf->source.ops = &ops;
	perf->targets = targets;
	perf->collector = collector;
	perf->decoder = (struct decoder){ .collector = collector, .layouts_differ = true };
	if (open_all(perf, settings, error))
		return &perf->source;
	destroy(&perf->source);
	return NULL;
}
