#include "record/recording.h"

#include <sys/epoll.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/descriptors.h"
#include "common/log.h"
#include "record/facts.h"
#include "record/lineage.h"
#include "record/signals.h"
#include "record/sources/source.h"
#include "record/status.h"
#include "record/thread.h"

#define TICK_NS (100 * NS_PER_MS)
#define TICK_WITHOUT_SAMPLES_NS (250 * NS_PER_MS)
/* A tick this near is taken at once, which saves waking for it. */
#define TICK_SLACK_NS (20 * NS_PER_MS)
#define PATIENCE_WITH_METERS_NS NS_PER_S
#define MOST_READY 64
#define TICKS_PER_REPORT 5
#define LARGE_BATCH_SIZE (128 << 10)

struct recording {
	const struct settings *settings;
	const struct targets *targets;
	struct meters *meters;
	struct command *command;

	int signal_fd;
	struct output output;
	struct queue queue;
	struct collector *collector;
	struct source *source;  /* NULL if only meters run */
	struct lineage lineage; /* of -p and -t, where there is no source to tell */
	struct scribe *scribe;
	int epoll_fd;
	uint64_t start_ns;
	uint64_t tick_count;
};

static bool watch(struct recording *recording, int fd)
{
	return !epoll_ctl(recording->epoll_fd, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ EPOLLIN, { .fd = fd } });
}

static bool watch_all(struct recording *recording, struct error *error)
{
	recording->epoll_fd = epoll_create1(EPOLL_CLOEXEC);

	bool succeeded = recording->epoll_fd >= 0 && watch(recording, recording->signal_fd);

	for (size_t i = 0; succeeded && recording->source && i < recording->source->fds.count; i++)
		succeeded = watch(recording, recording->source->fds.items[i]);
	return succeeded || error_set(error, "cannot wait for samples: %m");
}

static bool open_all(struct recording *recording, struct error *error)
{
	const struct settings *settings = recording->settings;
	struct collector *collector = recording->collector;
	struct meter_context context = {
		.settings = settings,
		.targets = recording->targets,
		.activity = &collector->activity,
		.outbox = { .queue = &recording->queue, .lane = QUEUE_READINGS },
	};

	if (!output_init(&recording->output, settings->output, error))
		return false;
	facts_record(&collector->outbox, settings, recording->targets, recording->command->argv);
	/* Tells a rep at the other end of the pipe to show things as they arrive. */
	if (recording->output.can_stall)
		outbox_fact(&collector->outbox, "streamed", "yes");
	if (settings->events.count &&
	    !(recording->source = source_open(settings, recording->targets, collector, error)))
		return false;
	if (!watch_all(recording, error) || !meters_open(recording->meters, &context, error))
		return false;
	if (!recording->source && (recording->targets->kind == TARGET_PROCESSES ||
				   recording->targets->kind == TARGET_THREADS))
		lineage_init(&recording->lineage, recording->targets);
	return true;
}

static bool start(struct recording *recording, struct error *error)
{
	const struct settings *settings = recording->settings;
	struct source *source = recording->source;

	log_note("recording %s%s", recording->targets->description,
		 recording->command->argv || settings->duration_ns != FOREVER ? ""
									      : "; Ctrl-C stops");
	thread_make_prompt();
	recording->start_ns = source ? source->ops->start(source) : clock_now_ns();
	recording->collector->tasks.start_ns = recording->start_ns;
	meters_start(recording->meters, recording->start_ns);
	if (recording->command->argv && !command_release(recording->command, error))
		return false;
	/* Facts and events go first, so that even the first block has them. */
	outbox_send(&recording->collector->outbox, 0);
	recording->scribe =
		scribe_start(&recording->queue, &recording->output,
			     (struct scribe_options){ .start_ns = recording->start_ns,
						      .is_live = true,
						      .keep_last_ns = settings->keep_last_ns,
						      .max_size = settings->max_size });
	return true;
}

static struct signal_requests wait_until(struct recording *recording, uint64_t due_ns)
{
	struct epoll_event ready[MOST_READY];
	int left_ms = (int)howmany(due_ns - MIN(due_ns, clock_now_ns()), NS_PER_MS);
	bool has_signal = false;

	for (int i = epoll_wait(recording->epoll_fd, ready, MOST_READY, left_ms); i > 0; i--)
		has_signal |= ready[i - 1].data.fd == recording->signal_fd;
	if (!has_signal)
		return (struct signal_requests){ 0 };

	struct signal_requests requests = signals_read(recording->signal_fd);

	requests.stop |= command_has_exited(recording->command);
	return requests;
}

/* Returns the time up to which all samples have been taken. */
static uint64_t drain(struct recording *recording)
{
	recording->collector->modules.pass++;
	return recording->source ? recording->source->ops->drain(recording->source)
				 : clock_now_ns();
}

/* A dump is to have everything up to its signal. The rings can't wait for a slow meter. */
static void prepare_dump(struct recording *recording)
{
	uint64_t due_ns = clock_now_ns() + PATIENCE_WITH_METERS_NS;

	meters_ask_for_readings(recording->meters);
	usleep(SOURCE_VISIBILITY_DELAY_NS / NS_PER_US);
	while (meters_owe_readings(recording->meters) && clock_now_ns() < due_ns) {
		drain(recording);
		usleep(US_PER_MS);
	}
}

static void request_dump(struct recording *recording, uint64_t time_ns)
{
	struct collector *collector = recording->collector;

	if (!recording->settings->keep_last_ns)
		return log_note("ignoring SIGUSR1, which writes a trace only with --last");
	collector_report(collector, time_ns, true);
	outbox_dump(&collector->outbox, time_ns);
	outbox_send(&collector->outbox, time_ns);
	queue_hurry(&recording->queue);
}

/* Returns whether the recording goes on. */
static bool tick(struct recording *recording, uint64_t time_ns)
{
	struct collector *collector = recording->collector;
	struct source *source = recording->source;

	/* The first is early, so that threads which were asleep at the start are read soon. */
	if (recording->tick_count++ % TICKS_PER_REPORT == 0) {
		collector_report(collector, time_ns, false);
		/* A command has the terminal, and its output would be mixed up with ours. */
		if (!recording->command->argv && !output_is_stdout(&recording->output))
			status_show_progress(time_ns - recording->start_ns, collector->sample_count,
					     collector->gap_counts[TRACE_GAP_LOST_SAMPLES],
					     scribe_size(recording->scribe));
	}
	outbox_send(&collector->outbox, time_ns);
	if (scribe_state(recording->scribe) != SCRIBE_WRITING ||
	    command_has_exited(recording->command))
		return false;
	if (source)
		return !source->ops->has_ended(source);
	return !lineage_has_ended(&recording->lineage) || !targets_have_exited(recording->targets);
}

static void drain_until_stopped(struct recording *recording)
{
	struct collector *collector = recording->collector;
	struct source *source = recording->source;
	uint64_t end_ns = clock_after(recording->start_ns, recording->settings->duration_ns);
	uint64_t tick_ns = recording->start_ns + TICK_NS;

	for (;;) {
		struct signal_requests requests = wait_until(recording, MIN(tick_ns, end_ns));
		uint64_t now = clock_now_ns();

		if (requests.stop || now >= end_ns)
			return;
		if (requests.dump)
			prepare_dump(recording);

		uint64_t time_ns = drain(recording);

		if (requests.dump)
			request_dump(recording, time_ns);
		if (now + TICK_SLACK_NS >= tick_ns) {
			tick_ns = now + (source ? TICK_NS : TICK_WITHOUT_SAMPLES_NS);
			if (!tick(recording, time_ns))
				return;
		} else if (collector->outbox.messages.count >= LARGE_BATCH_SIZE) {
			outbox_send(&collector->outbox, time_ns);
		}
	}
}

static bool finish(struct recording *recording, struct error *error)
{
	struct collector *collector = recording->collector;
	struct source *source = recording->source;
	struct scribe_totals totals;

	collector->modules.pass++;

	uint64_t end_ns = source ? source->ops->stop(source) : clock_now_ns();

	meters_stop(recording->meters);
	collector_report(collector, end_ns, true);
	outbox_send(&collector->outbox, end_ns);
	log_status("");
	if (!scribe_finish(recording->scribe, &totals, error))
		return false;
	status_show_result(&totals, &recording->output, source,
			   source && !source->only_follows_frame_pointers &&
				   recording->settings->stacks == STACKS_DWARF);
	return true;
}

static void recording_deinit(struct recording *recording)
{
	meters_stop(recording->meters);
	if (recording->source)
		recording->source->ops->destroy(recording->source);
	lineage_deinit(&recording->lineage);
	collector_destroy(recording->collector);
	queue_deinit(&recording->queue);
	output_deinit(&recording->output);
	memory_close_at(&recording->epoll_fd);
}

bool recording_run(const struct settings *settings, const struct targets *targets,
		   struct meters *meters, struct command *command, int signal_fd,
		   struct error *error)
{
	CLEANUP(recording_deinit)
	struct recording recording = {
		settings, targets, meters, command, signal_fd, .epoll_fd = -1
	};

	/* The command has been forked, and keeps its limit. */
	descriptors_raise_limit();
	queue_init(&recording.queue);
	recording.collector = collector_create(&recording.queue, NULL);
	if (!open_all(&recording, error) || !start(&recording, error))
		return false;
	drain_until_stopped(&recording);
	return finish(&recording, error);
}
