#include "record/targets.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "common/file.h"
#include "common/log.h"
#include "common/map.h"
#include "common/parse.h"
#include "format/trace.h"
#include "record/busiest.h"
#include "record/cpus.h"
#include "record/procfs.h"

#define KERNEL_COMM_LENGTH 15
#define IDS_DESCRIBED 8

/* By then, every new thread has a parent that it inherits whole events from. */
#define MAX_SCANS 8

static bool add_cpus(void *field, const char *argument, struct error *error)
{
	return parse_id_list(argument, TRACE_MAX_CPUS - 1, field, error);
}

static bool set_busiest(void *field, const char *argument, struct error *error)
{
	*(uint64_t *)field = BUSIEST_DEFAULT_COUNT;
	return !argument || parse_number(argument, 1, INT32_MAX, field, error);
}

const struct cli_option target_options[] = {
	{ "t", "tid", "TID,...", cli_add_ids, offsetof(struct targets, tids),
	  "exactly these threads" },
	{ "p", "pid", "PID|NAME,...", cli_add_items, offsetof(struct targets, process_words),
	  "these processes, with the threads and children that they start later" },
	{ "cG", "cgroup", "CGROUP,...", cli_add_items, offsetof(struct targets, cgroup_words),
	  "these cgroups and their descendants" },
	{ "a", "all-cpus", NULL, cli_set_flag, offsetof(struct targets, wants_system),
	  "the whole system" },
	{ "C", "cpu", "CPU,...", add_cpus, offsetof(struct targets, cpus),
	  "all that runs on these CPUs" },
	{ "", "busiest", "[=N]", set_busiest, offsetof(struct targets, busiest_count),
	  "the N (10) busiest processes, chosen once over 1.2 s" },
	{ 0 },
};

bool targets_choose(struct targets *targets, const char *command, struct error *error)
{
	/* perf's users write -a beside -C and -G, which narrow it. */
	bool is_narrowed = targets->cpus.count || targets->cgroup_words.count;
	const struct {
		const char *option;
		bool is_given;
		enum target_kind kind;
	} choices[] = {
		{ "-t", targets->tids.count, TARGET_THREADS },
		{ "-p", targets->process_words.count, TARGET_PROCESSES },
		{ "--busiest", targets->busiest_count, TARGET_PROCESSES },
		{ "-c", targets->cgroup_words.count, TARGET_CGROUPS },
		{ "-C", targets->cpus.count, TARGET_CPUS },
		{ "-a", targets->wants_system && !is_narrowed, TARGET_SYSTEM },
	};
	const char *chosen = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		if (!choices[i].is_given)
			continue;
		if (chosen)
			return error_usage(error, "%s and %s cannot be used together", chosen,
					   choices[i].option);
		chosen = choices[i].option;
		targets->kind = choices[i].kind;
	}
	if (!chosen && command) {
		targets->kind = TARGET_COMMAND;
		targets->description = string_copy(basename(command));
	}
	return true;
}

static void add_pid(struct targets *targets, uint32_t pid)
{
	vector_for_each (known, &targets->pids) {
		if (*known == pid)
			return;
	}
	vector_push(&targets->pids, pid);
}

static bool add_processes_of(struct targets *targets, const u32_vector *ids, const char *noun,
			     struct error *error)
{
	struct procfs_status status;

	vector_for_each (id, ids) {
		if (!procfs_read_status(*id, &status))
			return error_set(error,
					 "cannot sample %s %" PRIu32
					 ": there is no such %s; %s lists them",
					 noun, *id, noun,
					 targets->kind == TARGET_THREADS ? "ps -eL" : "ps -e");
		if (status.pid != *id && targets->kind == TARGET_PROCESSES)
			log_note("%" PRIu32 " is a thread, so its whole process %" PRIu32
				 " is recorded; -t records single threads",
				 *id, status.pid);
		add_pid(targets, status.pid);
	}
	return true;
}

static bool was_started_as(uint32_t pid, const char *name)
{
	AUTO_FREE char *command = file_read_text("/proc/%" PRIu32 "/cmdline", pid);

	return command && !strcmp(basename(command), name);
}

static bool is_named(uint32_t pid, const char *name)
{
	AUTO_FREE char *link = string_format("/proc/%" PRIu32 "/exe", pid);
	char path[PATH_MAX] = "";
	struct procfs_stat stat;

	if (!procfs_read_stat(pid, 0, &stat))
		return false;
	if (readlink(link, path, sizeof(path) - 1) > 0)
		path[procfs_path_length(path)] = '\0';

	const char *program = basename(path);

	if (!strcmp(stat.comm, name) || !strcmp(program, name))
		return true;
	/* The kernel keeps only the start of a name. That decides if nothing shows the rest. */
	return strlen(stat.comm) == KERNEL_COMM_LENGTH &&
	       !strncmp(stat.comm, name, KERNEL_COMM_LENGTH) &&
	       (strncmp(stat.comm, program, KERNEL_COMM_LENGTH) != 0 || was_started_as(pid, name));
}

static bool add_named(struct targets *targets, const char *name, uint32_t command_pid,
		      struct error *error)
{
	AUTO_VECTOR u32_vector pids = { 0 };
	bool found = false;

	procfs_list_processes(&pids);
	vector_for_each (pid, &pids) {
		if (*pid != (uint32_t)getpid() && *pid != command_pid && is_named(*pid, name)) {
			add_pid(targets, *pid);
			found = true;
		}
	}
	return found || error_set(error, "no process is named '%s'; ps -e lists them", name);
}

static bool resolve_processes(struct targets *targets, uint32_t command_pid, struct error *error)
{
	AUTO_VECTOR u32_vector ids = { 0 };

	if (targets->busiest_count)
		return busiest_find((size_t)targets->busiest_count, &targets->pids, error);
	vector_for_each (word, &targets->process_words) {
		bool is_numeric = !(*word)[strspn(*word, "0123456789-" ID_LIST_SEPARATORS)];

		if (is_numeric ? !parse_id_list(*word, INT32_MAX, &ids, error)
			       : !add_named(targets, *word, command_pid, error))
			return false;
	}
	return add_processes_of(targets, &ids, "process", error);
}

static char *describe_ids(const char *one, const char *several, const u32_vector *ids)
{
	char text[IDS_DESCRIBED * sizeof(", 4294967295")] = "";

	if (ids->count > IDS_DESCRIBED)
		return string_format("%zu %s", ids->count, several);
	vector_for_each (id, ids)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%" PRIu32,
			 *text ? ", " : "", *id);
	return string_format("%s %s", ids->count == 1 ? one : several, text);
}

static bool resolve_cgroups(struct targets *targets, struct error *error)
{
	if (!cgroup_tree_find(&targets->cgroup_tree, error))
		return error_wrap(error, "cannot record cgroups");
	vector_for_each (word, &targets->cgroup_words) {
		if (cgroup_resolve(&targets->cgroup_tree, *word, &targets->cgroups, error))
			continue;
		if (!(*word)[strspn(*word, "0123456789")])
			error_prepend(error, "-c takes a cgroup (perf's -c is --period here)");
		return false;
	}
	targets->description = targets->cgroups.count == 1
				       ? string_format("cgroup %s", targets->cgroups.items->path)
				       : string_format("%zu cgroups", targets->cgroups.count);
	return true;
}

static bool resolve_cpus(struct targets *targets, struct error *error)
{
	AUTO_VECTOR u32_vector present = { 0 };

	if (!cpus_read(SYSFS_DEFAULT, "present", &present, error))
		return false;
	vector_for_each (cpu, &targets->cpus) {
		if (!id_list_has(&present, *cpu))
			return error_set(error,
					 "cannot record CPU %" PRIu32
					 ": there is no such CPU; lscpu -e lists them",
					 *cpu);
	}
	targets->description = describe_ids("CPU", "CPUs", &targets->cpus);
	return true;
}

bool targets_resolve(struct targets *targets, uint32_t command_pid, struct error *error)
{
	switch (targets->kind) {
	case TARGET_THREADS:
		targets->description = describe_ids("thread", "threads", &targets->tids);
		return add_processes_of(targets, &targets->tids, "thread", error);
	case TARGET_PROCESSES:
		if (!resolve_processes(targets, command_pid, error))
			return false;
		targets->description = describe_ids("process", "processes", &targets->pids);
		return true;
	case TARGET_CGROUPS:
		return resolve_cgroups(targets, error);
	case TARGET_CPUS:
		return resolve_cpus(targets, error);
	case TARGET_SYSTEM:
		if (!targets->description)
			targets->description = string_copy("the whole system");
		return true;
	default:
		add_pid(targets, command_pid);
		return true;
	}
}

void targets_deinit(struct targets *targets)
{
	vector_deinit(&targets->tids);
	vector_deinit(&targets->pids);
	string_vector_deinit(&targets->process_words);
	string_vector_deinit(&targets->cgroup_words);
	vector_deinit(&targets->cpus);
	cgroup_list_deinit(&targets->cgroups);
	cgroup_tree_deinit(&targets->cgroup_tree);
	free(targets->description);
}

bool targets_include_children(const struct targets *targets)
{
	return targets->kind == TARGET_COMMAND || targets->kind == TARGET_PROCESSES;
}

bool targets_are_cpu_wide(const struct targets *targets)
{
	return targets->kind == TARGET_CGROUPS || targets->kind == TARGET_CPUS ||
	       targets->kind == TARGET_SYSTEM;
}

bool targets_cover_cpu(const struct targets *targets, uint32_t cpu)
{
	return targets->kind != TARGET_CPUS || id_list_has(&targets->cpus, cpu);
}

bool targets_cover_cgroup(const struct targets *targets, const char *path)
{
	vector_for_each (cgroup, &targets->cgroups) {
		if (cgroup_is_within(path, cgroup->path))
			return true;
	}
	return targets->kind != TARGET_CGROUPS;
}

bool targets_have_exited(const struct targets *targets)
{
	const u32_vector *ids = targets->kind == TARGET_THREADS ? &targets->tids : &targets->pids;
	struct procfs_stat stat;

	vector_for_each (id, ids) {
		uint32_t tid = targets->kind == TARGET_THREADS ? *id : procfs_live_thread(*id);

		if (procfs_read_stat(tid, tid, &stat) ? stat.state != 'Z' : errno == EMFILE)
			return false;
	}
	vector_for_each (cgroup, &targets->cgroups) {
		if (cgroup_id(&targets->cgroup_tree, cgroup->path) == cgroup->id)
			return false;
	}
	return ids->count || targets->cgroups.count;
}

static bool visit_new_threads(const struct targets *targets, uint32_t pid, struct map *seen,
			      subject_visitor *visit, void *context, struct error *error)
{
	AUTO_VECTOR u32_vector tids = { 0 };

	procfs_list_threads(pid, &tids);
	vector_for_each (tid, &tids) {
		struct subject subject = {
			.pid = pid,
			.tid = *tid,
			.is_bystander = targets->kind == TARGET_THREADS &&
					!id_list_has(&targets->tids, *tid),
		};

		if (!(*map_slot(seen, *tid))++ && !visit(context, &subject, error))
			return false;
	}
	return true;
}

bool targets_for_each_thread(const struct targets *targets, subject_visitor *visit, void *context,
			     struct error *error)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	size_t before = SIZE_MAX;

	for (int scan = 0; scan < MAX_SCANS && seen.count != before; scan++) {
		before = seen.count;
		vector_for_each (pid, &targets->pids) {
			if (!visit_new_threads(targets, *pid, &seen, visit, context, error))
				return false;
		}
	}
	return true;
}
