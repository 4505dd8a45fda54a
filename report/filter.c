#include "report/filter.h"

#include <sys/param.h>
#include <time.h>

#include "common/clock.h"
#include "common/parse.h"
#include "common/text.h"

#define FIELD(name) offsetof(struct filter, name)
#define US_PER_DAY (86400 * US_PER_S)
#define KERNEL_COMM_LENGTH 15

enum {
	FOCUS_UNKNOWN,
	FOCUS_MISSES,
	FOCUS_MATCHES
};

static bool parse_time_of_day(const char *text, uint64_t *us, struct error *error)
{
	struct tm time = { 0 };
	const char *rest = strptime(text, " %H:%M", &time);
	double seconds = 0;

	if (!rest || (*rest == ':' ? !parse_quantity(rest + 1, (struct unit[]){ { "", 1 }, { 0 } },
						     &seconds) ||
					     seconds >= 60
				   : rest[strspn(rest, " ")] != '\0'))
		return error_usage(error, "'%s' is not a time of day such as 14:05 or 14:05:30.5",
				   text);
	*us = (uint64_t)((time.tm_hour * 3600 + time.tm_min * 60 + seconds) * US_PER_S + 0.5);
	return true;
}

static bool parse_bound(const char *text, struct time_bound *bound, struct error *error)
{
	uint64_t ns;

	*bound = (struct time_bound){ .is_given = text[strspn(text, " ")] != '\0',
				      .is_time_of_day = strchr(text, ':') != NULL };
	if (!bound->is_given)
		return true;
	if (bound->is_time_of_day)
		return parse_time_of_day(text, &bound->us, error);
	if (!parse_duration(text, &ns, error))
		return false;
	bound->us = ns / NS_PER_US;
	return true;
}

static bool set_time(void *field, const char *argument, struct error *error)
{
	struct time_range *range = field;
	const char *dots = strstr(argument, "..");

	if (!dots)
		return error_usage(error,
				   "'%s' is not a range such as 2..5, 1.5s.. or 14:05..14:06",
				   argument);

	AUTO_FREE char *from = string_copy_prefix(argument, (size_t)(dots - argument));

	if (!parse_bound(from, &range->from, error) || !parse_bound(dots + 2, &range->to, error))
		return false;
	if (range->to.is_given && !range->to.is_time_of_day && !range->from.is_time_of_day &&
	    range->to.us <= range->from.us)
		return error_usage(error, "the range '%s' ends before it starts", argument);
	return true;
}

static bool set_focus(void *field, const char *argument, struct error *error)
{
	struct filter *filter = field;
	char reason[128];

	if (filter->focus_text)
		return error_usage(error, "give it once; 'a|b' matches either");

	int failure = regcomp(&filter->focus, argument, REG_EXTENDED | REG_NOSUB);

	if (!failure) {
		filter->focus_text = argument;
		return true;
	}
	regerror(failure, &filter->focus, reason, sizeof(reason));
	return error_usage(error, "'%s' is not a regular expression: %s", argument, reason);
}

/* A name may hold commas and spaces, so the whole value counts as well as its items. */
static bool add_names(void *field, const char *argument, struct error *error)
{
	AUTO_FREE char *printable = text_printable(argument);

	parse_split(printable, ",", field);
	return cli_add_text(field, printable, error);
}

const struct cli_option filter_options[] = {
	{ "t", "tid", "TID,...", cli_add_ids, FIELD(tids), "only these threads" },
	{ "p", "pid", "PID,...", cli_add_ids, FIELD(pids), "only these processes" },
	{ "", "comm", "NAME,...", add_names, FIELD(comms), "only threads with these names" },
	{ "C", "cpu", "CPU,...", cli_add_ids, FIELD(cpus), "only these CPUs" },
	{ "c", "cgroup", "PATH,...", add_names, FIELD(cgroups),
	  "only these cgroups and their descendants" },
	{ "e", "event", "EVENT", cli_set_text, FIELD(event),
	  "this event, of a trace that has several" },
	{ "", "focus", "REGEX", set_focus, 0, "only stacks with a function that matches" },
	{ "", "time", "A..B", set_time, FIELD(time),
	  "seconds from the start, or times of day; either end may be left out" },
	{ 0 },
};

void filter_deinit(struct filter *filter)
{
	vector_deinit(&filter->tids);
	vector_deinit(&filter->pids);
	vector_deinit(&filter->cpus);
	string_vector_deinit(&filter->comms);
	string_vector_deinit(&filter->cgroups);
	vector_deinit(&filter->focus_of_function);
	vector_deinit(&filter->focus_of_stack);
	if (filter->focus_text)
		regfree(&filter->focus);
}

bool filter_has_threads(const struct filter *filter)
{
	return filter->tids.count || filter->pids.count || filter->comms.count;
}

bool filter_has_time(const struct filter *filter)
{
	return filter->time.from.is_given || filter->time.to.is_given;
}

bool filter_is_given(const struct filter *filter)
{
	return filter_has_threads(filter) || filter_has_time(filter) || filter->cpus.count ||
	       filter->cgroups.count || filter->focus_text;
}

static bool selects_comm(const struct filter *filter, const char *comm)
{
	/* The kernel keeps only the start of a name. */
	size_t compared = strlen(comm) == KERNEL_COMM_LENGTH ? KERNEL_COMM_LENGTH : SIZE_MAX;

	vector_for_each (name, &filter->comms) {
		if (!strncmp(*name, comm, compared))
			return true;
	}
	return !filter->comms.count;
}

bool filter_selects_cgroup(const struct filter *filter, const char *cgroup)
{
	vector_for_each (name, &filter->cgroups) {
		const char *wanted = *name + strspn(*name, "/");
		const char *path = cgroup + strspn(cgroup, "/");
		size_t length = strlen(wanted);

		while (length && wanted[length - 1] == '/')
			length--;
		if (*cgroup && !strncmp(path, wanted, length) &&
		    (!length || !path[length] || path[length] == '/'))
			return true;
	}
	return !filter->cgroups.count;
}

bool filter_names_event(const struct filter *filter, const char *event)
{
	size_t length = strlen(filter->event);

	return !strncmp(event, filter->event, length) &&
	       (!event[length] || (event[length] == ':' &&
				   !event[length + 1 + strspn(event + length + 1, "ukhpPGH")]));
}

bool filter_selects_thread(const struct filter *filter, const struct model *model, uint32_t thread)
{
	const struct thread *identity = &model->threads.items[thread];
	const struct task *task = model_task_of(model, thread);

	return (!filter->tids.count || id_list_has(&filter->tids, task->tid)) &&
	       (!filter->pids.count ||
		id_list_has(&filter->pids, model->processes.items[task->process].pid)) &&
	       selects_comm(filter, model->texts.strings.items[identity->comm]) &&
	       filter_selects_cgroup(filter, model->texts.strings.items[identity->cgroup]);
}

static bool is_in_focus(const struct filter *filter, const char *name)
{
	return name && !regexec(&filter->focus, name, 0, NULL, 0);
}

static bool selects_function(struct filter *filter, const struct model *model, uint32_t function)
{
	vector_extend(&filter->focus_of_function, function + 1);

	uint8_t *verdict = &filter->focus_of_function.items[function];

	if (*verdict == FOCUS_UNKNOWN)
		*verdict = is_in_focus(filter, model->functions.items[function].name) ||
					   is_in_focus(filter,
						       model->functions.items[function].bare_name)
				   ? FOCUS_MATCHES
				   : FOCUS_MISSES;
	return *verdict == FOCUS_MATCHES;
}

bool filter_selects_stack(struct filter *filter, const struct model *model, uint32_t stack)
{
	/* Parents come first, so each verdict builds on an earlier one. */
	for (size_t id = filter->focus_of_stack.count; id <= stack; id++) {
		const struct stack *node = &model->stacks.all.items[id];

		vector_push(&filter->focus_of_stack,
			    id != STACK_EMPTY && (filter->focus_of_stack.items[node->parent] ||
						  selects_function(filter, model, node->function)));
	}
	return filter->focus_of_stack.items[stack];
}

static uint64_t time_until(struct time_bound bound, uint64_t start_of_day_us)
{
	return (bound.us + US_PER_DAY - start_of_day_us) % US_PER_DAY;
}

/* A time of day on its own is the one nearest to the start. */
static uint64_t resolve(struct time_bound bound, uint64_t start_of_day_us, uint64_t offset_us,
			struct time_window *window)
{
	if (!bound.is_time_of_day)
		return bound.us - MIN(bound.us, offset_us);

	uint64_t ahead_us = time_until(bound, start_of_day_us);

	if (ahead_us <= US_PER_DAY / 2)
		return ahead_us;
	window->ambiguous_us = ahead_us;
	return 0;
}

bool filter_time_window(const struct filter *filter, const struct trace_wall_clock *clock,
			uint64_t start_us, uint64_t offset_us, struct time_window *window,
			struct error *error)
{
	const struct time_range *range = &filter->time;
	uint64_t start_of_day_us = (clock->unix_us + start_us - clock->time_us +
				    (uint64_t)clock->utc_offset_s * US_PER_S) %
				   US_PER_DAY;

	if (!clock->unix_us && (range->from.is_time_of_day || range->to.is_time_of_day))
		return error_set(error, "it does not say at what time of day it was recorded; give "
					"--time in seconds");
	*window = (struct time_window){ .to_us = FOREVER, .ambiguous_us = FOREVER };
	/* Two times of day are the first such stretch that ends after the start. */
	if (range->from.is_time_of_day && range->to.is_time_of_day) {
		window->to_us = time_until(range->to, start_of_day_us);
		window->from_us =
			window->to_us - MIN(window->to_us, time_until(range->to, range->from.us));
		return true;
	}
	window->from_us = resolve(range->from, start_of_day_us, offset_us, window);
	if (range->to.is_given)
		window->to_us = resolve(range->to, start_of_day_us, offset_us, window);
	return true;
}
