#include "common/interrupt.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t has_come;

static void note_interrupt(int number)
{
	has_come = true;
}

void interrupt_catch_first(void)
{
	struct sigaction action = { .sa_handler = note_interrupt,
				    .sa_flags = SA_RESETHAND | SA_RESTART };

	sigaction(SIGINT, &action, NULL);
}

bool interrupt_has_come(void)
{
	return has_come;
}
