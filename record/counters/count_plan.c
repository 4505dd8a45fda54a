#include "record/counters/count_plan.h"

#include <errno.h>
#include <sched.h>

#include "record/perf_open.h"

struct perf_event_attr count_plan_attr(const struct count_plan *plan, const struct event_spec *spec)
{
	bool is_user_only = !plan->sees_kernel && !spec->is_uncore;
	struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = is_user_only,
		.exclude_hv = is_user_only,
	};

	event_spec_apply(spec, &attr);
	attr.precise_ip = 0;
	return attr;
}

/* Without privilege, an event that needs the kernel is refused; it would silently count 0. */
static bool try_event(const struct count_plan *plan, struct counted_event *event, bool is_cpu_wide,
		      struct error *error)
{
	const struct event_spec *spec = event->specs;
	struct perf_event_attr attr = count_plan_attr(plan, spec);
	int pid = is_cpu_wide || spec->is_uncore ? -1 : 0;
	int cpu = !pid ? -1 : spec->cpus.count ? (int)*spec->cpus.items : sched_getcpu();

	/* Closing a tracepoint's last event takes many milliseconds, and a pattern names hundreds.
	 */
	if (spec->type == PERF_TYPE_TRACEPOINT && plan->sees_kernel)
		return true;
	attr.disabled = true;

	AUTO_CLOSE int fd = perf_open(&attr, pid, cpu, -1, 0);
	int cause = errno;

	if (fd >= 0)
		return true;
	if (cause == ENOENT || cause == ENODEV || cause == EOPNOTSUPP)
		error_format(error, false,
			     "this machine has no such counter, as is common in virtual machines");
	else
		perf_explain(&attr, pid, error);
	event->refusal = string_copy(error->text);
	return !pid || (cause != EACCES && cause != EPERM);
}

static char *name_as_counted(const struct count_plan *plan, const struct event_spec *spec)
{
	bool lacks_kernel = count_plan_attr(plan, spec).exclude_kernel;
	bool is_narrowed = lacks_kernel && !spec->user_only && !event_spec_is_clock(spec);

	return string_format("%s%s", spec->name, is_narrowed ? ":u" : "");
}

/* Without the kernel, `faults` and `faults:u` are one event. */
static void add_event(struct count_plan *plan, const struct event_spec *spec, size_t spec_count)
{
	AUTO_FREE char *name = name_as_counted(plan, spec);

	vector_for_each (event, &plan->events) {
		if (!strcmp(event->name, name))
			return;
	}
	vector_push(&plan->events, { string_copy(name), spec, spec_count });
}

bool count_plan_settle(struct count_plan *plan, bool is_cpu_wide, struct error *error)
{
	struct perf_abilities abilities = { .sees_kernel = true };
	bool is_permitted = perf_probe(&abilities, error);
	const struct event_spec *specs = plan->specs.items;

	/* Whoever may watch a whole CPU may also watch the kernel. */
	plan->sees_kernel = abilities.sees_kernel || is_cpu_wide;
	for (size_t first = 0, end = 1; end <= plan->specs.count; end++) {
		if (end < plan->specs.count && !strcmp(specs[end].name, specs[first].name))
			continue;
		add_event(plan, &specs[first], end - first);
		first = end;
	}
	vector_for_each (event, &plan->events) {
		if (is_permitted)
			is_permitted = try_event(plan, event, is_cpu_wide, error);
		else
			event->refusal = string_copy(error->text);
	}
	return is_permitted;
}

void count_plan_deinit(struct count_plan *plan)
{
	vector_for_each (event, &plan->events) {
		free(event->name);
		free(event->refusal);
	}
	vector_deinit(&plan->events);
	event_list_deinit(&plan->specs);
}

static void put_text(byte_buffer *text, const char *separator, const char *more)
{
	buffer_put(text, separator, text->count ? strlen(separator) : 0);
	buffer_put(text, more, strlen(more));
}

char *count_plan_refusals(const struct count_plan *plan)
{
	byte_buffer text = { 0 };
	const char *reason = NULL;

	vector_for_each (event, &plan->events) {
		if (!event->refusal)
			continue;

		bool is_new_reason = reason && strcmp(reason, event->refusal) != 0;

		if (is_new_reason)
			put_text(&text, ": ", reason);
		put_text(&text, is_new_reason ? "; " : ", ", event->name);
		reason = event->refusal;
	}
	if (!reason)
		return NULL;
	put_text(&text, ": ", reason);
	vector_push(&text, 0);
	return (char *)text.items;
}

void count_scope_send(struct count_scope *scope, const struct count_plan *plan,
		      const struct count_sum *sums, const struct cadence *cadence)
{
	vector_extend(&scope->slots, plan->events.count);
	for (size_t i = 0; i < plan->events.count; i++) {
		const struct counted_event *event = &plan->events.items[i];
		const struct event_spec *spec = event->specs;
		struct trace_series series = {
			.scope = scope->name,
			.name = event->name,
			.unit = spec->unit,
			.kind = spec->is_level ? TRACE_SERIES_LEVEL : TRACE_SERIES_AMOUNT,
			.scale = spec->scale,
		};
		struct trace_reading missing = { .state = event->refusal ? TRACE_READING_UNSUPPORTED
									 : TRACE_READING_UNKNOWN };

		if (spec->is_uncore == scope->is_uncore)
			cadence_send(cadence, &scope->slots.items[i], series,
				     sums && !event->refusal ? reading_of_sum(&sums[i]) : missing);
	}
}

void count_scope_deinit(struct count_scope *scope)
{
	free(scope->name);
	vector_deinit(&scope->slots);
}
