#include "record/counters/quota.h"

#include <mntent.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/file.h"

enum {
	PERIODS,
	NANOSECONDS
};

static const struct trace_series all_series[QUOTA_SERIES] = {
	[PERIODS] = { .name = "throttled-periods", .unit = "", TRACE_SERIES_AMOUNT, 1 },
	[NANOSECONDS] = { .name = "throttled-time",
			  .unit = "msec",
			  TRACE_SERIES_AMOUNT,
			  1.0 / NS_PER_MS },
};

static const struct {
	const char *start;
	int series;
	uint64_t factor;
} lines[] = {
	{ "\nnr_throttled ", PERIODS, 1 },
	{ "\nthrottled_usec ", NANOSECONDS, NS_PER_US },
	{ "\nthrottled_time ", NANOSECONDS, 1 },
};

char *quota_find_v1_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *path = NULL;

	if (!mounts)
		return NULL;
	for (struct mntent *mount; !path && (mount = getmntent(mounts));) {
		if (!strcmp(mount->mnt_type, "cgroup") && hasmntopt(mount, "cpu"))
			path = string_copy(mount->mnt_dir);
	}
	endmntent(mounts);
	return path;
}

void quota_poll(struct quota *quota, const char *folder, const char *scope,
		const struct cadence *cadence)
{
	AUTO_FREE char *text = quota->is_absent ? NULL : file_read_text("%s/cpu.stat", folder);

	quota->is_absent = !text || !strstr(text, lines->start);
	for (size_t i = 0; !quota->is_absent && i < ARRAY_SIZE(lines); i++) {
		const char *line = strstr(text, lines[i].start);

		if (!line)
			continue;

		uint64_t now = strtoull(line + strlen(lines[i].start), NULL, 10) * lines[i].factor;
		uint64_t *last = &quota->last[lines[i].series];
		struct trace_series series = all_series[lines[i].series];

		series.scope = scope;
		if (cadence)
			cadence_send(cadence, &quota->slots[lines[i].series], series,
				     (struct trace_reading){
					     .value = (int64_t)(now - MIN(now, *last)) });
		*last = now;
	}
}
