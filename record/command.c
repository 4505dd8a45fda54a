#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/file.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128

static _Noreturn void run_child(char **argv, int go_fd, int result_fd, bool quiets_stdout)
{
	char go;

	if (read(go_fd, &go, 1) != 1)
		_exit(EXIT_REC_FAILED);
	if (quiets_stdout)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(argv[0], argv);

	int cause = errno;

	file_write_all(result_fd, &cause, sizeof(cause));
	_exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

bool command_fork(struct command *command, char **argv, bool quiets_stdout, struct error *error)
{
	int go[2];
	int result[2];
	pid_t pid = pipe2(go, O_CLOEXEC) || pipe2(result, O_CLOEXEC) ? -1 : fork();

	if (pid < 0)
		return error_set(error, "cannot run %s: %m", argv[0]);
	if (!pid) {
		close(go[1]);
		run_child(argv, go[0], result[1], quiets_stdout);
	}
	/* Ctrl-\ is for the command: a JVM answers it and goes on. */
	signal(SIGQUIT, SIG_IGN);
	close(go[0]);
	close(result[1]);
	*command = (struct command){
		.argv = argv, .pid = pid, .go_fd = go[1], .result_fd = result[0]
	};
	return true;
}

bool command_release(struct command *command, struct error *error)
{
	AUTO_CLOSE int go_fd = memory_take_fd(&command->go_fd);
	AUTO_CLOSE int result_fd = memory_take_fd(&command->result_fd);
	int cause;

	/* A successful exec closes the pipe. */
	if (!file_write_all(go_fd, "", 1) ||
	    read(result_fd, &cause, sizeof(cause)) != sizeof(cause))
		return true;
	command_wait(command);
	command->failed_to_run = true;
	return error_set(error, "cannot run %s: %s", command->argv[0],
			 cause == ENOENT && !strchr(command->argv[0], '/') ? "command not found"
									   : strerror(cause));
}

static void reap(struct command *command, int options)
{
	int status;

	if (!command->pid || waitpid(command->pid, &status, options) != command->pid)
		return;
	command->pid = 0;
	command->status =
		WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

bool command_has_exited(struct command *command)
{
	reap(command, WNOHANG);
	return command->argv && !command->pid;
}

void command_wait(struct command *command)
{
	if (command->argv && command->go_fd >= 0) {
		close(memory_take_fd(&command->go_fd));
		close(memory_take_fd(&command->result_fd));
	}
	reap(command, 0);
}
