/* The writer and the reader: whole traces, and traces with every cut and every flipped bit. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/block.h"
#include "format/trace.h"
#include "tests/unit/random_trace.h"

#define AUTO_TRACE CLEANUP(random_trace_deinit) struct random_trace
#define AUTO_RESULT CLEANUP(read_back_deinit) struct read_back

static const struct random_shape small = { .segments = 3, .blocks = 2, .rows = 6, .depth = 5 };

static void read_back_deinit(struct read_back *result)
{
	vector_deinit(&result->rows);
}

static size_t start_of(const struct random_trace *trace, size_t block)
{
	return block ? trace->blocks.items[block - 1].end : FILE_HEADER_SIZE;
}

static size_t rows_before(const struct random_trace *trace, size_t block)
{
	return block ? trace->blocks.items[block - 1].row_count : 0;
}

/* Also how many blocks are whole in the first `offset` bytes. */
static size_t block_at(const struct random_trace *trace, size_t offset)
{
	size_t block = 0;

	while (block < trace->blocks.count && trace->blocks.items[block].end <= offset)
		block++;
	return block;
}

static size_t segment_after(const struct random_trace *trace, size_t block)
{
	do
		block++;
	while (block < trace->blocks.count && !trace->blocks.items[block].starts_segment);
	return block;
}

/* The result has the rows of the blocks before `stop`, and then of those from `resume` on. */
static void assert_rows(const struct read_back *result, const struct random_trace *trace,
			size_t stop, size_t resume)
{
	size_t head = rows_before(trace, stop);
	size_t tail = trace->rows.count - rows_before(trace, resume);

	assert_false(result->has_failed);
	assert_int_equal(result->rows.count, head + tail);
	for (size_t i = 0; i < result->rows.count; i++)
		assert_int_equal(
			result->rows.items[i],
			trace->rows.items[i < head ? i : trace->rows.count - (head + tail - i)]);
}

static void random_traces_survive_write_and_read(void **state)
{
	static const struct random_shape shapes[] = {
		{ 1, 1, 2, 1 },
		{ 3, 4, 50, 4 },
		{ 2, 14, 400, 30 },
		{ 2, 2, 40, 3 * TRACE_MAX_CLIMB },
	};

	for (uint64_t seed = 0; seed < 200; seed++) {
		AUTO_TRACE trace;

		random_trace_init(&trace, seed, shapes[seed % ARRAY_SIZE(shapes)]);

		AUTO_RESULT result = random_trace_read(trace.bytes.items, trace.bytes.count, 0);

		assert_rows(&result, &trace, 0, 0);
		assert_int_equal(result.recordings, 1);
		assert_int_equal(result.damages + result.cuts, 0);
	}
}

static void blocks_that_were_passed_over_still_give_later_ones_their_names(void **state)
{
	AUTO_TRACE trace;

	random_trace_init(&trace, 1, (struct random_shape){ 3, 4, 50, 8 });
	for (size_t first = 1; first < trace.blocks.count; first++) {
		AUTO_RESULT result =
			random_trace_read(trace.bytes.items, trace.bytes.count, first * 1000 + 1);

		assert_rows(&result, &trace, 1, first);
	}
}

static void a_cut_at_any_byte_keeps_every_whole_block(void **state)
{
	AUTO_TRACE trace;

	random_trace_init(&trace, 2, small);
	for (size_t size = 1; size < trace.bytes.count; size++) {
		AUTO_RESULT result = random_trace_read(trace.bytes.items, size, 0);

		assert_rows(&result, &trace, block_at(&trace, size), trace.blocks.count);
		assert_int_equal(result.cuts, 1);
		assert_int_equal(result.damages, 0);
	}
}

static void a_trace_joined_to_one_cut_at_any_byte_is_read_whole(void **state)
{
	AUTO_TRACE trace;

	random_trace_init(&trace, 3, small);
	for (size_t size = 1; size <= trace.bytes.count; size++) {
		AUTO_VECTOR byte_buffer joined = { 0 };

		buffer_put(&joined, trace.bytes.items, size);
		buffer_put(&joined, trace.bytes.items, trace.bytes.count);

		AUTO_RESULT result = random_trace_read(joined.items, joined.count, 0);

		assert_rows(&result, &trace, block_at(&trace, size), 0);
		assert_int_equal(result.cuts, size < trace.bytes.count);
		assert_int_equal(result.damages, 0);
	}
}

static void any_flipped_bit_is_damage_and_costs_only_the_rest_of_its_segment(void **state)
{
	AUTO_TRACE trace;

	random_trace_init(&trace, 4, small);
	for (size_t bit = 0; bit < 8 * trace.bytes.count; bit++) {
		size_t block = block_at(&trace, bit / 8);

		trace.bytes.items[bit / 8] ^= 1 << bit % 8;

		AUTO_RESULT result = random_trace_read(trace.bytes.items, trace.bytes.count, 0);
		AUTO_RESULT narrowed =
			random_trace_read(trace.bytes.items, trace.bytes.count, UINT64_MAX);

		trace.bytes.items[bit / 8] ^= 1 << bit % 8;
		assert_rows(&result, &trace, block,
			    bit / 8 < FILE_HEADER_SIZE ? 0 : segment_after(&trace, block));
		assert_int_equal(result.damages, 1);
		assert_int_equal(narrowed.damages, 1);
		/* Only the last header can say that the trace was finished. */
		if (bit / 8 - start_of(&trace, trace.blocks.count - 1) >= BLOCK_HEADER_SIZE)
			assert_int_equal(result.cuts, 0);
	}
}

static void a_missing_or_repeated_block_is_damage(void **state)
{
	AUTO_TRACE trace;

	random_trace_init(&trace, 5, small);
	for (size_t block = 0; block + 1 < trace.blocks.count; block++) {
		size_t start = start_of(&trace, block);
		size_t end = start_of(&trace, block + 1);

		for (int is_repeated = 0; is_repeated <= 1; is_repeated++) {
			AUTO_VECTOR byte_buffer changed = { 0 };
			size_t resume = is_repeated ? start : end;

			buffer_put(&changed, trace.bytes.items, is_repeated ? end : start);
			buffer_put(&changed, trace.bytes.items + resume,
				   trace.bytes.count - resume);

			AUTO_RESULT result = random_trace_read(changed.items, changed.count, 0);

			assert_int_equal(result.damages, 1);
			if (!is_repeated)
				assert_rows(&result, &trace, block, segment_after(&trace, block));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_traces_survive_write_and_read),
		cmocka_unit_test(blocks_that_were_passed_over_still_give_later_ones_their_names),
		cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_block),
		cmocka_unit_test(a_trace_joined_to_one_cut_at_any_byte_is_read_whole),
		cmocka_unit_test(any_flipped_bit_is_damage_and_costs_only_the_rest_of_its_segment),
		cmocka_unit_test(a_missing_or_repeated_block_is_damage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
