/*
 * The bytes of a ring, through the decoder, the unwinder and the write thread's work. The result
 * must be a trace that reads without damage. The first two bytes choose the records' layout; every
 * mapping is of the program that FUZZ_BINARY names.
 */
#include <sys/param.h>

#include "record/sources/ring_merge.h"
#include "record/transcriber.h"
#include "tests/fuzz/harness.h"

#define RING_SIZE (16 << 10)
#define WRAPS_AFTER 512

static const uint64_t optional_fields[] = {
	PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,         PERF_SAMPLE_TID,
	PERF_SAMPLE_TIME,       PERF_SAMPLE_CPU,        PERF_SAMPLE_CALLCHAIN,
	PERF_SAMPLE_REGS_USER,  PERF_SAMPLE_STACK_USER, PERF_SAMPLE_PERIOD,
	PERF_SAMPLE_READ,       PERF_SAMPLE_RAW,        PERF_SAMPLE_BRANCH_STACK,
	PERF_SAMPLE_CGROUP,     PERF_SAMPLE_ID,
};

static struct elf_file *open_binary(void *context, const struct module *module, uint64_t start)
{
	return *module->path == '/' ? elf_file_open(getenv("FUZZ_BINARY")) : NULL;
}

static struct symbols *no_symbols(void *context, const struct module *module)
{
	return NULL;
}

static int no_perf_map(void *context, uint32_t pid)
{
	return -1;
}

static struct stream choose_stream(struct collector *collector, uint16_t choice)
{
	struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID,
		.sample_regs_user = collector->arch->perf_register_mask,
		.sample_id_all = choice >> 14 & 1,
	};

	for (size_t i = 0; i < ARRAY_SIZE(optional_fields); i++)
		attr.sample_type |= choice >> i & 1 ? optional_fields[i] : 0;
	return (struct stream){
		.layout = record_layout_of(&attr),
		.event = outbox_event(&collector->outbox, &(struct trace_event){ "cpu-clock" }),
		.has_build_ids = choice >> 15,
	};
}

static void drain(struct collector *collector, struct cursor input)
{
	struct stream stream = choose_stream(collector, cursor_u16(&input));
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	AUTO_FREE struct perf_event_mmap_page *control = memory_zeroed(page_size + RING_SIZE, 1);
	uint8_t *bytes = (uint8_t *)control + page_size;
	size_t size = MIN(cursor_left(&input), RING_SIZE);
	struct decoder decoder = { .collector = collector };
	struct ring_merge merge = { 0 };
	struct ring ring;

	control->data_tail = RING_SIZE - WRAPS_AFTER;
	control->data_head = control->data_tail + size;
	memcpy(bytes + control->data_tail, input.next, MIN(size, WRAPS_AFTER));
	if (size > WRAPS_AFTER)
		memcpy(bytes, input.next + WRAPS_AFTER, size - WRAPS_AFTER);
	ring_init(&ring, control, RING_SIZE);
	vector_push(&merge.rings, &ring);
	decoder_add_stream(&decoder, 1, &stream);
	ring_merge_drain(&merge, &decoder, UINT64_MAX);
	tasks_report(&collector->tasks, decoder.time_ns);
	outbox_send(&collector->outbox, 0);
	ring_merge_deinit(&merge);
	ring_deinit(&ring);
	decoder_deinit(&decoder);
}

static void transcribe(struct queue *queue, byte_buffer *trace)
{
	struct trace_writer *writer = trace_writer_create(0);
	struct transcriber *transcriber = transcriber_create(writer);
	bool is_closed;

	queue_close(queue);
	for (struct batch *batch; (batch = queue_take(queue, 0, 0, &is_closed));) {
		for (size_t at = 0; at < batch->messages.count;) {
			const struct message_header *message = (void *)(batch->messages.items + at);

			transcriber_take(transcriber, message);
			at += sizeof(*message) + message->size;
		}
		queue_recycle(queue, batch);
	}
	trace_put_header(trace);
	trace_writer_flush(writer, 0, TRACE_ENDS_TRACE, trace);
	transcriber_destroy(transcriber);
	trace_writer_destroy(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct module_origin origin = { open_binary, no_symbols, no_perf_map };
	AUTO_VECTOR byte_buffer trace = { 0 };
	struct queue queue;

	queue_init(&queue);

	struct collector *collector = collector_create(&queue, &origin);

	collector->arch = arch_native();
	collector->tasks.counts_cpu_time = true;
	drain(collector, cursor_over(data, size));
	collector_destroy(collector);
	transcribe(&queue, &trace);
	queue_deinit(&queue);
	harness_require_readable(harness_file(cursor_over(trace.items, trace.count)));
	return 0;
}
