#include "record/check.h"

#include <sched.h>
#include <stdio.h>
#include <sys/param.h>

#include "bpf/symbol.skel.h"
#include "common/text.h"
#include "record/bpf_log.h"
#include "record/cgroups.h"
#include "record/counters/count_plan.h"
#include "record/counters/pcie_ports.h"
#include "record/cpus.h"
#include "record/meters/cpufreq.h"
#include "record/meters/throttling.h"
#include "record/perf_open.h"
#include "record/resctrl/resctrl.h"
#include "record/sources/lperf_device.h"
#include "record/sources/perf_plan.h"
#include "record/stacks/kallsyms.h"

#define ROW_FORMAT "%-28s%-17s"
#define REASON_COLUMN 50
#define NARROWEST_REASON 40
#define INDENT_BELOW 4

struct check {
	const char *subject;
	const char *option;
	bool (*works)(const struct settings *settings, const void *argument, struct error *error);
	const void *argument;
};

/* `tid` is 0 for ourselves, or -1 for a whole CPU. The event is never enabled. */
static bool can_open(struct perf_event_attr attr, int tid, struct error *error)
{
	AUTO_CLOSE int fd = perf_open(&attr, tid, sched_getcpu(), -1, 0);

	return fd >= 0 || perf_explain(&attr, tid, error);
}

static bool samples_own_tasks(const struct settings *settings, const void *unused,
			      struct error *error)
{
	return can_open(perf_idle_attr(), 0, error);
}

static bool samples_kernel(const struct settings *settings, const void *unused, struct error *error)
{
	struct perf_event_attr attr = perf_idle_attr();

	attr.exclude_kernel = false;
	return can_open(attr, 0, error);
}

static bool samples_cpus(const struct settings *settings, const void *unused, struct error *error)
{
	return can_open(perf_idle_attr(), -1, error);
}

static bool samples_cgroups(const struct settings *settings, const void *unused,
			    struct error *error)
{
	CLEANUP(cgroup_tree_deinit) struct cgroup_tree tree = { 0 };
	struct perf_event_attr attr = perf_idle_attr();

	if (!can_open(attr, -1, error) || !cgroup_tree_find(&tree, error))
		return false;

	AUTO_CLOSE int folder = cgroup_open(&tree, tree.top);

	if (folder < 0)
		return error_set(error, "cannot open %s: %m", tree.mount);

	AUTO_CLOSE int fd = perf_open(&attr, folder, sched_getcpu(), -1, PERF_FLAG_PID_CGROUP);

	return fd >= 0 || perf_explain_cgroup(&attr, error);
}

static bool opens_lperf(const struct settings *settings, const void *unused, struct error *error)
{
	return lperf_probe(error);
}

static bool copies_stacks(const struct settings *settings, const void *unused, struct error *error)
{
	CLEANUP(perf_rings_deinit) struct perf_rings rings = { 0 };
	AUTO_VECTOR u32_vector cpus = { 0 };

	if (!arch_native())
		return error_set(error,
				 "this build cannot unwind this architecture; use --stacks fp");
	return can_open(perf_idle_attr(), 0, error) &&
	       cpus_read(SYSFS_DEFAULT, "present", &cpus, error) &&
	       perf_rings_init(&rings, &cpus, &cpus, 0, perf_plan_sample_size(settings), 0,
			       error) &&
	       (!rings.were_shrunk || error_set(error, "locked memory is short, so deep stacks may "
						       "be cut; raise ulimit -l, or run as root"));
}

static bool names_kernel(const struct settings *settings, const void *unused, struct error *error)
{
	bpf_log_init();

	struct symbol_bpf *program = symbol_bpf__open_and_load();
	bool works = program || kallsyms_address_of("_stext");

	symbol_bpf__destroy(program);
	return works || error_set(error, "/proc/kallsyms hides its addresses; run as root, with "
					 "kernel.kptr_restrict at 1 or less");
}

static bool samples_event(const struct settings *settings, const void *name, struct error *error)
{
	CLEANUP(event_list_deinit) event_list events = { 0 };
	struct perf_event_attr attr = perf_idle_attr();

	if (!event_list_parse(&events, name, settings->sysfs, error))
		return false;
	attr.sample_period = UINT32_MAX;
	attr.exclude_kernel = attr.exclude_hv = !events.items->needs_kernel && geteuid();
	event_spec_apply(events.items, &attr);

	AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, 0);

	return fd >= 0 || perf_explain(&attr, 0, error);
}

static bool reads_clock(const struct settings *settings, const void *argument, struct error *error)
{
	const struct cpufreq_source *source = argument;
	void *state = source->open(settings->sysfs, error);

	if (state)
		source->close(state);
	return state != NULL;
}

static bool reads_caps(const struct settings *settings, const void *unused, struct error *error)
{
	CLEANUP(cpufreq_files_deinit) struct cpufreq_files files = { 0 };

	return cpufreq_files_init(&files, settings->sysfs, error);
}

static bool reads_heat(const struct settings *settings, const void *unused, struct error *error)
{
	CLEANUP(throttling_deinit) struct throttling throttling = { 0 };

	throttling_init(&throttling, settings->sysfs);
	return throttling.zones.count ||
	       error_set(error,
			 "%s/class/thermal has no zones; on real hardware, load the "
			 "driver of its sensors",
			 settings->sysfs);
}

static bool counts_hardware(const struct settings *settings, const void *unused,
			    struct error *error)
{
	CLEANUP(count_plan_deinit) struct count_plan plan = { 0 };

	if (!event_list_parse(&plan.specs, "cycles", settings->sysfs, error) ||
	    !count_plan_settle(&plan, false, error))
		return false;
	return !plan.events.items->refusal || error_set(error, "%s", plan.events.items->refusal);
}

static bool monitors_cache(const struct settings *settings, const void *unused, struct error *error)
{
	CLEANUP(resctrl_deinit) struct resctrl resctrl = { 0 };

	return resctrl_init(&resctrl, settings->sysfs, error);
}

static bool counts_pcie(const struct settings *settings, const void *unused, struct error *error)
{
	CLEANUP(pcie_port_list_deinit) pcie_port_list ports = { 0 };

	return pcie_ports_find(settings->sysfs, &ports, error) &&
	       can_open(perf_idle_attr(), -1, error);
}

static const struct check checks[] = {
	{ "own processes", "COMMAND, -p, -t", samples_own_tasks },
	{ "the whole system", "-a, -C", samples_cpus },
	{ "cgroups", "-c", samples_cgroups },
	{ "threads, without perf", "--backend lperf", opens_lperf },
	{ "whole user stacks", "--stacks dwarf", copies_stacks },
	{ "time in the kernel", "", samples_kernel },
	{ "kernel function names", "", names_kernel },
	{ "hardware events", "-e cycles", samples_event, "cycles" },
	{ "tracepoints", "-e GROUP:NAME", samples_event, "sched:sched_switch" },
	{ "frequency, every change", "--cpufreq bpf", reads_clock, &cpufreq_bpf_source },
	{ "frequency, polled", "--cpufreq sysfs", reads_clock, &cpufreq_sysfs_source },
	{ "frequency, measured", "--cpufreq probe", reads_clock, &cpufreq_probe_source },
	{ "frequency caps", "", reads_caps },
	{ "temperatures", "", reads_heat },
	{ "hardware counters", "--count, -M", counts_hardware },
	{ "cache and memory bandwidth", "--mon", monitors_cache },
	{ "PCIe traffic", "--iostat", counts_pcie },
};

const struct cli_option check_options[] = {
	{ "", "check", NULL, cli_set_flag, 0,
	  "say what this machine can record; for what it can't, why, and the fix" },
	{ 0 },
};

/* Beside the row where there is room, as in a pipe; else below it. */
static void print_reason(const char *reason)
{
	AUTO_FREE char *text = text_printable(reason);
	size_t width = MAX(text_terminal_width(STDOUT_FILENO), NARROWEST_REASON);
	bool is_beside = width >= REASON_COLUMN + NARROWEST_REASON;
	int indent = is_beside ? REASON_COLUMN : INDENT_BELOW;

	for (const char *rest = text; *rest; rest += strspn(rest, " ")) {
		size_t size = text_bytes_fitting(rest, width - (size_t)indent);
		const char *space = rest[size] ? memrchr(rest, ' ', size + 1) : NULL;

		if (space)
			size = (size_t)(space - rest);
		if (is_beside && rest == text)
			printf("   %.*s", (int)size, rest);
		else
			printf("\n%*s%.*s", indent, "", (int)size, rest);
		rest += size;
	}
}

bool check_machine(const struct settings *settings, struct error *error)
{
	printf(ROW_FORMAT "can\n", "what", "option");
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		struct error reason;
		bool works = check->works(settings, check->argument, &reason);

		printf(ROW_FORMAT "%s", check->subject, check->option, works ? "yes" : "no");
		if (!works)
			print_reason(reason.text);
		putchar('\n');
	}
	return !fflush(stdout) || error_set(error, "cannot write to standard output: %m");
}
