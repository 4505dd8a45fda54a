#include "record/sources/cpu_wide.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/log.h"
#include "record/cpus.h"
#include "record/procfs.h"

#define CHECK_INTERVAL_NS (50 * NS_PER_MS)

/* The kernel's PROC_PID_INIT_INO. */
#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU

static struct collector *collector_of(const struct cpu_wide *wide)
{
	return wide->events->decoder->collector;
}

/* A cgroup's events cover its descendants, which would be sampled twice if they had their own. */
static bool is_within_another(const struct targets *targets, const struct cgroup *cgroup)
{
	vector_for_each (other, &targets->cgroups) {
		if (other != cgroup && cgroup_is_within(cgroup->path, other->path))
			return true;
	}
	return false;
}

static bool find_scopes(struct cpu_wide *wide, struct error *error)
{
	const struct targets *targets = wide->targets;

	if (targets->kind != TARGET_CGROUPS)
		vector_push(&wide->scopes, { .cgroup_fd = -1 });
	vector_for_each (cgroup, &targets->cgroups) {
		if (is_within_another(targets, cgroup))
			continue;

		int fd = cgroup_open(&targets->cgroup_tree, cgroup->path);

		if (fd < 0)
			return error_set(error, "cannot open cgroup %s: %m", cgroup->path);
		vector_push(&wide->scopes, { .cgroup = cgroup, .cgroup_fd = fd });
	}
	return true;
}

static bool open_in_scopes(struct cpu_wide *wide, const struct planned_event *planned,
			   const struct cpu_rings *cpu, struct error *error)
{
	const struct cgroup_tree *tree = &wide->targets->cgroup_tree;

	if (planned->is_for_bystanders)
		return perf_events_open(wide->events, planned, &(struct event_scope){ 0 }, cpu,
					error);
	if (!targets_cover_cpu(wide->targets, cpu->cpu))
		return true;
	vector_for_each (scope, &wide->scopes) {
		if (scope->cgroup && cgroup_id(tree, scope->cgroup->path) != scope->cgroup->id)
			continue;
		if (!perf_events_open(wide->events, planned, scope, cpu, error))
			return false;
	}
	return true;
}

/* Leaves `*watch_fd` at -1, for another try, unless the CPU was online all through. */
static bool open_cpu(struct cpu_wide *wide, const struct cpu_rings *cpu, int *watch_fd,
		     struct error *error)
{
	AUTO_CLOSE int fd = cpus_watch(cpu->cpu);

	if (fd < 0)
		return true;
	vector_for_each (planned, &wide->plan->events) {
		size_t before = wide->events->all.count;

		if (!open_in_scopes(wide, planned, cpu, error)) {
			*watch_fd = memory_take_fd(&fd);
			return false;
		}
		/* A CPU's folder appears a moment before it takes events. */
		if (planned->is_for_bystanders && wide->events->all.count == before)
			return true;
	}
	*watch_fd = memory_take_fd(&fd);
	return true;
}

static void attach_threads(const struct cpu_wide *wide, uint32_t pid)
{
	/* Otherwise only those that go on to run where we look will be in the trace. */
	bool wants_sleepers = collector_of(wide)->waits && wide->targets->kind == TARGET_CGROUPS;
	AUTO_VECTOR u32_vector tids = { 0 };

	procfs_list_threads(pid, &tids);
	vector_for_each (tid, &tids) {
		AUTO_FREE char *cgroup =
			wide->targets->kind == TARGET_CGROUPS ? cgroup_of_thread(*tid) : NULL;

		if (targets_cover_cgroup(wide->targets, cgroup ? cgroup : ""))
			tasks_attach(&collector_of(wide)->tasks, pid, *tid, wants_sleepers);
	}
}

static void note_pid_namespace(void)
{
	struct stat status;

	if (!stat("/proc/self/ns/pid", &status) && status.st_ino != INITIAL_PID_NAMESPACE)
		log_note("tasks outside this pid namespace have the id 0 here, and look like idle "
			 "time; record from the host to tell them apart");
}

bool cpu_wide_open(struct cpu_wide *wide, struct error *error)
{
	struct collector *collector = collector_of(wide);
	AUTO_VECTOR u32_vector pids = { 0 };

	if (collector->waits && wide->targets->kind == TARGET_CPUS)
		return error_usage(error,
				   "--off-cpu cannot be used with -C, since a thread that leaves "
				   "these CPUs may be running on others; use -a");
	collector->modules.opens_late = true;
	wide->occupancy = (struct occupancy){ &collector->tasks, wide->targets };
	wide->events->decoder->intercept = occupancy_observe;
	wide->events->decoder->context = &wide->occupancy;
	if (!find_scopes(wide, error))
		return false;
	vector_for_each (cpu, &wide->rings->cpus) {
		vector_push(&wide->watch_fds, -1);
		if (!open_cpu(wide, cpu, &vector_last(&wide->watch_fds), error))
			return false;
	}
	procfs_list_processes(&pids);
	vector_for_each (pid, &pids)
		attach_threads(wide, *pid);
	if (wide->targets->kind == TARGET_SYSTEM)
		outbox_fact(&collector->outbox, "system_wide", "yes");
	if (wide->targets->kind != TARGET_CGROUPS)
		note_pid_namespace();
	return true;
}

static void check_cpu(struct cpu_wide *wide, const struct cpu_rings *cpu, int *watch_fd)
{
	struct error error;

	if (*watch_fd >= 0 && cpus_has_stayed_online(*watch_fd))
		return;
	if (*watch_fd >= 0) {
		close(memory_take_fd(watch_fd));
		perf_events_close_cpu(wide->events, cpu->cpu);
	}
	occupancy_vacate(&wide->occupancy, cpu->cpu);
	if (!open_cpu(wide, cpu, watch_fd, &error))
		log_error("warning: CPU %" PRIu32 " has come online, but %s", cpu->cpu, error.text);
	if (*watch_fd < 0)
		return;
	vector_for_each (event, &wide->events->all) {
		if (event->cpu == cpu->cpu)
			ioctl(event->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
	/* It has run unobserved for a moment. */
	collector_doubt_maps(collector_of(wide));
	log_debug("CPU %" PRIu32 " has come online", cpu->cpu);
}

void cpu_wide_check(struct cpu_wide *wide, uint64_t time_ns)
{
	if (wide->targets->kind == TARGET_CGROUPS)
		occupancy_find_leavers(&wide->occupancy, time_ns);
	if (time_ns < wide->checked_ns + CHECK_INTERVAL_NS)
		return;
	wide->checked_ns = time_ns;
	for (size_t i = 0; i < wide->watch_fds.count; i++)
		check_cpu(wide, &wide->rings->cpus.items[i], &wide->watch_fds.items[i]);
}

void cpu_wide_deinit(struct cpu_wide *wide)
{
	vector_for_each (scope, &wide->scopes)
		memory_close_at(&scope->cgroup_fd);
	vector_for_each (fd, &wide->watch_fds)
		memory_close_at(fd);
	vector_deinit(&wide->scopes);
	vector_deinit(&wide->watch_fds);
	occupancy_deinit(&wide->occupancy);
}
