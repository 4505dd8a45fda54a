#include "record/import/converter.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/version.h"

#define BATCH_SIZE (256 << 10)
#define MAX_EVENTS 250
#define MISC_DROPPED_BY_FILTER (1 << 15)
#define PREFETCH_DISTANCE 2

static bool is_clock(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		attr->config == PERF_COUNT_SW_TASK_CLOCK) &&
	       attr->sample_period;
}

static bool is_dummy(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY;
}

/* A pipe, and simpleperf, announce events and ids as they go. */
static bool add_new_streams(struct converter *converter, struct error *error)
{
	const struct description *description = &converter->file.description;
	struct decoder *decoder = &converter->decoder;

	if (!description->events.count || description->events.count > MAX_EVENTS)
		return error_set(error,
				 description->events.count ? "it has more than %d events"
							   : "it describes no event",
				 MAX_EVENTS);
	for (size_t i = 0; i < description->events.count; i++) {
		const struct described_event *event = &description->events.items[i];
		bool is_new = i == converter->known_id_counts.count;

		vector_extend(&converter->known_id_counts, i + 1);

		uint64_t *known = &converter->known_id_counts.items[i];

		if (!is_new && *known == event->ids.count)
			continue;

		struct stream stream = {
			.layout = record_layout_of(&event->attr),
			.period = event->attr.freq ? 1 : event->attr.sample_period,
			.event = (uint8_t)i,
			.is_clock = is_clock(&event->attr),
			.has_build_ids = true,
			.counts_each_thread = event->attr.inherit,
		};

		if (!decoder->streams.count)
			decoder_add_stream(decoder, 0, &stream);
		decoder->layouts_differ |=
			stream.layout.sample_type != decoder->streams.items->layout.sample_type;
		converter->has_stack_copies |=
			(event->attr.sample_type & PERF_SAMPLE_STACK_USER) != 0;
		for (; *known < event->ids.count; ++*known)
			decoder_add_stream(decoder, event->ids.items[*known], &stream);
	}
	return true;
}

static void describe_events(struct converter *converter)
{
	struct description *description = &converter->file.description;

	for (; converter->described_count < description->events.count;
	     converter->described_count++) {
		const struct described_event *event =
			&description->events.items[converter->described_count];
		const struct perf_event_attr *attr = &event->attr;
		/* A group's other members have no period, or one that is never reached. */
		bool is_read_along = !attr->freq && (attr->sample_type & PERF_SAMPLE_READ) &&
				     (!attr->sample_period || attr->sample_period >> 60);
		struct trace_event described = { description_event_name(description, event),
						 TRACE_EVENT_COUNT };

		if (is_clock(attr) && !is_read_along) {
			described.kind = TRACE_EVENT_CLOCK;
			described.period_ns =
				attr->freq ? NS_PER_S / attr->sample_freq : attr->sample_period;
		}
		described.is_secondary = is_read_along || is_dummy(attr);
		outbox_event(&converter->collector->outbox, &described);
	}
}

static void state_if_known(struct outbox *outbox, const char *key, const char *value)
{
	if (value)
		outbox_fact(outbox, key, "%s", value);
}

static void describe_sampling(struct outbox *outbox, const struct description *description)
{
	vector_for_each (event, &description->events) {
		if (is_dummy(&event->attr))
			continue;
		outbox_fact(outbox, event->attr.freq ? "rate_hz" : "period", "%" PRIu64,
			    (uint64_t)event->attr.sample_period);
		outbox_fact(outbox, "kernel_sampled", event->attr.exclude_kernel ? "no" : "yes");
		return;
	}
}

static void describe_recording(struct converter *converter)
{
	const struct description *description = &converter->file.description;
	struct collector *collector = converter->collector;
	struct outbox *outbox = &collector->outbox;
	const char *tool = description->tool ? description->tool : "perf";

	collector->arch = description->arch ? arch_by_name(description->arch) : NULL;
	collector->chains_are_exact = description->tool != NULL;
	outbox_fact(outbox, "target", "with %s", tool);
	outbox_fact(outbox, "backend", "import");
	outbox_fact(outbox, "imported_from", "%s", tool);
	outbox_fact(outbox, "rec_version", RECREP_VERSION);
	describe_sampling(outbox, description);
	state_if_known(outbox, "arch", description->arch);
	state_if_known(outbox, "kernel", description->kernel);
	state_if_known(outbox, "cpu_model", description->cpu_model);
	/* Where events wait for a command, the option was that command's. */
	if (description->is_system_wide && !description->events.items->attr.enable_on_exec)
		outbox_fact(outbox, "system_wide", "yes");
	if (description->cpu_count)
		outbox_fact(outbox, "cpus", "%" PRIu32, description->cpu_count);
	state_if_known(outbox, "host", converter->with_args ? description->host : NULL);
	state_if_known(outbox, "command", converter->with_args ? description->command : NULL);
}

static bool intercept(void *context, const struct perf_event_header *record, struct stream *stream)
{
	struct converter *converter = context;
	struct cursor body = record_body(record);

	if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		return binaries_map(&converter->binaries, record,
				    stream ? stream : converter->decoder.streams.items);
	if (record->type != PERF_RECORD_LOST_SAMPLES)
		return false;
	if (record->misc & MISC_DROPPED_BY_FILTER)
		return true;
	/* At the end, perf adds each event's total, which includes what has had records. */
	if (!stream || !(stream->layout.read_format & PERF_FORMAT_LOST) ||
	    decoder_time(&converter->decoder, record))
		return false;
	converter->counted_losses += cursor_u64(&body);
	return true;
}

static void send(struct converter *converter)
{
	outbox_send(&converter->collector->outbox, converter->decoder.time_ns);
	converter->is_unwanted |= !converter->on_progress(converter->context);
}

static void start(struct converter *converter, uint64_t time_ns)
{
	converter->has_started = true;
	converter->start_ns = converter->decoder.time_ns = time_ns;
	describe_recording(converter);
}

static void decode_up_to(struct converter *converter, uint64_t limit_ns)
{
	vector_sort_by_key(&converter->pending);

	const struct pending_record *pending = converter->pending.items;
	size_t count = vector_count_up_to(&converter->pending, limit_ns);

	for (size_t i = 0; !converter->has_started && i < converter->pending.count; i++) {
		if (pending[i].time_ns || pending[i].record->type == PERF_RECORD_SAMPLE)
			start(converter, pending[i].time_ns);
	}
	describe_events(converter);
	for (size_t i = 0; i < count && !converter->is_unwanted; i++) {
		if (i + PREFETCH_DISTANCE < count)
			record_prefetch(pending[i + PREFETCH_DISTANCE].record);
		decoder_take(&converter->decoder, pending[i].record);
		if (converter->has_started &&
		    converter->collector->outbox.messages.count >= BATCH_SIZE) {
			tasks_report(&converter->collector->tasks, converter->decoder.time_ns);
			send(converter);
		}
	}
	vector_splice(&converter->pending, 0, count, 0);
}

static void finish(struct converter *converter)
{
	struct collector *collector = converter->collector;
	uint64_t reported;

	decode_up_to(converter, UINT64_MAX);
	if (!converter->has_started)
		start(converter, 0);
	reported = collector->gap_counts[TRACE_GAP_LOST_SAMPLES];
	collector_add_gap(collector, TRACE_GAP_LOST_SAMPLES, converter->decoder.time_ns,
			  converter->counted_losses - MIN(converter->counted_losses, reported));
	send(converter);
}

bool converter_run(struct converter *converter, struct error *error)
{
	const struct perf_event_header *record;

	for (;;) {
		enum perf_step step = perf_file_next(&converter->file, &record, error);

		if (step == PERF_STEP_FAILED || !add_new_streams(converter, error))
			return false;
		if (converter->file.description.unsupported)
			return error_set(error, "%s", converter->file.description.unsupported);
		if (step == PERF_STEP_DONE || converter->is_unwanted) {
			finish(converter);
			return true;
		}
		if (step == PERF_STEP_ROUND) {
			decode_up_to(converter, converter->settled_ns);
			converter->settled_ns = converter->newest_ns;
		} else {
			vector_push(&converter->pending,
				    { decoder_time(&converter->decoder, record), record });
			converter->newest_ns =
				MAX(converter->newest_ns, vector_last(&converter->pending).time_ns);
		}
	}
}

bool converter_init(struct converter *converter, int fd, struct symbol_store *store,
		    struct queue *queue, struct error *error)
{
	*converter = (struct converter){ 0 };
	binaries_init(&converter->binaries, &converter->file, &converter->decoder, store);
	converter->collector = collector_create(queue, &converter->binaries.origin);
	converter->decoder = (struct decoder){ .collector = converter->collector,
					       .intercept = intercept,
					       .context = converter };
	return perf_file_init(&converter->file, fd, error);
}

void converter_deinit(struct converter *converter)
{
	collector_destroy(converter->collector);
	decoder_deinit(&converter->decoder);
	perf_file_deinit(&converter->file);
	vector_deinit(&converter->pending);
	vector_deinit(&converter->known_id_counts);
}
