#include "report/selector.h"

#include <math.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/parse.h"
#include "report/views/view.h"

#define GOLDEN_RATIO 1.6180339887498949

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
	vector_deinit(&selector->shown_events);
	vector_deinit(&selector->earlier_levels);
	map_deinit(&selector->remainders);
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
		    (wanted ? filter_names_event(&report->query->filter, event->name)
			    : event_is_sampled(event)))
			report->event = (uint32_t)(event - report->model.events.items);
	}
}

static uint64_t since_start(const struct selector *selector, uint64_t time_us)
{
	return time_us - MIN(time_us, selector->start_us);
}

static bool is_in_range(const struct selector *selector, uint64_t since_start_us)
{
	return since_start_us >= selector->window.from_us &&
	       since_start_us < selector->window.to_us;
}

static uint64_t divide_with_carry(uint64_t *remainder_ns, uint64_t period_ns, uint64_t unit_ns)
{
	uint64_t total_ns = *remainder_ns + period_ns;

	*remainder_ns = total_ns % unit_ns;
	return total_ns / unit_ns;
}

/*
 * A sample of a recording at another rate counts as so many at the first one's. What is left over
 * stays with its thread and stack, or two that take turns would give it all to one. Each starts
 * from another part of a period, so that rounding favours none and loses nothing on the whole.
 */
static uint64_t rescale(struct selector *selector, const struct sample *sample, uint64_t period_ns,
			uint64_t common_period_ns)
{
	double turn = fmod(GOLDEN_RATIO * (double)selector->remainders.count, 1);
	uint64_t *slot =
		map_slot(&selector->remainders, map_key_of_pair(sample->thread, sample->stack));
	uint64_t remainder_ns = *slot ? *slot - 1 : (uint64_t)(turn * (double)common_period_ns);
	uint64_t weight = divide_with_carry(&remainder_ns, period_ns, common_period_ns);

	*slot = remainder_ns + 1;
	return weight;
}

static bool is_shown(const struct report *report, uint32_t id)
{
	const struct query *query = report->query;
	enum trace_event_kind kind = report->model.events.items[id].kind;

	if (event_is_wait(&report->model.events.items[id]) && query->with_waits)
		return true;
	if (kind == TRACE_EVENT_BLOCKED)
		return query->show == SHOW_OFF || query->show == SHOW_WALL ||
		       query->show == SHOW_BLOCKED;
	if (kind == TRACE_EVENT_RUNNABLE)
		return query->show == SHOW_OFF || query->show == SHOW_WALL ||
		       query->show == SHOW_RUNNABLE;
	return (query->show == SHOW_CPU || query->show == SHOW_WALL) &&
	       (id == report->event || (query->view->takes_every_event && !query->filter.event));
}

/* A wait counts for as much of it as lies in the range. */
static bool clip_wait(const struct selector *selector, struct sample *wait)
{
	uint64_t from_us =
		MAX(wait->time_us - MIN(wait->time_us, wait->weight), selector->window.from_us);
	uint64_t to_us = MIN(wait->time_us, selector->window.to_us);

	if (to_us <= from_us)
		return is_in_range(selector, wait->time_us) && !wait->weight;
	wait->time_us = to_us;
	wait->weight = to_us - from_us;
	return true;
}

static uint64_t weigh(struct selector *selector, const struct trace_sample *raw,
		      const struct sample *sample, const struct event *event)
{
	const struct query *query = selector->report->query;
	uint64_t period_ns = selector->translator.segment->events.items[raw->event].period_ns;

	if (query->show == SHOW_WALL && period_ns)
		return divide_with_carry(&selector->wall_remainder_ns, period_ns, NS_PER_US);
	if (period_ns == event->period_ns || !period_ns || !event->period_ns ||
	    query->view->takes_every_event)
		return raw->weight;
	selector->report->has_rescaled = true;
	return rescale(selector, sample, period_ns, event->period_ns);
}

static inline bool select_sample(struct selector *selector, const struct trace_sample *raw,
				 struct sample *sample)
{
	struct report *report = selector->report;
	struct query *query = report->query;
	struct filter *filter = &query->filter;
	const struct event *event = &report->model.events.items[sample->event];
	bool is_wait = event_is_wait(event);

	if (!selector->shown_events.items[raw->event] ||
	    !report->model.threads.items[sample->thread].is_selected ||
	    !(is_wait ? clip_wait(selector, sample) : is_in_range(selector, sample->time_us)) ||
	    (filter->cpus.count && !id_list_has(&filter->cpus, (uint32_t)sample->cpu)))
		return false;
	if (query_needs_stacks(query)) {
		sample->stack = translator_stack(&selector->translator, raw);
		if (event->kind == TRACE_EVENT_RUNNABLE && query->show != SHOW_RUNNABLE)
			sample->stack =
				translator_mark(&selector->translator, sample->stack, "[runnable]");
	}
	if (filter->focus_text && !filter_selects_stack(filter, &report->model, sample->stack))
		return false;
	/* A wait counts once, for the last of its parts that is in the range. */
	if (query->is_unweighted)
		sample->weight = !is_wait || !event->is_secondary ||
				 sample->time_us == selector->window.to_us;
	else if (!is_wait)
		sample->weight = weigh(selector, raw, sample, event);
	sample->time_us += selector->offset_us;
	return true;
}

static void take_samples(struct selector *selector, const struct trace_segment *segment)
{
	struct report *report = selector->report;
	const struct view *view = report->query->view;
	const struct translator *translator = &selector->translator;
	struct sample *selected = vector_reserve(&selector->samples, segment->samples.count);
	size_t count = 0;

	vector_for_each (raw, &segment->samples) {
		struct sample *sample = &selected[count];

		*sample = (struct sample){
			.time_us = since_start(selector, raw->time_us),
			.weight = raw->weight,
			.thread = translator->threads.items[raw->thread],
			.mhz = raw->mhz,
			.event = translator->events.items[raw->event],
			.cpu = raw->cpu,
			.end = raw->end,
		};
		struct event *event = &report->model.events.items[sample->event];

		event->sample_count++;
		report->totals.samples += event_is_sampled(event);
		report->totals.ends[sample->end] += event_is_sampled(event);
		count += view->add_samples && select_sample(selector, raw, sample);
	}
	report->selected_rows += count;
	if (count)
		view->add_samples(report->query->view_state, report, selected, count);
}

/* It still holds when the range begins, unless a later one comes before that. */
static void keep_earlier_level(struct selector *selector, const struct trace_reading *reading)
{
	vector_extend(&selector->earlier_levels, (size_t)reading->series + 1);

	struct earlier_level *kept = &selector->earlier_levels.items[reading->series];

	if (reading->time_us >= kept->reading.time_us)
		*kept = (struct earlier_level){ *reading, true };
}

void selector_end_recording(struct selector *selector, uint64_t duration_us)
{
	struct report *report = selector->report;

	vector_for_each (level, &selector->earlier_levels) {
		if (!level->is_present ||
		    !is_in_range(selector, MIN(selector->window.from_us, duration_us)))
			continue;
		level->reading.time_us = selector->window.from_us + selector->offset_us;
		report->selected_rows += report->query->view->add_reading(report->query->view_state,
									  report, &level->reading);
	}
	selector->earlier_levels.count = 0;
}

static void take_readings(struct selector *selector, const struct trace_segment *segment)
{
	struct report *report = selector->report;
	const struct view *view = report->query->view;

	for (size_t i = 0; view->add_reading && i < segment->readings.count; i++) {
		struct trace_reading reading = segment->readings.items[i];
		uint64_t time_us = since_start(selector, reading.time_us);
		bool is_lasting =
			trace_reading_lasts(&segment->series.items[reading.series], &reading);

		reading.series = selector->translator.series.items[reading.series];
		reading.time_us = time_us + selector->offset_us;
		if (is_lasting && selector->window.from_us && time_us <= selector->window.from_us)
			keep_earlier_level(selector, &reading);
		/* An amount belongs where the middle of its span is. */
		else if (is_in_range(selector, time_us - MIN(time_us, reading.span_us / 2)))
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

		selector->report->totals.cpu_us += usage->cpu_us;
		task->has_cpu_time = true;
		task->cpu_us += thread->is_selected ? usage->cpu_us : 0;
		task->runnable_us += thread->is_selected ? usage->runnable_us : 0;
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
	selector->shown_events.count = 0;
	vector_for_each (event, &selector->translator.events)
		vector_push(&selector->shown_events, is_shown(report, *event));
	vector_for_each (gap, &segment->gaps) {
		if (gap->kind < TRACE_GAP_KINDS)
			report->totals.gaps[gap->kind] += gap->count;
	}
	take_usages(selector, segment);
	take_readings(selector, segment);
	take_samples(selector, segment);
}
