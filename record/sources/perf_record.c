#include "record/sources/perf_record.h"

#include "format/trace.h"

#define WORD sizeof(uint64_t)
#define BRANCH_ENTRY_SIZE (3 * WORD)
#define BRANCH_COUNTERS (1U << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8 */
#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TIME_FIELDS (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct record_layout record_layout_of(const struct perf_event_attr *attr)
{
	return (struct record_layout){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.register_mask = attr->sample_regs_user,
		.branch_sample_type = attr->branch_sample_type,
		.interrupt_register_mask = attr->sample_regs_intr,
		.has_trailer = attr->sample_id_all,
	};
}

static size_t words_in(uint64_t mask)
{
	return WORD * (size_t)__builtin_popcountll(mask);
}

static uint64_t optional_word(struct cursor *fields, uint64_t is_present)
{
	return is_present ? cursor_u64(fields) : 0;
}

/* A sample and a trailer have these fields in the same order. */
static void parse_shared_fields(struct cursor *fields, uint64_t type, struct perf_sample *sample)
{
	uint64_t task = optional_word(fields, type & PERF_SAMPLE_TID);

	sample->pid = (uint32_t)task;
	sample->tid = (uint32_t)(task >> 32);
	sample->time_ns = optional_word(fields, type & PERF_SAMPLE_TIME);
	optional_word(fields, type & PERF_SAMPLE_ADDR);
	if (type & PERF_SAMPLE_ID)
		sample->id = cursor_u64(fields);
	optional_word(fields, type & PERF_SAMPLE_STREAM_ID);

	uint32_t cpu = type & PERF_SAMPLE_CPU ? (uint32_t)cursor_u64(fields) : UINT32_MAX;

	sample->cpu = cpu < TRACE_MAX_CPUS ? (int)cpu : TRACE_CPU_UNKNOWN;
}

static void parse_sample_start(struct cursor *fields, uint64_t type, struct perf_sample *sample)
{
	sample->id = optional_word(fields, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = optional_word(fields, type & PERF_SAMPLE_IP);
	parse_shared_fields(fields, type, sample);
}

bool record_parse_origin(const struct record_layout *layout, const struct perf_event_header *record,
			 struct perf_sample *origin)
{
	struct cursor fields = record_body(record);
	uint64_t type = layout->has_trailer ? layout->sample_type & TRAILER_FIELDS : 0;

	if (record->type == PERF_RECORD_SAMPLE) {
		parse_sample_start(&fields, layout->sample_type, origin);
		return !fields.failed;
	}
	origin->id = 0;
	cursor_bytes(&fields, cursor_left(&fields) - words_in(type));
	parse_shared_fields(&fields, type, origin);
	if (type & PERF_SAMPLE_IDENTIFIER)
		origin->id = cursor_u64(&fields);
	return !fields.failed;
}

static size_t count_size(uint64_t format)
{
	return WORD + words_in(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static struct cursor take_counts(struct cursor *fields, uint64_t format)
{
	struct cursor counts = *fields;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(fields) : 1;

	cursor_bytes(fields, words_in(format & TIME_FIELDS));
	cursor_array(fields, count, count_size(format));
	counts.end = fields->next;
	return counts;
}

bool record_parse_count(const struct record_layout *layout, struct cursor counts, uint64_t index,
			struct perf_count *count)
{
	uint64_t format = layout->read_format;
	bool is_group = format & PERF_FORMAT_GROUP;

	if (is_group)
		cursor_bytes(&counts,
			     WORD + words_in(format & TIME_FIELDS) + index * count_size(format));
	count->value = cursor_u64(&counts);
	if (!is_group)
		cursor_bytes(&counts, words_in(format & TIME_FIELDS));
	count->id = optional_word(&counts, format & PERF_FORMAT_ID);
	return !counts.failed && (is_group || !index);
}

static struct cursor take_words(struct cursor *fields, uint64_t count)
{
	return cursor_part(fields, count <= UINT32_MAX ? count * WORD : UINT64_MAX);
}

static void skip_branches(struct cursor *fields, uint64_t branch_type)
{
	uint64_t count = cursor_u64(fields);

	optional_word(fields, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_array(fields, count, BRANCH_ENTRY_SIZE + (branch_type & BRANCH_COUNTERS ? WORD : 0));
}

static struct cursor take_stack(struct cursor *fields)
{
	uint64_t room = cursor_u64(fields);
	struct cursor copy = cursor_part(fields, room);

	/* The rest of the room holds stale bytes of the ring. */
	return cursor_part(&copy, optional_word(fields, room));
}

static uint64_t take_cgroup(struct cursor *fields, const struct record_layout *layout)
{
	uint64_t type = layout->sample_type;

	optional_word(fields, type & PERF_SAMPLE_WEIGHT_TYPE);
	cursor_bytes(fields, words_in(type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)));
	if (optional_word(fields, type & PERF_SAMPLE_REGS_INTR))
		cursor_bytes(fields, words_in(layout->interrupt_register_mask));
	optional_word(fields, type & PERF_SAMPLE_PHYS_ADDR);
	return cursor_u64(fields);
}

bool record_parse_sample(const struct record_layout *layout, const struct perf_event_header *record,
			 struct perf_sample *sample)
{
	struct cursor fields = record_body(record);
	uint64_t type = layout->sample_type;

	sample->is_in_kernel =
		(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	sample->is_in_guest =
		(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER;
	sample->has_chain = type & PERF_SAMPLE_CALLCHAIN;
	sample->has_stack = (type & PERF_SAMPLE_STACK_USER) && (type & PERF_SAMPLE_REGS_USER);
	parse_sample_start(&fields, type, sample);
	sample->period = optional_word(&fields, type & PERF_SAMPLE_PERIOD);
	sample->counts = type & PERF_SAMPLE_READ ? take_counts(&fields, layout->read_format)
						 : cursor_over(NULL, 0);
	sample->chain = take_words(&fields, optional_word(&fields, sample->has_chain));
	if (type & PERF_SAMPLE_RAW)
		cursor_bytes(&fields, cursor_u32(&fields));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&fields, layout->branch_sample_type);
	sample->abi = optional_word(&fields, type & PERF_SAMPLE_REGS_USER);
	sample->register_mask = sample->abi ? layout->register_mask : 0;
	sample->registers = cursor_part(&fields, words_in(sample->register_mask));
	sample->stack = type & PERF_SAMPLE_STACK_USER ? take_stack(&fields) : cursor_over(NULL, 0);
	sample->cgroup_id = type & PERF_SAMPLE_CGROUP ? take_cgroup(&fields, layout) : 0;
	return !fields.failed;
}
