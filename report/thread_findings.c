#include "report/thread_findings.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "report/views/threads.h"

/* A governor is right to keep the clock low for a thread that is less busy than this. */
#define BUSY_PART_OF_LIFE 0.25
#define BUSY_PART_OF_SAMPLES 0.05
#define BUSY_LEAST_SAMPLES 20

#define LOW_PART_OF_TOP_CLOCK 0.75
#define CAPPED_PART_OF_TOP_CLOCK 0.9
#define HOT_CELSIUS 80

#define STARVED_LEAST_US (50 * US_PER_MS)
#define STARVED_LEAST_PART_OF_RECORDING 0.05

static char *describe_others(size_t count)
{
	return count ? string_format(" So did %zu more.", count) : string_copy("");
}

static bool is_busy(const struct evidence *evidence, uint32_t id, uint64_t period_ns)
{
	const struct task_evidence *task = &evidence->tasks.items[id];
	double samples = (double)task->samples;

	return task->samples >= BUSY_LEAST_SAMPLES &&
	       samples >= BUSY_PART_OF_SAMPLES * (double)evidence->samples &&
	       (!period_ns || samples * (double)period_ns / NS_PER_US >=
				      BUSY_PART_OF_LIFE * (double)(task->last_us - task->first_us));
}

/* Means over a thread's samples, since its CPUs may differ in their top clocks. */
struct thread_clock {
	uint32_t task;
	double mhz;
	double top_mhz;
	bool is_top_rated;
	uint32_t cap_mhz; /* the lowest that was well below its CPU's top; 0 if there was none */
};

static struct thread_clock clock_of(const struct evidence *evidence,
				    const struct tally_group *group)
{
	double count = (double)group->weight;
	struct thread_clock clock = {
		.task = group->id,
		.mhz = (double)evidence->tasks.items[group->id].mhz_sum / count,
		.is_top_rated = true,
	};

	for (size_t i = 0; i < group->count; i++) {
		const struct cpu_clocks *cpu = &evidence->cpus.items[group->entries[i].key];
		uint32_t top_mhz = cpu->rated_mhz ? cpu->rated_mhz : cpu->highest_seen_mhz;
		uint32_t cap_mhz = cpu->lowest_cap_mhz;

		clock.top_mhz += top_mhz * (double)group->entries[i].weight / count;
		clock.is_top_rated &= cpu->rated_mhz > 0;
		if (cap_mhz && cap_mhz < CAPPED_PART_OF_TOP_CLOCK * top_mhz)
			clock.cap_mhz = clock.cap_mhz ? MIN(clock.cap_mhz, cap_mhz) : cap_mhz;
	}
	return clock;
}

static char *describe_cause(const struct evidence *evidence, const struct thread_clock *clock)
{
	bool is_hot = evidence->hottest_scope && evidence->hottest_celsius >= HOT_CELSIUS;
	AUTO_FREE char *cap =
		clock->cap_mhz
			? string_format(" A cap went as low as %" PRIu32 " MHz.", clock->cap_mhz)
			: string_copy("");

	if (!is_hot)
		return string_copy(cap);
	return string_format("%s Heat may be why: %s reached %.0f °C.", cap,
			     evidence->hottest_scope, evidence->hottest_celsius);
}

void find_slow_clock(struct evidence *evidence, const struct model *model, uint64_t period_ns,
		     string_vector *findings)
{
	struct thread_clock busiest = { 0 };
	size_t count = 0;

	tally_sort(&evidence->clocked);
	vector_for_each (group, &evidence->clocked.groups) {
		struct thread_clock clock = clock_of(evidence, group);

		if (is_busy(evidence, group->id, period_ns) &&
		    clock.mhz < LOW_PART_OF_TOP_CLOCK * clock.top_mhz && !count++)
			busiest = clock;
	}
	if (!count)
		return;

	const struct task *task = &model->tasks.items[busiest.task];
	AUTO_FREE char *others = describe_others(count - 1);
	AUTO_FREE char *cause = describe_cause(evidence, &busiest);

	vector_push(findings,
		    string_format("Busy thread %s-%" PRIu32
				  " ran at %.0f MHz on average, well below the %s, %.0f MHz.%s%s",
				  task->comm, task->tid, busiest.mhz,
				  busiest.is_top_rated ? "top clock" : "highest clock seen",
				  busiest.top_mhz, others, cause));
}

void find_starved_thread(const struct report *report, string_vector *findings)
{
	double least_us = MAX(STARVED_LEAST_US,
			      STARVED_LEAST_PART_OF_RECORDING * (double)report->totals.duration_us);
	const struct task *worst = NULL;
	size_t count = 0;

	vector_for_each (task, &report->model.tasks) {
		if (!task->tid || !thread_cpu_time_is_known(report, task) ||
		    task->runnable_us <= task->cpu_us || (double)task->runnable_us < least_us)
			continue;
		count++;
		if (!worst || task->runnable_us > worst->runnable_us)
			worst = task;
	}
	if (!worst)
		return;

	AUTO_FREE char *others = describe_others(count - 1);

	vector_push(findings,
		    string_format("Thread %s-%" PRIu32 " mostly waited for a CPU: %.0f ms, against "
				  "%.0f ms of running.%s Other work or a CPU quota held it back.",
				  worst->comm, worst->tid, (double)worst->runnable_us / US_PER_MS,
				  (double)worst->cpu_us / US_PER_MS, others));
}
