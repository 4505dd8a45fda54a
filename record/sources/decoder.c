#include "record/sources/decoder.h"

#include <sys/param.h>
#include <sys/sysmacros.h>

#include "common/clock.h"
#include "common/text.h"
#include "record/waits.h"

struct record {
	const struct perf_event_header *header;
	struct stream *stream;
	struct perf_sample fields;
	struct cursor body;
};

void decoder_add_stream(struct decoder *decoder, uint64_t id, const struct stream *stream)
{
	vector_push(&decoder->streams, *stream);
	*map_slot(&decoder->stream_of_id, id) = decoder->streams.count;
}

void decoder_deinit(struct decoder *decoder)
{
	vector_deinit(&decoder->streams);
	map_deinit(&decoder->stream_of_id);
	map_deinit(&decoder->counts_seen);
}

static struct stream *stream_of_id(const struct decoder *decoder, uint64_t id)
{
	uint64_t index = map_get(&decoder->stream_of_id, id);

	return &decoder->streams.items[index ? index - 1 : 0];
}

/* Events whose layouts differ must agree on where the id is, so any layout finds it. */
static struct stream *parse_origin(const struct decoder *decoder,
				   const struct perf_event_header *record,
				   struct perf_sample *origin)
{
	const struct record_layout *first = &decoder->streams.items[0].layout;
	bool is_whole = record_parse_origin(first, record, origin);

	if (first->sample_type & PERF_SAMPLE_IDENTIFIER) {
		struct cursor body = record_body(record);

		if (record->type != PERF_RECORD_SAMPLE)
			cursor_bytes(&body, cursor_left(&body) - sizeof(uint64_t));
		origin->id = record->type == PERF_RECORD_SAMPLE || first->has_trailer
				     ? cursor_u64(&body)
				     : 0;
	}

	struct stream *stream = stream_of_id(decoder, origin->id);

	if (decoder->layouts_differ)
		is_whole = record_parse_origin(&stream->layout, record, origin);
	return is_whole ? stream : NULL;
}

uint64_t decoder_time(const struct decoder *decoder, const struct perf_event_header *record)
{
	struct perf_sample origin;

	return parse_origin(decoder, record, &origin) ? origin.time_ns : 0;
}

/* Where samples carry a group's counters, each member that has counted gets a sample. */
static void take_counts(struct decoder *decoder, struct task *task, const struct record *record)
{
	struct perf_count count;

	for (uint64_t i = 0;
	     record_parse_count(&record->stream->layout, record->fields.counts, i, &count); i++) {
		struct stream *member = stream_of_id(decoder, count.id);
		uint64_t *seen = map_slot(member->counts_each_thread ? &task->counts_seen
								     : &decoder->counts_seen,
					  (uint64_t)(member - decoder->streams.items));
		uint64_t added = count.value - MIN(count.value, *seen ? *seen - 1 : 0);

		*seen = clock_after(count.value, 1);
		if (added)
			collector_add_sample(decoder->collector, task, &record->fields,
					     member->event, member->is_clock ? 1 : added);
	}
}

static void take_sample(struct decoder *decoder, struct record *record)
{
	const struct stream *stream = record->stream;
	struct perf_sample *sample = &record->fields;

	if (!record_parse_sample(&stream->layout, record->header, sample))
		return collector_add_gap(decoder->collector, TRACE_GAP_LOST_SAMPLES,
					 decoder->time_ns, 1);

	struct task *task =
		tasks_get(&decoder->collector->tasks, sample->pid, sample->tid, sample->time_ns);
	uint64_t period =
		stream->layout.sample_type & PERF_SAMPLE_PERIOD ? sample->period : stream->period;

	if (stream->subject < task->subject)
		return;
	task->subject = stream->subject;
	/* It has been running since we began, or we would have seen it switch in. */
	if (task->state == TASK_STATE_UNKNOWN && record_is_of_one_task(sample)) {
		task->state = TASK_RUNNING;
		task->is_watched = true;
	}
	if (stream->is_wait_stack)
		waits_take_stack(decoder->collector->waits, task, sample);
	else if (cursor_left(&sample->counts) && (stream->layout.read_format & PERF_FORMAT_ID))
		take_counts(decoder, task, record);
	else
		collector_add_sample(decoder->collector, task, sample, stream->event,
				     stream->is_clock ? 1 : period);
}

bool decoder_parse_mapping(const struct perf_event_header *record, const struct stream *stream,
			   uint32_t *pid, uint32_t *tid, struct mapping_report *mapping)
{
	struct cursor body = record_body(record);

	*pid = cursor_u32(&body);
	*tid = cursor_u32(&body);
	*mapping = (struct mapping_report){ .start = cursor_u64(&body) };
	mapping->size = cursor_u64(&body);
	mapping->offset = cursor_u64(&body);
	if (record->type == PERF_RECORD_MMAP2) {
		struct cursor identity = cursor_part(&body, 3 * sizeof(uint64_t));

		/* Where we did not ask for build ids, the bit may have leaked from another event.
		 */
		if (stream->has_build_ids && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
			size_t size = cursor_u32(&identity) & UINT8_MAX;

			text_hex(mapping->build_id, identity.next,
				 MIN(size, cursor_left(&identity)));
		} else {
			uint32_t major_number = cursor_u32(&identity);

			mapping->device = makedev(major_number, cursor_u32(&identity));
			mapping->inode = cursor_u64(&identity);
		}
		/* Past the protection and flags. */
		cursor_u64(&body);
	}
	mapping->path = cursor_string(&body, SIZE_MAX);
	return !body.failed;
}

static void take_mapping(struct decoder *decoder, struct record *record)
{
	struct collector *collector = decoder->collector;
	struct mapping_report mapping;
	uint32_t pid;
	uint32_t tid;

	if (!decoder_parse_mapping(record->header, record->stream, &pid, &tid, &mapping))
		return cursor_fail(&record->body);
	if (record->header->misc & PERF_RECORD_MISC_MMAP_DATA)
		return;

	struct task *task = tasks_get(&collector->tasks, pid, tid, decoder->time_ns);

	mapping.time_ns = decoder->time_ns;
	if (task->process)
		address_space_map(&task->process->space, &collector->modules, &mapping);
}

static void take_comm(struct decoder *decoder, struct record *record)
{
	struct task_table *tasks = &decoder->collector->tasks;
	uint32_t pid = cursor_u32(&record->body);
	uint32_t tid = cursor_u32(&record->body);
	const char *comm = cursor_string(&record->body, SIZE_MAX);

	if (record->body.failed)
		return;

	struct task *task = record->header->misc & PERF_RECORD_MISC_COMM_EXEC
				    ? tasks_exec(tasks, pid, tid, decoder->time_ns)
				    : tasks_get(tasks, pid, tid, decoder->time_ns);

	tasks_rename(tasks, task, comm, decoder->time_ns);
}

static void take_fork_or_exit(struct decoder *decoder, struct record *record)
{
	struct task_table *tasks = &decoder->collector->tasks;
	uint32_t pid = cursor_u32(&record->body);
	uint32_t parent_pid = cursor_u32(&record->body);
	uint32_t tid = cursor_u32(&record->body);
	uint32_t parent_tid = cursor_u32(&record->body);
	uint64_t time_ns = decoder->time_ns;

	if (record->body.failed)
		return;
	if (record->header->type == PERF_RECORD_EXIT)
		tasks_take_exit_record(tasks, tasks_get(tasks, pid, tid, time_ns), time_ns);
	else
		tasks_fork(tasks, tasks_get(tasks, parent_pid, parent_tid, time_ns), pid, tid,
			   time_ns);
}

static void take_switch(struct decoder *decoder, struct record *record)
{
	struct task_table *tasks = &decoder->collector->tasks;
	const struct perf_sample *origin = &record->fields;
	uint16_t misc = record->header->misc;
	enum task_state state = TASK_RUNNING;

	if (misc & PERF_RECORD_MISC_SWITCH_OUT)
		state = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TASK_RUNNABLE : TASK_BLOCKED;
	if (!record_is_of_one_task(origin))
		return;

	struct task *task = tasks_get(tasks, origin->pid, origin->tid, origin->time_ns);

	task->cpu = origin->cpu;
	tasks_set_state(tasks, task, state, origin->time_ns);
}

static void take_cgroup(struct decoder *decoder, struct record *record)
{
	uint64_t id = cursor_u64(&record->body);
	const char *path = cursor_string(&record->body, SIZE_MAX);

	if (!record->body.failed)
		cgroup_names_add(&decoder->collector->tasks.cgroup_names, id, path);
}

void decoder_settle_loss(struct decoder *decoder, enum trace_gap_kind kind, uint64_t time_ns,
			 uint64_t total)
{
	uint64_t missing = total - MIN(total, decoder->collector->gap_counts[kind]);

	decoder->lost_in_advance[kind] += missing;
	collector_add_gap(decoder->collector, kind, time_ns, missing);
}

static void take_lost(struct decoder *decoder, struct record *record)
{
	enum trace_gap_kind kind =
		record->stream->is_side_band ? TRACE_GAP_LOST_RECORDS : TRACE_GAP_LOST_SAMPLES;

	if (record->header->type == PERF_RECORD_LOST)
		cursor_u64(&record->body);

	uint64_t count = cursor_u64(&record->body);
	uint64_t counted = MIN(count, decoder->lost_in_advance[kind]);

	decoder->lost_in_advance[kind] -= counted;
	collector_add_gap(decoder->collector, kind, decoder->time_ns, count - counted);
	if (record->stream->is_side_band)
		collector_doubt_maps(decoder->collector);
}

static void take_throttle(struct decoder *decoder, struct record *record)
{
	collector_add_gap(decoder->collector, TRACE_GAP_THROTTLED, decoder->time_ns, 1);
}

void decoder_take(struct decoder *decoder, const struct perf_event_header *header)
{
	static void (*const takers[])(struct decoder *, struct record *) = {
		[PERF_RECORD_SAMPLE] = take_sample,     [PERF_RECORD_MMAP] = take_mapping,
		[PERF_RECORD_MMAP2] = take_mapping,     [PERF_RECORD_COMM] = take_comm,
		[PERF_RECORD_FORK] = take_fork_or_exit, [PERF_RECORD_EXIT] = take_fork_or_exit,
		[PERF_RECORD_SWITCH] = take_switch,     [PERF_RECORD_SWITCH_CPU_WIDE] = take_switch,
		[PERF_RECORD_LOST] = take_lost,         [PERF_RECORD_LOST_SAMPLES] = take_lost,
		[PERF_RECORD_THROTTLE] = take_throttle, [PERF_RECORD_CGROUP] = take_cgroup,
	};
	struct record record;

	record.header = header;
	record.body = record_body(header);
	record.stream = parse_origin(decoder, header, &record.fields);
	if (record.stream && record.fields.time_ns)
		decoder->time_ns = record.fields.time_ns;
	if ((decoder->intercept && decoder->intercept(decoder->context, header, record.stream)) ||
	    header->type >= ARRAY_SIZE(takers) || !takers[header->type])
		return;
	if (record.stream)
		takers[header->type](decoder, &record);
	if (!record.stream || record.body.failed)
		collector_add_gap(decoder->collector,
				  header->type == PERF_RECORD_SAMPLE ? TRACE_GAP_LOST_SAMPLES
								     : TRACE_GAP_LOST_RECORDS,
				  decoder->time_ns, 1);
}
