#include "report/evidence.h"

#include <sys/param.h>

#include "report/readings.h"

static struct cpu_clocks *clocks_of(struct evidence *evidence, int cpu)
{
	vector_extend(&evidence->cpus, (size_t)evidence_cpu_key(cpu) + 1);
	return &evidence->cpus.items[evidence_cpu_key(cpu)];
}

static void tally_run(struct evidence *evidence, struct cpu_clocks *clocks)
{
	if (clocks->untallied)
		tally_add(&evidence->clocked, clocks->task,
			  (uint32_t)(clocks - evidence->cpus.items), clocks->untallied);
	clocks->untallied = 0;
}

static void add_running(struct evidence *evidence, uint32_t id, const struct sample *sample)
{
	struct task_evidence *task = &evidence->tasks.items[id];

	task->first_us = task->samples++ ? MIN(task->first_us, sample->time_us) : sample->time_us;
	task->last_us = MAX(task->last_us, sample->time_us);
	evidence->samples++;
	if (!sample->mhz)
		return;

	struct cpu_clocks *clocks = clocks_of(evidence, sample->cpu);

	clocks->highest_seen_mhz = MAX(clocks->highest_seen_mhz, sample->mhz);
	task->mhz_sum += sample->mhz;
	if (clocks->task != id)
		tally_run(evidence, clocks);
	clocks->task = id;
	clocks->untallied++;
}

void evidence_add_samples(struct evidence *evidence, const struct report *report,
			  const struct sample *samples, size_t count)
{
	const struct model *model = &report->model;

	vector_extend(&evidence->tasks, model->tasks.count);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		bool is_wait = event_is_wait(&model->events.items[sample->event]);

		evidence->stack_count += !is_wait;
		evidence->ends[sample->end] += !is_wait;
		if (!is_wait || !report->query->with_waits)
			tally_add(&evidence->stacks, 0, sample->stack, sample->weight);
		if (!is_wait && model_task_of(model, sample->thread)->tid)
			add_running(evidence, model->threads.items[sample->thread].task, sample);
	}
	vector_for_each (clocks, &evidence->cpus)
		tally_run(evidence, clocks);
}

static void add_level(struct evidence *evidence, const struct trace_series *series, double value)
{
	uint32_t cpu;

	if (!strcmp(series->name, "temperature") && value > evidence->hottest_celsius) {
		evidence->hottest_celsius = value;
		evidence->hottest_scope = series->scope;
	}
	if (!(value >= 1 && value <= UINT32_MAX) || !scope_is_cpu(series->scope, &cpu) ||
	    cpu > TRACE_MAX_CPUS)
		return;

	struct cpu_clocks *clocks = clocks_of(evidence, (int)cpu);
	uint32_t mhz = (uint32_t)value;

	if (!strcmp(series->name, "max_frequency"))
		clocks->rated_mhz = MAX(clocks->rated_mhz, mhz);
	if (!strcmp(series->name, "frequency_cap"))
		clocks->lowest_cap_mhz =
			clocks->lowest_cap_mhz ? MIN(clocks->lowest_cap_mhz, mhz) : mhz;
}

bool evidence_add_reading(struct evidence *evidence, const struct report *report,
			  const struct trace_reading *reading)
{
	const struct model *model = &report->model;
	double value;

	reading_totals_add(&evidence->readings, model, reading);
	if (reading_value(model, reading, &value))
		add_level(evidence, &model->series.items[reading->series], value);
	return !model->events.count && reading_is_selected(report, reading);
}

void evidence_deinit(struct evidence *evidence)
{
	tally_deinit(&evidence->stacks);
	tally_deinit(&evidence->clocked);
	vector_deinit(&evidence->tasks);
	vector_deinit(&evidence->cpus);
	reading_totals_deinit(&evidence->readings);
}
