/*
 * The guest's end of the channel to the host: runs shell commands, one at a time.
 *
 * A command's three standard streams are memory files and not pipes, so nothing can block, and a
 * process left in the background does not hold up the reply. channel.py is the other end.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	STREAM_COUNT = 3,
	CHUNK_SIZE = 1 << 16,
	SIGNAL_STATUS_BASE = 128,
	CANNOT_RUN = 127
};

/* Followed by the command and its input. One without a command cancels the running command. */
struct request {
	uint32_t uid;
	uint32_t command_size;
	uint32_t input_size;
};

/* Followed by the standard output and the standard error. */
struct reply {
	uint32_t status;
	uint32_t output_size;
	uint32_t error_size;
};

static void read_exactly(int fd, void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = read(fd, (char *)buffer + done, size - done);

		if (count <= 0)
			errx(EXIT_FAILURE, "the host has gone");
		done += count;
	}
}

static void write_exactly(int fd, const void *buffer, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t count = write(fd, (const char *)buffer + done, size - done);

		if (count < 0)
			err(EXIT_FAILURE, "cannot write");
		done += count;
	}
}

static void receive_stream(int port, int stream, size_t size)
{
	char chunk[CHUNK_SIZE];

	while (size) {
		size_t count = size < sizeof(chunk) ? size : sizeof(chunk);

		read_exactly(port, chunk, count);
		write_exactly(stream, chunk, count);
		size -= count;
	}
	lseek(stream, 0, SEEK_SET);
}

static void send_stream(int port, int stream, size_t size)
{
	if (!size)
		return;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, stream, 0);

	if (bytes == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map a command's output");
	write_exactly(port, bytes, size);
	munmap(bytes, size);
}

static uint32_t stream_size(int stream)
{
	struct stat status;

	if (fstat(stream, &status))
		err(EXIT_FAILURE, "cannot measure a command's output");
	return status.st_size;
}

static pid_t start_command(const char *command, uid_t uid, const int streams[STREAM_COUNT])
{
	pid_t pid = fork();

	if (pid < 0)
		err(EXIT_FAILURE, "cannot fork");
	if (pid)
		return pid;
	setsid();
	for (int fd = 0; fd < STREAM_COUNT; fd++)
		dup2(streams[fd], fd);
	if (setgroups(0, NULL) || setgid(uid) || setuid(uid))
		err(CANNOT_RUN, "cannot become user %u", uid);
	execl("/bin/sh", "sh", "-c", command, NULL);
	err(CANNOT_RUN, "cannot run /bin/sh");
}

/* The host keeps the time limit, since a guest's clock may count instructions. */
static uint32_t await_command(int port, pid_t pid)
{
	struct pollfd ended_or_cancelled[] = {
		{ .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN },
		{ .fd = port, .events = POLLIN },
	};
	int status;

	if (ended_or_cancelled[0].fd < 0 || poll(ended_or_cancelled, 2, -1) < 0)
		err(EXIT_FAILURE, "cannot wait for process %d", pid);
	if (!ended_or_cancelled[0].revents) {
		kill(pid, SIGKILL);
		killpg(pid, SIGKILL);
	}
	close(ended_or_cancelled[0].fd);
	waitpid(pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS_BASE + WTERMSIG(status);
}

static void serve(int port, const struct request *request)
{
	char *command = calloc(request->command_size + 1, 1);
	int streams[STREAM_COUNT];
	struct reply reply;

	if (!command)
		err(EXIT_FAILURE, "cannot hold a command");
	for (int fd = 0; fd < STREAM_COUNT; fd++) {
		streams[fd] = memfd_create("stream", MFD_CLOEXEC);
		/* Appending keeps concurrent writers from overwriting each other. */
		if (streams[fd] < 0 || fcntl(streams[fd], F_SETFL, O_APPEND))
			err(EXIT_FAILURE, "cannot create a stream");
	}
	read_exactly(port, command, request->command_size);
	receive_stream(port, streams[STDIN_FILENO], request->input_size);

	reply.status = await_command(port, start_command(command, request->uid, streams));
	reply.output_size = stream_size(streams[STDOUT_FILENO]);
	reply.error_size = stream_size(streams[STDERR_FILENO]);
	write_exactly(port, &reply, sizeof(reply));
	send_stream(port, streams[STDOUT_FILENO], reply.output_size);
	send_stream(port, streams[STDERR_FILENO], reply.error_size);

	for (int fd = 0; fd < STREAM_COUNT; fd++)
		close(streams[fd]);
	free(command);
}

int main(int argc, char **argv)
{
	const struct reply greeting = { 0 };
	struct request request;

	if (argc != 2)
		errx(EXIT_FAILURE, "usage: agent PORT");
	int port = open(argv[1], O_RDWR | O_CLOEXEC);

	if (port < 0)
		err(EXIT_FAILURE, "cannot open %s", argv[1]);
	write_exactly(port, &greeting, sizeof(greeting));
	while (true) {
		read_exactly(port, &request, sizeof(request));
		if (request.command_size)
			serve(port, &request);
	}
}
