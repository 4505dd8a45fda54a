/* Samples of real programs, unwound by the fast path, by the general path and by libunwind. */
#include <stdio.h>

#include "common/clock.h"
#include "record/command.h"
#include "record/perf_open.h"
#include "record/scribe.h"
#include "record/sources/perf_source.h"
#include "record/stacks/location.h"
#include "tests/unit/unit.h"
#include "tests/unit/unwind_oracle.h"

/* libunwind is slow, and a sample that is lost in the meantime does no harm here. */
#define RATE_HZ 999
#define FEWEST_SAMPLES 300

struct comparison {
	struct unwind_oracle *oracle;
	struct unwind_memory fast_memory;
	struct unwind_memory general_memory;
	size_t fitting; /* samples whose stack fits the copy */
	size_t complete;
	size_t paths_differ;
	size_t checked_by_oracle;
	size_t oracle_differs;
};

static bool have_same_addresses(const struct address_space *space, const u64_vector *locations,
				const u64_vector *addresses)
{
	for (size_t i = 0; i < addresses->count && locations->count == addresses->count; i++) {
		const struct mapping *mapping = address_space_find(space, addresses->items[i]);

		if (!mapping || (locations->items[i] & ~LOCATION_IS_RETURN) !=
					location_of(mapping->module->slot,
						    addresses->items[i] - mapping->bias, false))
			return false;
	}
	return locations->count == addresses->count;
}

static void compare(void *context, const struct unwind_request *observed)
{
	struct comparison *comparison = context;
	struct unwind_request request = *observed;
	AUTO_VECTOR u64_vector fast = { 0 };
	AUTO_VECTOR u64_vector general = { 0 };
	AUTO_VECTOR u64_vector addresses = { 0 };

	request.memory = &comparison->fast_memory;

	enum stack_end end = unwind_stack(&request, &fast);

	request.memory = &comparison->general_memory;
	request.only_general = true;
	comparison->paths_differ +=
		unwind_stack(&request, &general) != end || fast.count != general.count ||
		(fast.count &&
		 memcmp(fast.items, general.items, fast.count * sizeof(uint64_t)) != 0);
	comparison->fitting += end != STACK_END_TRUNCATED && request.stack.size;
	comparison->complete += end == STACK_END_ROOT;
	if (unwind_oracle_run(comparison->oracle, &request, &addresses)) {
		comparison->checked_by_oracle++;
		comparison->oracle_differs +=
			end != STACK_END_ROOT ||
			!have_same_addresses(request.space, &fast, &addresses);
	}
}

static void drain_command(struct source *source, struct command *command,
			  struct collector *collector)
{
	struct output output;
	struct scribe_totals totals;
	struct error error;

	assert_true(output_init(&output, "/dev/null", &error));

	struct scribe *scribe =
		scribe_start(collector->outbox.queue, &output,
			     (struct scribe_options){ .start_ns = source->ops->start(source) });

	assert_true(command_release(command, &error));
	while (!command_has_exited(command)) {
		source->ops->drain(source);
		usleep(2000);
	}
	outbox_send(&collector->outbox, source->ops->stop(source));
	assert_true(scribe_finish(scribe, &totals, &error));
	assert_int_equal(command->status, 0);
	output_deinit(&output);
}

static void sample_command(char **argv, struct comparison *comparison)
{
	struct settings settings;
	struct targets targets = { 0 };
	struct command command = { 0 };
	struct queue queue;
	struct error error;

	settings_init(&settings);
	settings.rate_hz = RATE_HZ;
	queue_init(&queue);

	struct collector *collector = collector_create(&queue, NULL);

	collector->observe = compare;
	collector->observer = comparison;
	assert_true(settings_complete(&settings, false, &error) &&
		    targets_choose(&targets, *argv, &error) &&
		    command_fork(&command, argv, false, &error) &&
		    targets_resolve(&targets, (uint32_t)command.pid, &error));

	struct source *source = perf_source_open(&settings, &targets, collector, &error);

	assert_non_null(source);
	drain_command(source, &command, collector);
	source->ops->destroy(source);
	collector_destroy(collector);
	queue_deinit(&queue);
	targets_deinit(&targets);
	settings_deinit(&settings);
}

static void assert_all_three_agree(char **argv)
{
	struct perf_abilities abilities;
	struct error error;

	if (!perf_probe(&abilities, &error)) {
		print_message("%s\n", error.text);
		skip();
	}

	struct comparison comparison = { .oracle = unwind_oracle_create() };

	sample_command(argv, &comparison);
	print_message("%zu stacks fit, %zu reach the root, libunwind checked %zu\n",
		      comparison.fitting, comparison.complete, comparison.checked_by_oracle);
	unwind_oracle_destroy(comparison.oracle);
	unwind_memory_deinit(&comparison.fast_memory);
	unwind_memory_deinit(&comparison.general_memory);
	assert_true(comparison.fitting >= FEWEST_SAMPLES);
	assert_true(comparison.complete * 1000 >= comparison.fitting * 995);
	assert_int_equal(comparison.paths_differ, 0);
	assert_true(comparison.checked_by_oracle * 100 >= comparison.fitting * 90);
	assert_int_equal(comparison.oracle_differs, 0);
}

static void they_agree_on_cpython(void **state)
{
	assert_all_three_agree((char *[]){
		"/usr/bin/python3", "fixtures/workloads/parse_and_serialise.py", "25", NULL });
}

static void they_agree_on_a_cpp_compile(void **state)
{
	assert_all_three_agree((char *[]){ "g++", "-O1", "-DKINDS=1", "-S",
					   "fixtures/workloads/templates.cpp", "-o", "/dev/null",
					   NULL });
}

static void they_agree_on_sqlite(void **state)
{
	assert_all_three_agree((char *[]){ "sqlite3", ":memory:", ".output /dev/null",
					   ".parameter set @rows 400000",
					   ".read fixtures/workloads/queries.sql", NULL });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(they_agree_on_cpython),
		cmocka_unit_test(they_agree_on_a_cpp_compile),
		cmocka_unit_test(they_agree_on_sqlite),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
