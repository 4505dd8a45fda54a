/*
 * Gets a new file and its name onto the disk, because the device may be about to crash. A busy disk
 * can take many seconds over that, and blocks that waited in memory meanwhile would die with `rec`;
 * so it happens in the background. On failure, errno has the cause.
 */
#pragma once

#include <aio.h>
#include <stdbool.h>

/* Zeroed is idle. */
struct disk_sync {
	struct aiocb file;
	struct aiocb folder;
	bool has_started;
};

bool disk_sync_is_busy(const struct disk_sync *sync);

/* Fails if the previous one did. `folder_fd` may be -1. */
bool disk_sync_start(struct disk_sync *sync, int fd, int folder_fd);

/* Call before closing the file. */
bool disk_sync_wait(struct disk_sync *sync);
