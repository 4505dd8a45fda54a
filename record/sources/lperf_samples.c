#include "record/sources/lperf_samples.h"

#include "common/clock.h"

#define DRIVER_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN)
#define MAX_CHAIN_SIZE (1024 * sizeof(uint64_t))

/* A record of the driver's fields and PERF_SAMPLE_CPU. */
struct completed_sample {
	struct perf_event_header header;
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
	uint64_t cpu;
	uint64_t depth;
	uint8_t chain[MAX_CHAIN_SIZE];
};

struct window {
	uint64_t start_ns;
	uint64_t end_ns;
};

void lperf_samples_init(struct lperf_samples *samples, struct collector *collector,
			const struct lperf_threads *threads, uint32_t rate_hz)
{
	struct trace_event event = { "cpu-clock", TRACE_EVENT_CLOCK, NS_PER_S / rate_hz };
	struct stream stream = { .layout.sample_type = DRIVER_FIELDS | PERF_SAMPLE_CPU,
				 .event = outbox_event(&collector->outbox, &event),
				 .is_clock = true };

	*samples = (struct lperf_samples){ .decoder.collector = collector, .threads = threads };
	decoder_add_stream(&samples->decoder, 0, &stream);
	outbox_fact(&collector->outbox, "sample_cpus", "approximate");
}

void lperf_samples_deinit(struct lperf_samples *samples)
{
	decoder_deinit(&samples->decoder);
}

/* Nothing says which clock the driver uses. One time outside the session shows it is not ours. */
static uint64_t trusted_time(struct lperf_samples *samples, uint64_t time_ns, struct window window)
{
	if (!samples->has_foreign_clock && (time_ns < window.start_ns || time_ns > window.end_ns)) {
		samples->has_foreign_clock = true;
		outbox_fact(&samples->decoder.collector->outbox, "sample_times", "approximate");
	}
	return samples->has_foreign_clock ? window.end_ns : time_ns;
}

/* The innermost address is the one that is surely code, and the first to be in a new library. */
static void map_leaf(struct task_table *tasks, struct process *process, struct cursor chain,
		     uint64_t now_ns)
{
	uint64_t leaf;

	while ((leaf = cursor_u64(&chain)) >= (uint64_t)PERF_CONTEXT_MAX)
		continue;
	if (process->maps_read_ns < now_ns && !address_space_find(&process->space, leaf))
		tasks_read_maps(tasks, process);
}

static void take_sample(struct lperf_samples *samples, const struct perf_event_header *record,
			struct window window)
{
	static const struct record_layout layout = { .sample_type = DRIVER_FIELDS };
	struct collector *collector = samples->decoder.collector;
	struct perf_sample sample;
	bool is_whole = record_parse_sample(&layout, record, &sample);
	const struct lperf_thread *thread = lperf_threads_find(samples->threads, sample.tid);
	size_t size = cursor_left(&sample.chain);

	if (!is_whole || !thread || !size || size > MAX_CHAIN_SIZE)
		return collector_add_gap(collector, TRACE_GAP_LOST_SAMPLES, window.end_ns, 1);

	struct completed_sample completed = {
		.header = { PERF_RECORD_SAMPLE, record->misc,
			    (uint16_t)(offsetof(struct completed_sample, chain) + size) },
		.pid = thread->task->pid,
		.tid = sample.tid,
		.time_ns = trusted_time(samples, sample.time_ns, window),
		.cpu = (uint32_t)thread->cpu,
		.depth = size / sizeof(uint64_t),
	};

	memcpy(completed.chain, sample.chain.next, size);
	map_leaf(&collector->tasks, thread->task->process, sample.chain, window.end_ns);
	decoder_take(&samples->decoder, &completed.header);
}

uint64_t lperf_samples_take(struct lperf_samples *samples, struct ring *ring, uint64_t start_ns)
{
	ring_load_head(ring);

	struct window window = { start_ns, clock_now_ns() };

	for (const struct perf_event_header *record; (record = ring_peek(ring));
	     ring_consume(ring, record)) {
		samples->decoder.time_ns = window.end_ns;
		if (record->type == PERF_RECORD_SAMPLE)
			take_sample(samples, record, window);
		else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_THROTTLE)
			decoder_take(&samples->decoder, record);
	}
	collector_add_gap(samples->decoder.collector, TRACE_GAP_LOST_SAMPLES, window.end_ns,
			  ring->broken_count);
	ring->broken_count = 0;
	return window.end_ns;
}
