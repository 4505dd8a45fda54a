#include "record/perf_open.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "common/file.h"
#include "record/cgroups.h"
#include "record/procfs.h"

#define SYSCTL_FOLDER "/proc/sys/kernel/"
#define GRANT "run as root, or grant CAP_PERFMON"

/* The levels of perf_event_paranoid at which an ordinary user may still do each. */
enum {
	PARANOID_CPUS = 0,
	PARANOID_KERNEL = 1,
	PARANOID_OWN_TASKS = 2
};

int perf_open(struct perf_event_attr *attr, int pid, int cpu, int group_fd, unsigned long flags)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

static bool can_open(struct perf_event_attr attr, bool excludes_kernel)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.disabled = true;
	attr.exclude_kernel = excludes_kernel;
	attr.exclude_hv = true;

	AUTO_CLOSE int fd = perf_open(&attr, 0, -1, -1, 0);

	return fd >= 0;
}

bool perf_probe(struct perf_abilities *abilities, struct error *error)
{
	if (!can_open((struct perf_event_attr){ 0 }, true))
		return perf_explain(&(struct perf_event_attr){ .exclude_kernel = true }, 0,
				    error) ||
		       error_wrap(error, "cannot use perf events");
	*abilities = (struct perf_abilities){
		.sees_kernel = can_open((struct perf_event_attr){ 0 }, false),
		.has_build_ids =
			can_open((struct perf_event_attr){ .mmap2 = true, .build_id = true }, true),
		.has_lost_counts =
			can_open((struct perf_event_attr){ .read_format = PERF_FORMAT_LOST }, true),
		.has_switch_records =
			can_open((struct perf_event_attr){ .context_switch = true }, true),
		.has_inherit_thread = can_open(
			(struct perf_event_attr){ .inherit = true, .inherit_thread = true }, true),
		.has_cgroup_ids =
			!cgroup_ids_may_be_wrong() &&
			can_open((struct perf_event_attr){ .sample_type = PERF_SAMPLE_CGROUP,
							   .cgroup = true },
				 true),
	};
	return true;
}

static bool explain_filter(struct error *error)
{
	return error_set(error,
			 "a seccomp filter, such as a container's, blocks perf_event_open; "
			 "start the container with --cap-add PERFMON, or record from the host");
}

static bool explain_refusal(const struct perf_event_attr *attr, int tid, int cause,
			    struct error *error)
{
	AUTO_FREE char *text = file_read_text(SYSCTL_FOLDER "perf_event_paranoid");
	long level = text ? strtol(text, NULL, 10) : PARANOID_OWN_TASKS;
	long needed = tid < 0                ? PARANOID_CPUS
		      : attr->exclude_kernel ? PARANOID_OWN_TASKS
					     : PARANOID_KERNEL;
	struct procfs_status target;

	/* The kernel's own checks answer EACCES; filters answer EPERM. */
	if (cause == EPERM && !tid && prctl(PR_GET_SECCOMP) > 0)
		return explain_filter(error);
	if (tid > 0 && geteuid() && procfs_read_status((uint32_t)tid, &target) &&
	    target.uid != geteuid())
		return error_set(error, "it belongs to another user; " GRANT);
	if (level > needed)
		return error_set(
			error,
			"kernel.perf_event_paranoid is %ld, and without privilege this needs "
			"%ld or less; " GRANT ", or: sudo sysctl kernel.perf_event_paranoid=%ld",
			level, needed, needed);
	if (tid > 0)
		return error_set(error, "it may not be traced, as when it is setuid, has more "
					"capabilities than we do, or is not dumpable; " GRANT);
	return error_set(error,
			 "permission denied, perhaps by a security module such as SELinux; " GRANT);
}

static bool explain_descriptors(struct error *error)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return error_set(
		error,
		"out of file descriptors: each thread needs some for each CPU, and the hard "
		"limit is %" PRIu64 "; raise it (ulimit -Hn), or record fewer threads",
		(uint64_t)limit.rlim_max);
}

bool perf_explain(const struct perf_event_attr *attr, int tid, struct error *error)
{
	int cause = errno;

	switch (cause) {
	case EACCES:
	case EPERM:
		return explain_refusal(attr, tid, cause, error);
	case ENOSYS:
		if (prctl(PR_GET_SECCOMP) > 0)
			return explain_filter(error);
		return error_set(error, "this kernel was built without CONFIG_PERF_EVENTS");
	case ESRCH:
		return error_set(error, "it has exited");
	case EMFILE:
	case ENFILE:
		return explain_descriptors(error);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return error_set(error,
				 "this machine does not support the event (virtual machines "
				 "often have no hardware counters); cpu-clock works everywhere");
	case EBUSY:
		return error_set(error, "another program has taken the counters for itself");
	case EINVAL:
		return error_set(error,
				 "the kernel does not accept this event with these settings");
	default:
		return error_set(error, "%s", strerror(cause));
	}
}

bool perf_explain_cgroup(const struct perf_event_attr *attr, struct error *error)
{
	if (errno == EINVAL)
		return error_set(error, "this kernel was built without CONFIG_CGROUP_PERF");
	if (errno == ENOENT)
		return error_set(error,
				 "it has been removed, or perf events do not reach it yet; on some "
				 "kernels they do once a controller has been enabled: echo +cpu >"
				 "/sys/fs/cgroup/cgroup.subtree_control");
	return perf_explain(attr, -1, error);
}

bool perf_has_hung_up(int fd)
{
	struct pollfd state = { .fd = fd };

	return poll(&state, 1, 0) > 0 && (state.revents & POLLHUP);
}
