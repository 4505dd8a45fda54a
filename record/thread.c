#include "record/thread.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/log.h"

#define PROMPT_NICENESS (-15)
#define PROMPT_SLICE_NS 300000

/* The kernel's `struct sched_attr`, whose header clashes with the C library's. */
struct schedule {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t niceness;
	uint32_t priority;
	uint64_t slice_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
};

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, run, argument);

	if (failure) {
		log_error("cannot start a thread: %s; see ulimit -u and -v", strerror(failure));
		exit(EXIT_FAILURE);
	}
	pthread_setname_np(thread, name);
	return thread;
}

void thread_make_prompt(void)
{
	struct schedule schedule = { 0 };

	/* From Linux 6.12, a waking thread with a shorter slice need not wait for a tick. */
	if (!syscall(SYS_sched_getattr, 0, &schedule, sizeof(schedule), 0) &&
	    schedule.policy == SCHED_OTHER) {
		schedule.slice_ns = PROMPT_SLICE_NS;
		syscall(SYS_sched_setattr, 0, &schedule, 0);
	}
	setpriority(PRIO_PROCESS, 0, PROMPT_NICENESS);
}
