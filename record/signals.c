#include "record/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t stop_signals(void)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	/* Under nohup it stays ignored. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	return set;
}

int signals_catch(void)
{
	sigset_t set = stop_signals();

	/* A closed pipe and a file size limit then show as errors of write. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* If our parent ignored this, the command's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct signal_requests signals_read(int fd)
{
	struct signal_requests requests = { 0 };
	struct signalfd_siginfo info;

	while (read(fd, &info, sizeof(info)) == sizeof(info)) {
		requests.dump |= info.ssi_signo == SIGUSR1;
		requests.stop |= info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGCHLD;
	}
	return requests;
}

bool signals_stop_is_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
	       sigismember(&pending, SIGHUP);
}

void signals_release(int fd)
{
	sigset_t set = stop_signals();

	sigdelset(&set, SIGINT);
	signals_read(fd);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}
