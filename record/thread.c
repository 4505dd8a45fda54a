#include "record/thread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "common/log.h"

#define PROMPT_NICENESS (-15)

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;
	int failure = pthread_create(&thread, NULL, run, argument);

	if (failure) {
		log_error("cannot start a thread: %s; see ulimit -u", strerror(failure));
		exit(EXIT_FAILURE);
	}
	pthread_setname_np(thread, name);
	return thread;
}

void thread_make_prompt(void)
{
	/* On Linux, niceness belongs to a thread. */
	setpriority(PRIO_PROCESS, 0, PROMPT_NICENESS);
}
