#include "report/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>

#include "common/log.h"

struct debuginfod {
	void *client;
	int (*find)(void *client, const char *build_id, int length, char **path);
	void (*end)(void *client);
	bool has_failed;
};

struct debuginfod *debuginfod_open(struct error *error)
{
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (!servers || !*servers) {
		error_set(error, "--debuginfod needs the servers' addresses in DEBUGINFOD_URLS");
		return NULL;
	}

	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	void *client = begin ? begin() : NULL;

	if (!client) {
		error_set(error, "--debuginfod needs libdebuginfod (Debian: libdebuginfod1): %s",
			  begin ? "it failed to start" : dlerror());
		return NULL;
	}

	struct debuginfod *debuginfod = memory_new(struct debuginfod);

	*debuginfod = (struct debuginfod){ client, dlsym(library, "debuginfod_find_debuginfo"),
					   dlsym(library, "debuginfod_end") };
	return debuginfod;
}

void debuginfod_close(struct debuginfod *debuginfod)
{
	if (debuginfod)
		debuginfod->end(debuginfod->client);
	free(debuginfod);
}

struct elf_file *debuginfod_fetch(struct debuginfod *debuginfod, const char *build_id)
{
	/* The id comes from a trace, and goes into an address and a file name. */
	if (build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;

	int fd = debuginfod->find(debuginfod->client, build_id, 0, NULL);

	if (fd < 0 && fd != -ENOENT && !debuginfod->has_failed) {
		log_error("warning: cannot fetch names from debuginfod: %s", strerror(-fd));
		debuginfod->has_failed = true;
	}
	return fd < 0 ? NULL : elf_file_from_fd(fd);
}
