#include "report/selector.h"

#include <sys/param.h>

#include "common/parse.h"
#include "report/views/view.h"

void selector_init(struct selector *selector, struct report *report)
{
	selector->report = report;
	selector->translator =
		(struct translator){ .model = &report->model, .query = report->query };
}

void selector_deinit(struct selector *selector)
{
	translator_reset(&selector->translator);
	vector_deinit(&selector->samples);
}

/* `cycles` also means `cycles:u`. */
static bool is_named(const struct event *event, const char *name)
{
	size_t length = strlen(name);
	const char *rest = event->name + length;

	return !strncmp(event->name, name, length) &&
	       (!*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "ukhpPGH")]));
}

static void choose_event(struct report *report)
{
	const char *wanted = report->query->filter.event;

	vector_for_each (event, &report->model.events) {
		uint32_t id = (uint32_t)(event - report->model.events.items);

		if (wanted && !strcmp(event->name, wanted) && report->event == NO_EVENT)
			report->event = id;
	}
	vector_for_each (event, &report->model.events) {
		if (report->event == NO_EVENT &&
		    (wanted ? is_named(event, wanted) : event->kind <= TRACE_EVENT_COUNT))
			report->event = (uint32_t)(event - report->model.events.items);
	}
}

static uint64_t since_start(const struct selector *selector, uint64_t time_us)
{
	return time_us - MIN(time_us, selector->start_us);
}

static bool is_in_range(const struct selector *selector, uint64_t since_start_us)
{
	return since_start_us >= selector->from_us && since_start_us < selector->to_us;
}

/* A sample of a recording at another rate counts as so many at the first one's, with no loss to
 * rounding. */
static uint64_t rescale(struct selector *selector, uint64_t period_ns, uint64_t common_period_ns)
{
	uint64_t total_ns = selector->unscaled_ns + period_ns;

	selector->report->has_rescaled = true;
	selector->unscaled_ns = total_ns % common_period_ns;
	return total_ns / common_period_ns;
}

static inline bool select_sample(struct selector *selector, const struct trace_sample *raw,
				 struct sample *sample)
{
	struct report *report = selector->report;
	struct query *query = report->query;
	struct filter *filter = &query->filter;
	bool takes_all = query->view->takes_every_event;

	if ((sample->event != report->event && (!takes_all || filter->event)) ||
	    !report->model.threads.items[sample->thread].is_selected ||
	    !is_in_range(selector, sample->time_us) ||
	    (filter->cpus.count && !id_list_has(&filter->cpus, (uint32_t)sample->cpu)))
		return false;
	if (query->view->needs_stacks || filter->focus_text || query->by == BY_FUNCTION)
		sample->stack = translator_stack(&selector->translator, raw);
	if (filter->focus_text && !filter_selects_stack(filter, &report->model, sample->stack))
		return false;

	const struct event *event = &report->model.events.items[sample->event];
	uint64_t period_ns = selector->translator.segment->events.items[raw->event].period_ns;

	sample->time_us += selector->offset_us;
	if (query->is_unweighted)
		sample->weight = 1;
	else if (period_ns != event->period_ns && period_ns && event->period_ns && !takes_all)
		sample->weight = rescale(selector, period_ns, event->period_ns);
	return true;
}

static void take_samples(struct selector *selector, const struct trace_segment *segment)
{
	struct report *report = selector->report;
	const struct view *view = report->query->view;
	const struct translator *translator = &selector->translator;
	struct sample *selected = vector_reserve(&selector->samples, segment->samples.count);
	size_t count = 0;

	report->totals.samples += segment->samples.count;
	vector_for_each (raw, &segment->samples) {
		struct sample *sample = &selected[count];

		*sample = (struct sample){
			.time_us = since_start(selector, raw->time_us),
			.weight = raw->weight,
			.thread = translator->threads.items[raw->thread],
			.mhz = raw->mhz,
			.event = translator->events.items[raw->event],
			.cpu = raw->cpu,
			.end = (uint8_t)segment->stacks.nodes.items[raw->node].end,
		};
		report->totals.ends[sample->end]++;
		report->model.events.items[sample->event].sample_count++;
		count += view->add_samples && select_sample(selector, raw, sample);
	}
	report->selected_rows += count;
	if (count)
		view->add_samples(report->query->view_state, report, selected, count);
}

static void take_readings(struct selector *selector, const struct trace_segment *segment)
{
	struct report *report = selector->report;
	const struct view *view = report->query->view;

	for (size_t i = 0; view->add_reading && i < segment->readings.count; i++) {
		struct trace_reading reading = segment->readings.items[i];
		uint64_t time_us = since_start(selector, reading.time_us);

		reading.series = selector->translator.series.items[reading.series];
		reading.time_us = time_us + selector->offset_us;
		if (is_in_range(selector, time_us))
			report->selected_rows +=
				view->add_reading(report->query->view_state, report, &reading);
	}
}

static void take_usages(struct selector *selector, const struct trace_segment *segment)
{
	struct model *model = &selector->report->model;

	vector_for_each (usage, &segment->usages) {
		const struct thread *thread =
			&model->threads.items[selector->translator.threads.items[usage->thread]];
		struct task *task = &model->tasks.items[thread->task];

		task->has_cpu_time = true;
		task->cpu_us += thread->is_selected ? usage->cpu_us : 0;
	}
}

void selector_take_block(struct selector *selector, const struct trace_segment *segment,
			 bool starts_segment)
{
	struct report *report = selector->report;

	if (starts_segment)
		translator_reset(&selector->translator);
	translator_update(&selector->translator, segment);
	if (report->event == NO_EVENT)
		choose_event(report);
	vector_for_each (gap, &segment->gaps) {
		if (gap->kind < TRACE_GAP_KINDS)
			report->totals.gaps[gap->kind] += gap->count;
	}
	take_usages(selector, segment);
	take_readings(selector, segment);
	take_samples(selector, segment);
}
