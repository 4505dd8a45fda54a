#include "record/cpus.h"

#include <fcntl.h>
#include <inttypes.h>

#include "common/file.h"
#include "common/parse.h"
#include "format/trace.h"

bool cpus_read(const char *sysfs, const char *list, u32_vector *cpus, struct error *error)
{
	AUTO_FREE char *path = string_format("%s/devices/system/cpu/%s", sysfs, list);
	AUTO_FREE char *text = file_read_text("%s", path);

	if (!text)
		return error_set(error, "cannot read %s: %m; is sysfs mounted there?", path);
	if (parse_id_list(text, TRACE_MAX_CPUS - 1, cpus, error))
		return true;
	error->is_usage = false;
	return error_wrap(error, "cannot read %s", path);
}

/* The kernel removes a CPU's topology folder when it goes, and makes a new one when it returns. */
int cpus_watch(uint32_t cpu)
{
	AUTO_FREE char *path = string_format(
		SYSFS_DEFAULT "/devices/system/cpu/cpu%" PRIu32 "/topology/core_id", cpu);

	return open(path, O_RDONLY | O_CLOEXEC);
}

bool cpus_has_stayed_online(int watch_fd)
{
	char text[sizeof("-2147483648\n")];

	return pread(watch_fd, text, sizeof(text), 0) > 0;
}
