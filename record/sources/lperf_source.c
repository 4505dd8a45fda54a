#include "record/sources/lperf_source.h"

#include <inttypes.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "common/clock.h"
#include "common/log.h"
#include "record/sources/lperf_device.h"
#include "record/sources/lperf_samples.h"

#define DEFAULT_RATE_HZ 100

/* How stale what /proc said about a sample's thread can be. The ring holds far more than this. */
#define LOOK_INTERVAL_NS (25 * NS_PER_MS)

/* A session is renewed this long before the driver ends it, which may go unannounced. */
#define RENEWAL_MARGIN_NS (200 * NS_PER_MS)
#define SESSION_NS (LPERF_MAX_DURATION_MS * NS_PER_MS)

struct lperf_source {
	struct source source;
	struct collector *collector;
	uint32_t rate_hz;
	int timer_fd;
	struct lperf_threads threads;
	struct lperf_samples samples;
	struct lperf_session session;
	uint64_t session_start_ns;
	uint64_t unobserved_since_ns; /* while no session runs */
	unsigned int failure_count;   /* in a row */
};

static bool open_session(struct lperf_source *lperf, struct error *error)
{
	AUTO_VECTOR u32_vector tids = { 0 };

	vector_for_each (thread, &lperf->threads.sampled)
		vector_push(&tids, thread->task->tid);
	return lperf_session_open(&lperf->session, lperf->rate_hz, &tids, error);
}

static void end_gap(struct lperf_source *lperf, uint64_t time_ns)
{
	if (lperf->unobserved_since_ns)
		collector_add_gap(lperf->collector, TRACE_GAP_UNOBSERVED, time_ns,
				  howmany(time_ns - lperf->unobserved_since_ns, NS_PER_US));
	lperf->unobserved_since_ns = 0;
}

/* A thread that has just exited may be the cause of a failure, so only a second one is told. */
static void begin_session(struct lperf_source *lperf)
{
	struct error error;
	bool is_open = lperf->session.fd >= 0 || open_session(lperf, &error);

	lperf->session_start_ns = clock_now_ns();
	if (is_open && lperf_session_start(&lperf->session, &error)) {
		lperf->failure_count = 0;
		return end_gap(lperf, clock_now_ns());
	}
	lperf_session_close(&lperf->session);
	if (!lperf->unobserved_since_ns)
		lperf->unobserved_since_ns = lperf->session_start_ns;
	if (++lperf->failure_count == 2)
		log_error("warning: nothing is sampled until this passes: %s", error.text);
}

static void end_session(struct lperf_source *lperf)
{
	if (lperf->session.fd < 0)
		return;
	lperf->unobserved_since_ns = MIN(clock_now_ns(), lperf->session_start_ns + SESSION_NS);
	lperf_session_stop(&lperf->session);
	lperf_samples_take(&lperf->samples, &lperf->session.ring, lperf->session_start_ns);
	lperf_session_close(&lperf->session);
}

static uint64_t start(struct source *source)
{
	struct lperf_source *lperf = (struct lperf_source *)source;
	struct timespec interval = clock_timespec_of(LOOK_INTERVAL_NS);

	timerfd_settime(lperf->timer_fd, 0, &(struct itimerspec){ interval, interval }, NULL);
	lperf_threads_refresh(&lperf->threads, clock_now_ns());
	begin_session(lperf);
	return lperf->session_start_ns;
}

/* Nothing says that threads can be added to a running session, so new ones get a new session. */
static uint64_t drain(struct source *source)
{
	struct lperf_source *lperf = (struct lperf_source *)source;
	struct lperf_session *session = &lperf->session;
	uint64_t now = clock_now_ns();
	uint64_t looks_due;

	eventfd_read(lperf->timer_fd, &looks_due);
	lperf_threads_refresh(&lperf->threads, now);
	if (session->fd >= 0)
		now = lperf_samples_take(&lperf->samples, &session->ring, lperf->session_start_ns);
	lperf_threads_drop_exited(&lperf->threads, now);
	if (lperf_threads_add_new(&lperf->threads) || lperf_session_has_hung_up(session) ||
	    now >= lperf->session_start_ns + SESSION_NS - RENEWAL_MARGIN_NS)
		end_session(lperf);
	if (session->fd < 0 && lperf->threads.sampled.count)
		begin_session(lperf);
	return clock_now_ns();
}

static bool has_ended(struct source *source)
{
	return !((struct lperf_source *)source)->threads.sampled.count;
}

static uint64_t stop(struct source *source)
{
	struct lperf_source *lperf = (struct lperf_source *)source;

	if (!has_ended(source))
		end_gap(lperf, clock_now_ns());
	lperf_threads_refresh(&lperf->threads, clock_now_ns());
	end_session(lperf);
	return clock_now_ns();
}

static void destroy(struct source *source)
{
	struct lperf_source *lperf = (struct lperf_source *)source;

	lperf_session_close(&lperf->session);
	lperf_samples_deinit(&lperf->samples);
	lperf_threads_deinit(&lperf->threads);
	memory_close_at(&lperf->timer_fd);
	vector_deinit(&source->fds);
	free(lperf);
}

static bool check_options(const struct settings *settings, const struct targets *targets,
			  struct error *error)
{
	const struct {
		bool is_asked;
		const char *what;
		const char *why;
	} refusals[] = {
		{ targets_are_cpu_wide(targets), "-a, -C or -c",
		  "it samples threads; use -t, -p or a command" },
		{ settings->events.count > 1 ||
			  strcmp(settings->events.items->name, "cpu-clock") != 0,
		  "-e", "it samples only cpu-clock" },
		{ settings->period != 0, "--period", "it takes a rate; use -F" },
		{ settings->names_stack_mode && settings->stacks != STACKS_FP, "--stacks",
		  "it always follows frame pointers, which is --stacks fp" },
		{ settings->stack_size != 0, "--stack-size", "it copies no stack" },
		{ settings->ring_size != 0, "--ring-size", "its ring has a fixed size" },
		{ settings->is_off_cpu, "--off-cpu", "it reports no context switches" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		if (refusals[i].is_asked)
			return error_usage(error, "lperf cannot honour %s: %s", refusals[i].what,
					   refusals[i].why);
	}
	return settings->rate_hz <= LPERF_MAX_RATE_HZ ||
	       error_usage(error, "lperf cannot honour -F %" PRIu64 ": it samples at most at %d Hz",
			   settings->rate_hz, LPERF_MAX_RATE_HZ);
}

static bool open_all(struct lperf_source *lperf, struct error *error)
{
	struct outbox *outbox = &lperf->collector->outbox;

	lperf->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (lperf->timer_fd < 0)
		return error_set(error, "cannot make a timer: %m");
	vector_push(&lperf->source.fds, lperf->timer_fd);
	if (!lperf_threads_init(&lperf->threads, error) || !open_session(lperf, error))
		return error_wrap(error, "cannot sample %s", lperf->threads.targets->description);
	lperf_samples_init(&lperf->samples, lperf->collector, &lperf->threads, lperf->rate_hz);
	outbox_fact(outbox, "backend", "lperf");
	outbox_fact(outbox, "stacks", "%s", stack_mode_names[STACKS_FP]);
	outbox_fact(outbox, "rate_hz", "%" PRIu32, lperf->rate_hz);
	outbox_fact(outbox, "kernel_sampled", "unknown");
	return true;
}

struct source *lperf_source_open(const struct settings *settings, const struct targets *targets,
				 struct collector *collector, struct error *error)
{
	static const struct source_ops ops = { start, drain, has_ended, stop, destroy };

	if (!check_options(settings, targets, error))
		return NULL;

	struct lperf_source *lperf = memory_new(struct lperf_source);

	*lperf = (struct lperf_source){
		.source = { .ops = &ops, .only_follows_frame_pointers = true },
		.collector = collector,
		.rate_hz = settings->rate_hz ? (uint32_t)settings->rate_hz : DEFAULT_RATE_HZ,
		.threads = { targets, &collector->tasks },
		.session.fd = -1,
	};
	if (open_all(lperf, error))
		return &lperf->source;
	destroy(&lperf->source);
	return NULL;
}
