/* The ring reader, against a writer that follows the kernel's protocol. */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

#include "common/memory.h"
#include "record/sources/ring.h"
#include "tests/unit/unit.h"

#define DATA_SIZE 4096
#define WORD sizeof(uint64_t)
#define LONGEST_RECORD_WORDS 40

struct writer {
	struct perf_event_mmap_page *control;
	uint64_t *data;
	uint64_t record_count;
};

static struct writer writer_create(uint64_t position)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
	struct writer writer = { .control = memory_zeroed(1, page_size + DATA_SIZE) };

	writer.data = (uint64_t *)((char *)writer.control + page_size);
	writer.control->data_head = writer.control->data_tail = position;
	return writer;
}

static uint64_t word_of(uint64_t record, size_t words, size_t index)
{
	return index ? record * 1000003 + index
		     : PERF_RECORD_SAMPLE | (uint64_t)(words * WORD) << 48;
}

static void write_record(const struct writer *writer, uint64_t record, size_t words)
{
	uint64_t head = writer->control->data_head;

	while (head + words * WORD -
		       __atomic_load_n(&writer->control->data_tail, __ATOMIC_ACQUIRE) >
	       DATA_SIZE)
		sched_yield();
	for (size_t i = 0; i < words; i++)
		writer->data[(head / WORD + i) % (DATA_SIZE / WORD)] = word_of(record, words, i);
	__atomic_store_n(&writer->control->data_head, head + words * WORD, __ATOMIC_RELEASE);
}

static void read_record(struct ring *ring, uint64_t record, size_t words)
{
	const struct perf_event_header *header;

	while (!(header = ring_peek(ring))) {
		sched_yield();
		ring_load_head(ring);
	}
	assert_int_equal(header->size, words * WORD);
	for (size_t i = 1; i < words; i++)
		assert_int_equal(((const uint64_t *)header)[i], word_of(record, words, i));
	ring_consume(ring, header);
}

static void a_record_is_whole_wherever_it_is_split(void **state)
{
	/* The counters wrap around too. */
	for (uint64_t position = -(uint64_t)DATA_SIZE; position; position += WORD) {
		struct writer writer = writer_create(position);
		struct ring ring;

		ring_init(&ring, writer.control, DATA_SIZE);
		write_record(&writer, position, DATA_SIZE / WORD);
		read_record(&ring, position, DATA_SIZE / WORD);
		assert_int_equal(writer.control->data_tail, position + DATA_SIZE);
		assert_null(ring_peek(&ring));
		ring_deinit(&ring);
		free(writer.control);
	}
}

static size_t next_length(uint64_t *seed)
{
	return 1 + (size_t)random_below(seed, LONGEST_RECORD_WORDS);
}

static void *write_records(void *argument)
{
	const struct writer *writer = argument;
	uint64_t seed = 1;

	for (uint64_t record = 0; record < writer->record_count; record++)
		write_record(writer, record, next_length(&seed));
	return NULL;
}

static void every_split_is_read_right_while_a_writer_fills_the_ring(void **state)
{
	struct writer writer = writer_create(0);
	bool was_split[LONGEST_RECORD_WORDS] = { 0 };
	uint64_t seed = 1;
	pthread_t thread;
	struct ring ring;

	writer.record_count = 100000;
	ring_init(&ring, writer.control, DATA_SIZE);
	assert_int_equal(pthread_create(&thread, NULL, write_records, &writer), 0);
	for (uint64_t record = 0; record < writer.record_count; record++) {
		size_t words = next_length(&seed);
		size_t until_end = (DATA_SIZE - ring.tail % DATA_SIZE) / WORD;

		if (until_end < words)
			was_split[until_end] = true;
		read_record(&ring, record, words);
	}
	pthread_join(thread, NULL);
	for (size_t words = 1; words < LONGEST_RECORD_WORDS; words++)
		assert_true(was_split[words]);
	assert_int_equal(ring.broken_count, 0);
	ring_deinit(&ring);
	free(writer.control);
}

static void records_after_the_loaded_head_wait_for_the_next_load(void **state)
{
	struct writer writer = writer_create(0);
	struct ring ring;

	ring_init(&ring, writer.control, DATA_SIZE);
	ring_load_head(&ring);
	write_record(&writer, 7, 3);
	assert_null(ring_peek(&ring));
	ring_load_head(&ring);
	assert_non_null(ring_peek(&ring));
	assert_int_equal(writer.control->data_tail, 0);
	free(writer.control);
}

static void an_impossible_size_is_counted_and_skipped(void **state)
{
	struct writer writer = writer_create(0);
	struct ring ring;

	ring_init(&ring, writer.control, DATA_SIZE);
	write_record(&writer, 1, 4);
	writer.data[0] = PERF_RECORD_SAMPLE;
	ring_load_head(&ring);
	assert_null(ring_peek(&ring));
	assert_int_equal(ring.broken_count, 1);
	write_record(&writer, 2, 5);
	read_record(&ring, 2, 5);
	free(writer.control);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_record_is_whole_wherever_it_is_split),
		cmocka_unit_test(every_split_is_read_right_while_a_writer_fills_the_ring),
		cmocka_unit_test(records_after_the_loaded_head_wait_for_the_next_load),
		cmocka_unit_test(an_impossible_size_is_counted_and_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
