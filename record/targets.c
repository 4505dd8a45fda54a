#include "record/targets.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "common/log.h"
#include "common/map.h"
#include "common/parse.h"
#include "record/procfs.h"

#define KERNEL_COMM_LENGTH 15
#define IDS_DESCRIBED 8

/* By then, every new thread has a parent that it inherits whole events from. */
#define MAX_SCANS 8

const struct cli_option target_options[] = {
	{ "t", "tid", "TID,...", cli_add_ids, offsetof(struct targets, tids),
	  "exactly these threads" },
	{ "p", "pid", "PID|NAME,...", cli_add_items, offsetof(struct targets, process_words),
	  "these processes, with the threads and children that they start later" },
	{ 0 },
};

bool targets_choose(struct targets *targets, const char *command, struct error *error)
{
	if (targets->tids.count && targets->process_words.count)
		return error_usage(error, "-t and -p cannot be used together");
	if (targets->tids.count)
		targets->kind = TARGET_THREADS;
	else if (targets->process_words.count)
		targets->kind = TARGET_PROCESSES;
	else if (command)
		targets->kind = TARGET_COMMAND;
	if (targets->kind == TARGET_COMMAND)
		targets->description = string_copy(basename(command));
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

static bool is_named(uint32_t pid, const char *name)
{
	AUTO_FREE char *link = string_format("/proc/%" PRIu32 "/exe", pid);
	char program[PATH_MAX] = "";
	struct procfs_stat stat;

	if (!procfs_read_stat(pid, 0, &stat))
		return false;
	/* The kernel keeps only the start of a name. */
	return !strncmp(stat.comm, name,
			strlen(stat.comm) == KERNEL_COMM_LENGTH ? KERNEL_COMM_LENGTH : SIZE_MAX) ||
	       (readlink(link, program, sizeof(program) - 1) > 0 &&
		!strcmp(basename(program), name));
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
	free(targets->description);
}

bool targets_include_children(const struct targets *targets)
{
	return targets->kind == TARGET_COMMAND || targets->kind == TARGET_PROCESSES;
}

bool targets_have_exited(const struct targets *targets)
{
	const u32_vector *ids = targets->kind == TARGET_THREADS ? &targets->tids : &targets->pids;
	struct procfs_stat stat;

	vector_for_each (id, ids) {
		uint32_t tid = targets->kind == TARGET_THREADS ? *id : procfs_live_thread(*id);

		if (procfs_read_stat(tid, tid, &stat) && stat.state != 'Z')
			return false;
	}
	return ids->count;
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
