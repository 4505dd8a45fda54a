#include "report/diff/comparison.h"

#include <math.h>
#include <sys/param.h>

#include "common/log.h"
#include "report/views/view.h"
#include "report/weight.h"

/* A wait is measured whole. It is given the noise that it would have if sampled this often. */
#define WAIT_RESOLUTION_US 1000

void compared_side_add(void *state, struct report *report, const struct sample *samples,
		       size_t count)
{
	struct compared_side *side = state;

	view_tally_stacks(&side->stacks, report, samples, count);
	vector_extend(&side->amounts, report->model.stacks.all.count);
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		bool is_wait = event_is_wait(&report->model.events.items[sample->event]);
		double weight = (double)sample->weight;
		double step = is_wait ? MIN(weight, WAIT_RESOLUTION_US) : weight;
		struct amount amount = { weight, weight * step };

		amount_add(&side->amounts.items[sample->stack], amount);
		if (!is_wait)
			amount_add(&side->sampled, amount);
	}
}

void compared_side_deinit(void *state)
{
	struct compared_side *side = state;

	tally_deinit(&side->stacks);
	vector_deinit(&side->amounts);
}

static bool has_weight(const struct compared_side *side)
{
	vector_for_each (amount, &side->amounts) {
		if (amount->value > 0)
			return true;
	}
	return false;
}

static bool agree_on(const struct report *base, const struct report *new, const char *fact)
{
	return !strcmp(model_fact(&base->model, fact, ""), model_fact(&new->model, fact, ""));
}

/* Numbers of samples mean the same only if both were taken in the same way. */
static bool check_unweighted(const struct report *base, const struct report *new,
			     struct error *error)
{
	if (!new->query->is_unweighted || new->query->show == SHOW_OFF || base->event == NO_EVENT ||
	    new->event == NO_EVENT)
		return true;

	const struct event *a = &base->model.events.items[base->event];
	const struct event *b = &new->model.events.items[new->event];

	if (strcmp(a->name, b->name) != 0)
		return error_set(error, "cannot compare %s with %s; record both with one -e",
				 a->name, b->name);
	return (a->period_ns ? a->period_ns == b->period_ns
			     : agree_on(base, new, "period") && agree_on(base, new, "rate_hz")) ||
	       error_set(error, "cannot compare samples at two rates; leave out --unweighted");
}

static bool find_scale(struct comparison *comparison, const struct report *new,
		       const struct compared_side *new_side, struct error *error)
{
	const struct report *base = &comparison->baseline;
	const char *base_name = new->query->diff_base;

	if (!has_weight(&comparison->base) || !has_weight(new_side))
		return error_set(error, "cannot compare: %s has no samples, or none that match",
				 has_weight(new_side) ? base_name : *new->query->traces.items);
	comparison->base_scale = 1;
	if (weight_ns(base) && weight_ns(new))
		comparison->base_scale = (double)weight_ns(base) / (double)weight_ns(new);
	else if (strcmp(report_unit(base), report_unit(new)) != 0)
		return error_set(
			error, "cannot compare %s in %s with %s in %s; record both with one -e",
			report_unit(base), base_name, report_unit(new), *new->query->traces.items);
	return check_unweighted(base, new, error);
}

static bool only_one_has_kernel(const struct report *base, const struct report *new)
{
	const char *a = model_fact(&base->model, "kernel_sampled", "unknown");
	const char *b = model_fact(&new->model, "kernel_sampled", "unknown");

	return strcmp(a, b) != 0 && strcmp(a, "unknown") != 0 && strcmp(b, "unknown") != 0;
}

static void add_side(struct comparison *comparison, enum side side,
		     const struct compared_side *collected, double scale)
{
	for (size_t id = 0; id < collected->amounts.count; id++) {
		uint32_t joint = comparison->matching.stacks[side].items[id];
		struct amount amount = amount_scaled(collected->amounts.items[id], scale);

		comparison->stacks.items[joint].id = joint;
		amount_add(&comparison->stacks.items[joint].sides[side], amount);
		amount_add(&comparison->total.sides[side], amount);
	}
}

static double coarseness_of(struct amount base, struct amount new)
{
	return base.value > 0 && new.value > 0
		       ? (new.variance / new.value) / (base.variance / base.value)
		       : 1;
}

static void judge(struct change *change, double coarseness, double limit)
{
	change->is_significant = noise_is_exceeded(change->sides[SIDE_BASE],
						   change->sides[SIDE_NEW], coarseness, limit);
}

bool comparison_make(struct comparison *comparison, struct report *report,
		     const struct compared_side *new, struct error *error)
{
	if (!baseline_read(&comparison->baseline, report, &diff_functions_view, &comparison->base,
			   error) ||
	    !find_scale(comparison, report, new, error))
		return false;
	if (only_one_has_kernel(&comparison->baseline, report))
		log_error("warning: only one of the traces has time in the kernel; record both as "
			  "the same user, or with -e cpu-clock:u");
	matching_init(&comparison->matching, &comparison->baseline.model, &report->model);
	vector_extend(&comparison->stacks, comparison->matching.joint.stacks.all.count);
	add_side(comparison, SIDE_BASE, &comparison->base, comparison->base_scale);
	add_side(comparison, SIDE_NEW, new, 1);
	comparison->coarseness = coarseness_of(
		amount_scaled(comparison->base.sampled, comparison->base_scale), new->sampled);
	judge(&comparison->total, comparison->coarseness, noise_limit(1));
	return true;
}

void comparison_deinit(struct comparison *comparison)
{
	baseline_deinit(&comparison->baseline);
	compared_side_deinit(&comparison->base);
	matching_deinit(&comparison->matching);
	vector_deinit(&comparison->stacks);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;
	int order = COMPARE(fabs(change_delta(b)), fabs(change_delta(a)));

	if (!order)
		order = COMPARE(b->sides[SIDE_NEW].value, a->sides[SIDE_NEW].value);
	return order ? order : COMPARE(a->id, b->id);
}

void comparison_list(const struct comparison *comparison, bool by_function, change_vector *changes)
{
	const struct stack *stacks = comparison->matching.joint.stacks.all.items;
	CLEANUP(map_deinit) struct map positions = { 0 };

	changes->count = 0;
	vector_for_each (stack, &comparison->stacks) {
		if (stack->sides[SIDE_BASE].value + stack->sides[SIDE_NEW].value == 0)
			continue;

		uint32_t id = by_function ? stacks[stack->id].function : stack->id;
		uint64_t *position = map_slot(&positions, id);

		if (!*position)
			*position = changes->count + 1;
		vector_extend(changes, *position);
		changes->items[*position - 1].id = id;
		for (int side = 0; side < SIDES; side++)
			amount_add(&changes->items[*position - 1].sides[side], stack->sides[side]);
	}

	double limit = noise_limit(changes->count);

	vector_for_each (change, changes)
		judge(change, comparison->coarseness, limit);
	vector_sort(changes, compare_changes);
}

/* No function's share moved, and the change is not just that of one that has most of the time. */
static bool is_throughout(const struct comparison *comparison, const change_vector *functions)
{
	const struct change *total = &comparison->total;
	double base = total->sides[SIDE_BASE].value;
	double growth = total->sides[SIDE_NEW].value / base;
	double limit = noise_limit(functions->count);

	if (functions->count < 2)
		return false;
	vector_for_each (function, functions) {
		struct amount expected = amount_scaled(function->sides[SIDE_BASE], growth);

		if (noise_is_exceeded(expected, function->sides[SIDE_NEW],
				      comparison->coarseness / growth, limit))
			return false;
	}

	double rest_share = 1 - functions->items->sides[SIDE_BASE].value / base;

	return 1 - change_delta(functions->items) / change_delta(total) > rest_share / 2;
}

static char *describe_functions(const struct comparison *comparison)
{
	AUTO_VECTOR change_vector functions = { 0 };
	size_t count = 0;

	comparison_list(comparison, true, &functions);
	if (comparison->total.is_significant && is_throughout(comparison, &functions))
		return string_copy(
			"The change is throughout: no function's share moved beyond noise.");
	vector_for_each (function, &functions)
		count += function->is_significant;
	if (!count)
		return string_copy("No function changed beyond noise.");
	return string_format("%zu of %zu functions changed beyond noise.", count, functions.count);
}

char *comparison_verdict(const struct comparison *comparison, const struct report *report)
{
	const struct change *total = &comparison->total;
	double scale = weight_shown_scale(report);
	AUTO_FREE char *functions = describe_functions(comparison);

	return string_format("In all, %.0f became %.0f %s: %+.1f%%, %s noise. %s%s%s",
			     total->sides[SIDE_BASE].value * scale,
			     total->sides[SIDE_NEW].value * scale,
			     weight_ns(report) ? "ms" : report_unit(report),
			     100 * change_delta(total) / total->sides[SIDE_BASE].value,
			     total->is_significant ? "beyond" : "within", functions,
			     baseline_is_incomplete(&comparison->baseline)
				     ? " But the base is incomplete, so its figures are too low."
				     : "",
			     only_one_has_kernel(&comparison->baseline, report)
				     ? " But only one of the traces has time in the kernel."
				     : "");
}
