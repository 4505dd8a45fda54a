#include "record/disk_sync.h"

#include <errno.h>
#include <fcntl.h>

#include "common/memory.h"

static void start(struct aiocb *request, int fd)
{
	*request = (struct aiocb){ .aio_fildes = fd, .aio_sigevent.sigev_notify = SIGEV_NONE };
	aio_fsync(O_DSYNC, request);
}

static int wait_for(const struct aiocb *request)
{
	while (aio_error(request) == EINPROGRESS)
		aio_suspend(&request, 1, NULL);
	return aio_error(request);
}

bool disk_sync_is_busy(const struct disk_sync *sync)
{
	return aio_error(&sync->file) == EINPROGRESS || aio_error(&sync->folder) == EINPROGRESS;
}

bool disk_sync_start(struct disk_sync *sync, int fd, int folder_fd)
{
	if (!disk_sync_wait(sync))
		return false;
	start(&sync->file, fd);
	if (!sync->has_started)
		start(&sync->folder, openat(folder_fd, ".", O_RDONLY | O_CLOEXEC));
	sync->has_started = true;
	return true;
}

bool disk_sync_wait(struct disk_sync *sync)
{
	if (!sync->has_started)
		return true;
	wait_for(&sync->folder);
	memory_close_at(&sync->folder.aio_fildes);
	sync->folder.aio_fildes = -1;
	errno = wait_for(&sync->file);
	/* Some file systems have nothing to sync, and a thread may not have been available. */
	return !errno || errno == EINVAL || errno == EROFS || errno == EAGAIN;
}
