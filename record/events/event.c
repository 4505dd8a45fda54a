#include "record/events/event.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/parse.h"
#include "record/events/catalog.h"
#include "record/events/generic.h"
#include "record/events/pmu.h"
#include "record/events/tracepoints.h"

#define MODIFIERS "ukp"
#define MAX_RAW_DIGITS 16
#define MAX_PRECISION 3

/* Groups in braces are numbered after this one. */
#define GROUP_OF_IPC 1

/* One item of a list, taken apart. */
struct item {
	event_list *events;
	const char *sysfs;
	const char *text;
	const char *name; /* without the modifiers */
};

struct event_spec *event_list_add(event_list *events, const char *name)
{
	vector_push(events, { .name = string_copy(name), .scale = 1 });
	return &vector_last(events);
}

/* Arm PMUs took the kernel's numbers for one kind of core only from Linux 6.6; their own always. */
static bool add_for_core(const struct item *item, const char *pmu,
			 const struct generic_event *event, uint64_t config, struct error *error)
{
	struct event_spec *spec = event_list_add(item->events, item->text);
	bool has_alias = event->arm_alias && pmu_has_event(item->sysfs, pmu, event->arm_alias);

	if (!pmu_parse_event(item->sysfs, pmu, has_alias ? event->arm_alias : "", spec, error))
		return false;
	if (event->type == PERF_TYPE_RAW) {
		spec->config = config;
	} else if (!has_alias) {
		spec->config = (uint64_t)spec->type << PERF_PMU_TYPE_SHIFT | config;
		spec->type = event->type;
	}
	return true;
}

static bool add_generic(const struct item *item, const struct generic_event *event, uint64_t config,
			struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector cores = { 0 };
	size_t first = item->events->count;

	if (event->type != PERF_TYPE_SOFTWARE)
		pmu_list_cores(item->sysfs, &cores);
	for (size_t i = 0; cores.count > 1 && i < cores.count; i++) {
		if (!add_for_core(item, cores.items[i], event, config, error))
			return false;
	}
	if (cores.count <= 1) {
		struct event_spec *spec = event_list_add(item->events, item->text);

		spec->type = event->type;
		spec->config = config;
		spec->needs_kernel = event->needs_kernel;
		if (event_spec_is_clock(spec)) {
			spec->scale = 1.0 / NS_PER_MS;
			memcpy(spec->unit, "msec", sizeof("msec"));
		}
	}
	/* Their ratio must survive multiplexing. */
	if (event->type == PERF_TYPE_HARDWARE && config <= PERF_COUNT_HW_INSTRUCTIONS) {
		for (size_t i = first; i < item->events->count; i++)
			item->events->items[i].group = GROUP_OF_IPC;
	}
	return true;
}

static bool add_tracepoints(const struct item *item, struct error *error)
{
	CLEANUP(tracepoint_list_deinit) tracepoint_list found = { 0 };

	if (!tracepoints_find(item->sysfs, item->name, &found, error))
		return error_wrap(error, "cannot find tracepoint %s", item->name);
	vector_for_each (tracepoint, &found) {
		AUTO_FREE char *name =
			string_format("%s%s", tracepoint->name, item->text + strlen(item->name));
		struct event_spec *spec = event_list_add(item->events, name);

		spec->type = PERF_TYPE_TRACEPOINT;
		spec->config = tracepoint->id;
		spec->needs_kernel = true;
	}
	return found.count || catalog_reject(item->sysfs, item->name, error);
}

static bool add_pmu_event(const struct item *item, struct error *error)
{
	const char *open = strchr(item->name, '/');
	const char *close = strchr(open + 1, '/');

	if (!close || close[1])
		return error_usage(error, "'%s' is not an event such as pmu/term=1,other/",
				   item->text);

	AUTO_FREE char *pmu = string_copy_prefix(item->name, (size_t)(open - item->name));
	AUTO_FREE char *terms = string_copy_prefix(open + 1, (size_t)(close - open - 1));

	return pmu_parse_event(item->sysfs, pmu, terms, event_list_add(item->events, item->text),
			       error) ||
	       error_wrap(error, "cannot use event %s", item->text);
}

/* Several PMUs may have it, as each memory controller does. Their counts are added up. */
static bool add_bare_alias(const struct item *item, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector pmus = { 0 };
	size_t before = item->events->count;

	pmu_list(item->sysfs, &pmus);
	vector_for_each (pmu, &pmus) {
		if (pmu_has_event(item->sysfs, *pmu, item->name) &&
		    !pmu_parse_event(item->sysfs, *pmu, item->name,
				     event_list_add(item->events, item->text), error))
			return error_wrap(error, "cannot use event %s", item->text);
	}
	return item->events->count > before || catalog_reject(item->sysfs, item->name, error);
}

static bool is_raw_code(const char *name)
{
	if (*name++ != 'r')
		return false;
	name += strncmp(name, "0x", 2) ? 0 : 2;
	return *name && !name[strspn(name, HEX_DIGITS)] && strlen(name) <= MAX_RAW_DIGITS;
}

static bool add_named(const struct item *item, struct error *error)
{
	AUTO_FREE char *first_part = string_copy_prefix(item->name, strcspn(item->name, ":"));
	struct generic_event event;

	if (strchr(item->name, '/'))
		return add_pmu_event(item, error);
	if (generic_event_find(item->name, &event))
		return add_generic(item, &event, event.config, error);
	if (generic_event_find(first_part, &event))
		return error_usage(error, "'%s' has an unknown modifier; there are :u, :k and :p",
				   item->text);
	if (strchr(item->name, ':'))
		return add_tracepoints(item, error);
	if (is_raw_code(item->name))
		return add_generic(item, &(struct generic_event){ .type = PERF_TYPE_RAW },
				   strtoull(item->name + 1, NULL, 16), error);
	return add_bare_alias(item, error);
}

/* Where the modifiers start, with their colon if they have one; else the end. */
static const char *find_modifiers(const char *text)
{
	const char *end = text + strlen(text);
	const char *start = end;

	while (start > text && strchr(MODIFIERS, start[-1]))
		start--;
	if (start == end || start == text)
		return end;
	return start[-1] == ':' ? start - 1 : start[-1] == '/' ? start : end;
}

static bool is_same_event(const struct event_spec *a, const struct event_spec *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2 && a->user_only == b->user_only &&
	       a->kernel_only == b->kernel_only;
}

/* Among the first `count`, one of the same name: if possible, the same event. Or NULL. */
static const struct event_spec *find_namesake(const event_list *events, size_t count,
					      const struct event_spec *spec)
{
	const struct event_spec *found = NULL;

	for (const struct event_spec *other = events->items; other < events->items + count;
	     other++) {
		if (!strcmp(other->name, spec->name) && (!found || is_same_event(other, spec)))
			found = other;
	}
	return found;
}

static void spec_deinit(struct event_spec *spec)
{
	free(spec->name);
	vector_deinit(&spec->cpus);
}

static bool add_item(event_list *events, const char *text, uint32_t group, const char *sysfs,
		     struct error *error)
{
	const char *modifiers = find_modifiers(text);
	AUTO_FREE char *name = string_copy_prefix(text, (size_t)(modifiers - text));
	size_t first = events->count;
	size_t kept = first;
	const char *contested = NULL;

	if (!add_named(&(struct item){ events, sysfs, text, name }, error))
		return false;
	for (struct event_spec *spec = events->items + first; spec < events->items + events->count;
	     spec++) {
		spec->user_only = strchr(modifiers, 'u') && !strchr(modifiers, 'k');
		spec->kernel_only = strchr(modifiers, 'k') && !strchr(modifiers, 'u');
		for (const char *at = modifiers; *at; at++)
			spec->precision = MIN(spec->precision + (*at == 'p'), MAX_PRECISION);
		spec->group = group ? group : spec->group;

		const struct event_spec *namesake = find_namesake(events, first, spec);

		if (namesake && !is_same_event(namesake, spec))
			contested = namesake->name;
		if (namesake)
			spec_deinit(spec);
		else
			events->items[kept++] = *spec;
	}
	events->count = kept;
	return !contested || error_usage(error, "two different events are named %s", contested);
}

/* Up to the next comma or brace that is not between a PMU's slashes. */
static size_t item_length(const char *text)
{
	bool is_in_terms = false;
	size_t length = 0;

	for (; text[length] && (is_in_terms || !strchr(",{}", text[length])); length++)
		is_in_terms ^= text[length] == '/';
	return length;
}

bool event_list_parse(event_list *events, const char *text, const char *sysfs, struct error *error)
{
	bool is_empty = true;
	uint32_t group = 0;

	for (const char *at = text; *at;) {
		size_t length = item_length(at);
		AUTO_FREE char *raw = string_copy_prefix(at, length);
		CLEANUP(string_vector_deinit) string_vector trimmed = { 0 };

		parse_split(raw, "", &trimmed);
		if (trimmed.count && !add_item(events, *trimmed.items, group, sysfs, error))
			return false;
		is_empty &= !trimmed.count;
		at += length;
		if ((*at == '{' && group) || (*at == '}' && (!group || at[1] == ':')))
			return error_usage(
				error, "'%s' is not a group such as {cycles:u,branches:u}", text);
		if (*at == '{' || *at == '}')
			group = *at == '{' ? GROUP_OF_IPC + 1 + (uint32_t)events->count : 0;
		at += *at != '\0';
	}
	if (group)
		return error_usage(error, "'%s' lacks a closing brace", text);
	return !is_empty || error_usage(error, "the list of events is empty");
}

void event_list_deinit(event_list *events)
{
	vector_for_each (spec, events)
		spec_deinit(spec);
	vector_deinit(events);
}

void event_spec_apply(const struct event_spec *spec, struct perf_event_attr *attr)
{
	attr->type = spec->type;
	attr->config = spec->config;
	attr->config1 = spec->config1;
	attr->config2 = spec->config2;
	attr->precise_ip = spec->precision;
	attr->exclude_user = spec->kernel_only;
	if (spec->user_only || spec->kernel_only || spec->needs_kernel)
		attr->exclude_kernel = attr->exclude_hv = spec->user_only;
}

bool event_spec_is_clock(const struct event_spec *spec)
{
	return spec->type == PERF_TYPE_SOFTWARE && (spec->config == PERF_COUNT_SW_CPU_CLOCK ||
						    spec->config == PERF_COUNT_SW_TASK_CLOCK);
}
