/*
 * Intel Xeon IIO PMUs, on two dies: the lower half of the CPUs, and the upper half.
 *
 * A stack carries its weight times the event's place in `requests`, from 1, in MB/s, spread evenly
 * over its channels. The gaps in PMU numbers and dies are there to trip a careless search.
 */
#include <linux/bitfield.h>
#include <linux/module.h>

#include "rate_pmu.h"
#include "vendors.h"

#define DIE_COUNT 2
#define ALL_COUNTERS GENMASK(3, 0)
#define EVENT_BITS GENMASK_ULL(7, 0)
#define UMASK_BITS GENMASK_ULL(15, 8)
#define CH_MASK_SHIFT 36
#define FC_MASK_WIDTH 3

static bool icelake;
module_param(icelake, bool, 0444);
MODULE_PARM_DESC(icelake, "Ice Lake's format and 8 channels, in place of Skylake's and 4");

struct stack {
	const char *name;
	struct {
		u8 bus;
		/* 0 where the die lacks this stack. */
		unsigned int weight;
	} dies[DIE_COUNT];
};

static const struct stack stacks[] = {
	{ "uncore_iio_0", { { 0x00, 10 }, { 0x80, 70 } } },
	{ "uncore_iio_2", { { 0x3a, 110 }, { 0xae, 130 } } },
	{ "uncore_iio_11", { {}, { 0xd7, 170 } } },
	{ "uncore_iio_free_running_0" },
};

static const struct {
	u8 code;
	u8 umask;
	unsigned long counters;
} requests[] = {
	{ 0x83, 0x04, GENMASK(1, 0) }, /* inbound read */
	{ 0x83, 0x01, GENMASK(1, 0) }, /* inbound write */
	{ 0xc0, 0x04, GENMASK(3, 2) }, /* outbound read */
	{ 0xc0, 0x01, GENMASK(3, 2) }, /* outbound write */
};

static unsigned int channel_count(void)
{
	return icelake ? 8 : 4;
}

static unsigned int fc_mask_shift(void)
{
	return icelake ? 48 : 44;
}

static int first_cpu_of_die(int die)
{
	return die * (int)num_present_cpus() / DIE_COUNT;
}

static int plan_event(const struct perf_event *event, const void *unit, struct rate_plan *plan)
{
	const struct stack *stack = unit;
	u64 config = event->attr.config;
	u64 channels = (config >> CH_MASK_SHIFT) & (BIT(channel_count()) - 1);
	u64 flow_classes = (config >> fc_mask_shift()) & (BIT(FC_MASK_WIDTH) - 1);
	int die = event->cpu >= first_cpu_of_die(1);
	u64 megabytes = 0;

	if (event->attr.sample_period || event->cpu < 0)
		return -EINVAL;
	plan->counters = ALL_COUNTERS;
	for (int i = 0; i < ARRAY_SIZE(requests); i++) {
		if (requests[i].code != FIELD_GET(EVENT_BITS, config))
			continue;
		plan->counters = requests[i].counters;
		if (flow_classes && requests[i].umask & FIELD_GET(UMASK_BITS, config))
			megabytes += stack->dies[die].weight * (i + 1);
	}
	plan->per_second = megabytes * WORDS_PER_MEGABYTE * hweight64(channels) / channel_count();
	plan->cpu = first_cpu_of_die(die);
	return 0;
}

static int register_stack(const struct stack *stack)
{
	static const char *const die_files[DIE_COUNT] = { "die0", "die1" };
	struct rate_pmu *pmu = rate_pmu_create(stack->name, plan_event, stack);

	rate_pmu_add_file(pmu, RATE_FOLDER_TOP, "cpumask", "%*pbl", nr_cpu_ids,
			  &(unsigned long){ BIT(first_cpu_of_die(0)) | BIT(first_cpu_of_die(1)) });
	for (int die = 0; die < DIE_COUNT; die++) {
		if (stack->dies[die].weight)
			rate_pmu_add_file(pmu, RATE_FOLDER_TOP, die_files[die], "0000:%02x",
					  stack->dies[die].bus);
	}
	rate_pmu_add_file(pmu, RATE_FOLDER_FORMAT, "event", "config:0-7");
	rate_pmu_add_file(pmu, RATE_FOLDER_FORMAT, "umask", "config:8-15");
	rate_pmu_add_file(pmu, RATE_FOLDER_FORMAT, "ch_mask", "config:%d-%u", CH_MASK_SHIFT,
			  fc_mask_shift() - 1);
	rate_pmu_add_file(pmu, RATE_FOLDER_FORMAT, "fc_mask", "config:%u-%u", fc_mask_shift(),
			  fc_mask_shift() + FC_MASK_WIDTH - 1);
	return rate_pmu_register(pmu);
}

int intel_register(void)
{
	int error = 0;

	if (num_present_cpus() < DIE_COUNT || nr_cpu_ids > BITS_PER_LONG)
		return -ENODEV;
	for (int i = 0; i < ARRAY_SIZE(stacks) && !error; i++)
		error = register_stack(&stacks[i]);
	return error;
}
