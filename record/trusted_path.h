/* Resolves the output's path without following a symbolic link that someone else planted. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct sudo_caller {
	uid_t uid;
	gid_t gid;
};

bool sudo_caller_find(struct sudo_caller *caller);

/* Root, we, or the caller of sudo. */
bool trusted_owner(uid_t uid);

/* Opens the folder that holds the file, and gives the file's name in it, to be freed. Else -1. */
int trusted_path_resolve(const char *path, char **name, struct error *error);
