/* Event syntax, against sysfs trees of hardware that the test machine need not have. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/count_sum.h"
#include "record/counters/pcie_ports.h"
#include "record/events/pmu.h"

#define AUTO_EVENTS CLEANUP(event_list_deinit) event_list
#define HYBRID "fixtures/sysfs/hybrid"
#define BIG_LITTLE "fixtures/sysfs/big-little"
#define SKYLAKE "fixtures/sysfs/skylake"
#define NO_SYSFS "/nonexistent"

static event_list parse(const char *text, const char *sysfs)
{
	event_list events = { 0 };
	struct error error;

	if (!event_list_parse(&events, text, sysfs, &error))
		fail_msg("%s", error.text);
	return events;
}

static void assert_refused(const char *text, const char *words)
{
	AUTO_EVENTS events = { 0 };
	struct error error;

	assert_false(event_list_parse(&events, text, HYBRID, &error));
	if (!strstr(error.text, words))
		fail_msg("%s: %s", text, error.text);
}

static void names_have_the_kernels_numbers(void **state)
{
	AUTO_EVENTS events = parse(" cs , dTLB-store-misses:u,r1a8:k,cycles:upp,cs", NO_SYSFS);

	assert_int_equal(events.count, 4);
	assert_true(events.items[0].needs_kernel);
	assert_int_equal(events.items[1].type, PERF_TYPE_HW_CACHE);
	assert_int_equal(events.items[1].config, 0x10103);
	assert_true(events.items[1].user_only);
	assert_int_equal(events.items[2].type, PERF_TYPE_RAW);
	assert_int_equal(events.items[2].config, 0x1a8);
	assert_true(events.items[2].kernel_only);
	assert_int_equal(events.items[3].precision, 2);
}

static void cycles_and_instructions_share_a_group_unless_braces_say_otherwise(void **state)
{
	AUTO_EVENTS events = parse("cycles,faults,instructions,{branches,cycles:u}", NO_SYSFS);

	assert_int_not_equal(events.items[0].group, 0);
	assert_int_equal(events.items[1].group, 0);
	assert_int_equal(events.items[2].group, events.items[0].group);
	assert_int_not_equal(events.items[3].group, events.items[0].group);
	assert_int_equal(events.items[4].group, events.items[3].group);
}

static void hybrid_cores_get_a_spec_for_each_pmu(void **state)
{
	AUTO_EVENTS intel = parse("instructions,task-clock", HYBRID);
	AUTO_EVENTS arm = parse("cycles", BIG_LITTLE);

	assert_int_equal(intel.count, 3);
	assert_string_equal(intel.items[0].name, intel.items[1].name);
	assert_int_equal(intel.items[0].config, UINT64_C(10) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(intel.items[0].cpus.items[0], 4);
	assert_int_equal(intel.items[1].config, UINT64_C(4) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(intel.items[1].cpus.count, 4);
	assert_int_equal(arm.count, 2);
	assert_int_equal(arm.items[0].type, 8);
	assert_int_equal(arm.items[1].type, 9);
	assert_int_equal(arm.items[1].config, 0x11);
}

static void terms_fill_their_bits_and_beat_the_alias(void **state)
{
	AUTO_EVENTS events = parse(
		"cpu_core/event=0x1c0,edge,config2=7/u,cpu_core/ldlat=30,event=2,loads/", HYBRID);

	assert_int_equal(events.count, 2);
	assert_int_equal(events.items[0].config, 0x1000400c0);
	assert_int_equal(events.items[0].config2, 7);
	assert_true(events.items[0].user_only);
	assert_int_equal(events.items[1].config, 2);
	assert_int_equal(events.items[1].config1, 30);
}

static void an_uncore_event_has_its_cpumask_scale_and_unit(void **state)
{
	AUTO_EVENTS events = parse("energy-pkg", HYBRID);

	assert_true(events.items->is_uncore);
	assert_int_equal(events.items->cpus.count, 1);
	assert_true(events.items->scale == 0x1p-32);
	assert_string_equal(events.items->unit, "Joules");
}

static void mistakes_are_named(void **state)
{
	assert_refused("cpu_core/event=0x1000/", "does not fit into the 12 bits");
	assert_refused("cpu_core/loads/", "ldlat=N");
	assert_refused("cpu_core/evnt=1/", "did you mean event?");
	assert_refused("cpu_cor/event=1/", "did you mean cpu_core?");
	assert_refused("power/energy-pkg.unit/", "unknown term");
	assert_refused("cpu_core/event=1", "pmu/term=1");
	assert_refused("cycles:z", "modifier");
	assert_refused("{cycles,branches", "brace");
}

static void a_stack_has_the_codes_that_perf_iostat_uses(void **state)
{
	CLEANUP(pcie_port_list_deinit) pcie_port_list ports = { 0 };
	AUTO_EVENTS events = { 0 };
	struct error error;

	assert_true(pcie_ports_find(SKYLAKE, &ports, &error));
	assert_true(pcie_port_add_events(ports.items, SKYLAKE, &events, &error));
	assert_int_equal(events.items->config, 0x70F000000483);
}

static void each_part_is_scaled_by_its_own_share(void **state)
{
	struct count_sum sum = { 0 };

	assert_true(count_sum_is_known(&sum));
	count_sum_add(&sum, 0, 100, 0);
	assert_false(count_sum_is_known(&sum));
	count_sum_add(&sum, 10, 100, 10);
	count_sum_add(&sum, 500, 100, 100);
	assert_true(count_sum_value(&sum) == (100 + 500) * 1.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_have_the_kernels_numbers),
		cmocka_unit_test(cycles_and_instructions_share_a_group_unless_braces_say_otherwise),
		cmocka_unit_test(hybrid_cores_get_a_spec_for_each_pmu),
		cmocka_unit_test(terms_fill_their_bits_and_beat_the_alias),
		cmocka_unit_test(an_uncore_event_has_its_cpumask_scale_and_unit),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(a_stack_has_the_codes_that_perf_iostat_uses),
		cmocka_unit_test(each_part_is_scaled_by_its_own_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
