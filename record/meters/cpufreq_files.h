/* Each CPU's cpufreq folder in sysfs. */
#pragma once

#include "common/error.h"
#include "common/vector.h"

#define KHZ_PER_MHZ 1000

struct cpufreq_files {
	const char *sysfs;
	u32_vector cpus; /* offline ones too */

	/* What an x86 kernel may give as the current clock when it does not know; else 0. */
	uint32_t tsc_khz;
	uint32_t base_khz;
	bool kernel_measures;
};

/* Fails if no CPU has such a folder. Call `deinit` either way. */
bool cpufreq_files_init(struct cpufreq_files *files, const char *sysfs, struct error *error);
void cpufreq_files_deinit(struct cpufreq_files *files);

/* NULL, or 0, where the CPU is offline or has no driver. */
char *cpufreq_files_text(const struct cpufreq_files *files, uint32_t cpu, const char *name);
uint32_t cpufreq_files_mhz(const struct cpufreq_files *files, uint32_t cpu, const char *name);

/* From `scaling_cur_freq`; also 0 where that is only a nominal figure. */
uint32_t cpufreq_files_current_mhz(const struct cpufreq_files *files, uint32_t cpu);
