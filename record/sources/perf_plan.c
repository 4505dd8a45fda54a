#include "record/sources/perf_plan.h"

#include <inttypes.h>
#include <sys/param.h>

#include "bpf/thinning.skel.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "record/bpf_log.h"
#include "record/waits.h"

#define DEFAULT_RATE_HZ 999
#define MAX_STACK_SIZE 65528
#define SMALLEST_DEFAULT_STACK_SIZE (8 << 10)
#define CHAIN_SAMPLE_SIZE 1280
#define FEWEST_SAMPLES_IN_RING 16
#define SHORTEST_CLOCK_PERIOD_NS 10000
#define ORIGIN_FIELDS \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

struct planner {
	struct perf_plan *plan;
	const struct settings *settings;
	const struct targets *targets;
	const struct perf_abilities *abilities;
	struct collector *collector;
};

static size_t wanted_stack_size(const struct settings *settings)
{
	if (settings->stacks != STACKS_DWARF)
		return 0;
	return settings->stack_size ? (size_t)MIN(roundup(settings->stack_size, 8), MAX_STACK_SIZE)
				    : MAX_STACK_SIZE;
}

size_t perf_plan_sample_size(const struct settings *settings)
{
	return MIN(wanted_stack_size(settings) + CHAIN_SAMPLE_SIZE, UINT16_MAX);
}

static struct perf_event_attr base_attr(const struct planner *planner)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = ORIGIN_FIELDS,
		.read_format = planner->abilities->has_lost_counts ? PERF_FORMAT_LOST : 0,
		.disabled = true,
		.inherit = targets_include_children(planner->targets),
		.enable_on_exec = planner->targets->kind == TARGET_COMMAND,
		.exclude_kernel = !planner->abilities->sees_kernel,
		.exclude_hv = !planner->abilities->sees_kernel,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
}

static void add_event(struct perf_plan *plan, struct planned_event event)
{
	static const u32_vector all_cpus;

	event.stream.layout = record_layout_of(&event.attr);
	event.stream.is_side_band = event.ring == RING_SIDE_BAND;
	event.stream.has_build_ids = event.attr.build_id;
	if (!event.cpus)
		event.cpus = &all_cpus;
	vector_push(&plan->events, event);
}

static void plan_side_band(const struct planner *planner)
{
	struct planned_event tracker = { "mappings", base_attr(planner), .ring = RING_SIDE_BAND };
	struct planned_event switches = { "context switches", tracker.attr,
					  .ring = RING_SIDE_BAND };
	bool has_switches = planner->abilities->has_switch_records;
	bool is_cpu_wide = targets_are_cpu_wide(planner->targets);

	tracker.attr.mmap = tracker.attr.mmap2 = tracker.attr.task = true;
	tracker.attr.comm = tracker.attr.comm_exec = true;
	tracker.attr.build_id = planner->abilities->has_build_ids;
	tracker.attr.cgroup = planner->abilities->has_cgroup_ids;
	if (is_cpu_wide) {
		tracker.is_for_bystanders = true;
		switches.attr.context_switch = true;
	} else if (planner->targets->kind == TARGET_THREADS) {
		tracker.is_for_bystanders = true;
		tracker.attr.inherit = true;
		tracker.attr.inherit_thread = planner->abilities->has_inherit_thread;
		switches.attr.context_switch = true;
	} else {
		tracker.attr.context_switch = has_switches;
	}
	add_event(planner->plan, tracker);
	if (has_switches && switches.attr.context_switch)
		add_event(planner->plan, switches);
	planner->collector->tasks.counts_cpu_time = has_switches;
	planner->collector->tasks.has_events_of_tasks = !is_cpu_wide;
	planner->collector->tasks.watches_children = targets_include_children(planner->targets);
}

static void ask_for_stacks(const struct planner *planner, struct perf_event_attr *attr)
{
	/* Recent kernels refuse a chain that may have kernel frames, even if it never would. */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->sample_type |= PERF_SAMPLE_IP;
	if (planner->settings->stacks != STACKS_NONE)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (planner->settings->stacks != STACKS_DWARF)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = planner->collector->arch->perf_register_mask;
	attr->sample_stack_user = (uint32_t)planner->plan->stack_size;
	attr->exclude_callchain_user = true;
}

static bool check_rate(uint64_t rate_hz, struct error *error)
{
	uint64_t limit;

	if (file_read_number(&limit, "/proc/sys/kernel/perf_event_max_sample_rate") &&
	    rate_hz > limit)
		return error_set(error,
				 "cannot sample at %" PRIu64
				 " Hz: kernel.perf_event_max_sample_rate is "
				 "%" PRIu64 "; use a lower rate, or raise that",
				 rate_hz, limit);
	return true;
}

/* Returns the rate in Hz through `rate_hz`, or 0 where samples come every so many events. */
static bool set_rate(const struct settings *settings, const struct event_spec *spec,
		     struct planned_event *event, uint64_t *rate_hz, struct error *error)
{
	struct perf_event_attr *attr = &event->attr;
	uint64_t period = settings->period;

	*rate_hz = settings->rate_hz ? settings->rate_hz : DEFAULT_RATE_HZ;
	if (!period && !settings->rate_hz && spec->type == PERF_TYPE_TRACEPOINT)
		period = 1;
	if (event->stream.is_clock && period)
		*rate_hz = (NS_PER_S + period / 2) / period;
	else if (event->stream.is_clock)
		period = NS_PER_S / *rate_hz;
	else if (period)
		*rate_hz = 0;
	if (event->stream.is_clock && period < SHORTEST_CLOCK_PERIOD_NS)
		return error_set(error, "cannot sample %s more often than every %d ns (100000 Hz)",
				 spec->name, SHORTEST_CLOCK_PERIOD_NS);
	/* Asking for the period would make a software event sample every occurrence. */
	attr->freq = !period;
	attr->sample_period = period ? period : *rate_hz;
	attr->sample_type |= period ? 0 : PERF_SAMPLE_PERIOD;
	event->stream.period = period;
	return check_rate(*rate_hz, error);
}

static bool plan_sampling(const struct planner *planner, const struct event_spec *spec,
			  bool is_first, struct error *error)
{
	struct outbox *outbox = &planner->collector->outbox;
	struct planned_event event = { spec->name, base_attr(planner), .cpus = &spec->cpus };
	const struct planned_event *previous = &vector_last(&planner->plan->events);
	uint64_t rate_hz;

	event_spec_apply(spec, &event.attr);
	ask_for_stacks(planner, &event.attr);
	if (planner->abilities->has_cgroup_ids)
		event.attr.sample_type |= PERF_SAMPLE_CGROUP;
	event.stream.is_clock = event_spec_is_clock(spec);
	if (!set_rate(planner->settings, spec, &event, &rate_hz, error))
		return false;
	/* Each kind of core has its own PMU, and so its own spec, for the same event. */
	if (previous->ring == RING_SAMPLES && !strcmp(previous->name, spec->name))
		event.stream.event = previous->stream.event;
	else
		event.stream.event = outbox_event(
			outbox,
			&(struct trace_event){ spec->name,
					       event.stream.is_clock ? TRACE_EVENT_CLOCK
								     : TRACE_EVENT_COUNT,
					       event.stream.is_clock ? event.stream.period : 0 });
	if (is_first) {
		outbox_fact(outbox, "kernel_sampled", event.attr.exclude_kernel ? "no" : "yes");
		outbox_fact(outbox, rate_hz ? "rate_hz" : "period", "%" PRIu64,
			    rate_hz ? rate_hz : event.stream.period);
	}
	add_event(planner->plan, event);
	return true;
}

static bool plan_waits(const struct planner *planner, struct error *error)
{
	struct planned_event event = { "context switches", base_attr(planner),
				       .stream.is_wait_stack = true };
	struct collector *collector = planner->collector;
	bool takes_stacks =
		planner->abilities->sees_kernel && planner->settings->stacks != STACKS_NONE;

	if (!planner->abilities->has_switch_records)
		return error_set(
			error,
			"--off-cpu needs records of context switches, which came with Linux 4.3");
	collector->waits = waits_create(collector, takes_stacks);
	outbox_fact(&collector->outbox, "off_cpu", takes_stacks ? "stacks" : "durations");
	if (!planner->abilities->sees_kernel)
		log_note("waits get their durations but no stacks; for those, run as root or grant "
			 "CAP_PERFMON");
	if (!takes_stacks)
		return true;
	event.attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
	event.attr.sample_period = 1;
	if (planner->abilities->has_cgroup_ids)
		event.attr.sample_type |= PERF_SAMPLE_CGROUP;
	ask_for_stacks(planner, &event.attr);
	bpf_log_init();
	planner->plan->thinning = thinning_bpf__open_and_load();
	if (planner->plan->thinning)
		event.filter_fd = bpf_program__fd(planner->plan->thinning->progs.keep_sample);
	else
		log_note("without BPF every wait gets a stack, so a target that switches very "
			 "often loses samples");
	add_event(planner->plan, event);
	return true;
}

static bool fit_stack_size(struct perf_plan *plan, const struct settings *settings,
			   const struct perf_rings *rings, struct error *error)
{
	size_t ring_size = rings->sizes[RING_SAMPLES];

	plan->stack_size = wanted_stack_size(settings);
	if (!settings->stack_size && !settings->ring_size)
		plan->stack_size = MIN(plan->stack_size, MAX(ring_size / FEWEST_SAMPLES_IN_RING,
							     SMALLEST_DEFAULT_STACK_SIZE));
	if (rings->were_shrunk)
		log_note("locked memory is short (ulimit -l), so rings are smaller, %zu KiB a CPU, "
			 "and "
			 "hold %zu KiB of each stack; deep stacks may be cut and samples lost",
			 ring_size >> 10, howmany(plan->stack_size, 1024));
	if (MIN(plan->stack_size + CHAIN_SAMPLE_SIZE, UINT16_MAX) * 2 <= ring_size)
		return true;
	return error_usage(error,
			   "a ring of %zu KiB cannot hold two samples with %zu KiB of stack; raise "
			   "--ring-size, or lower --stack-size",
			   ring_size >> 10, howmany(plan->stack_size, 1024));
}

bool perf_plan_init(struct perf_plan *plan, const struct settings *settings,
		    const struct targets *targets, const struct perf_abilities *abilities,
		    const struct perf_rings *rings, struct collector *collector,
		    struct error *error)
{
	const struct planner planner = { plan, settings, targets, abilities, collector };
	struct outbox *outbox = &collector->outbox;

	if (settings->stacks == STACKS_DWARF && !collector->arch)
		return error_set(error, "this build cannot unwind stacks on this architecture; use "
					"--stacks fp");
	if (!fit_stack_size(plan, settings, rings, error))
		return false;
	plan_side_band(&planner);
	vector_for_each (spec, &settings->events) {
		if (!plan_sampling(&planner, spec, spec == settings->events.items, error))
			return false;
	}
	if (settings->is_off_cpu && !plan_waits(&planner, error))
		return false;
	outbox_fact(outbox, "backend", "perf");
	outbox_fact(outbox, "stacks", "%s", stack_mode_names[settings->stacks]);
	outbox_fact(outbox, "ring_size", "%zu", rings->sizes[RING_SAMPLES]);
	if (plan->stack_size)
		outbox_fact(outbox, "stack_size", "%zu", plan->stack_size);
	return true;
}

void perf_plan_deinit(struct perf_plan *plan)
{
	vector_deinit(&plan->events);
	thinning_bpf__destroy(plan->thinning);
}
