/*
 * On Arm the kernel knows only the clock that it asked for, which firmware may undercut when the
 * board is hot or short of power. The probe checks it now and then.
 */
#pragma once

#include "record/meters/cpufreq.h"
#include "record/meters/cpufreq_files.h"

/* Zeroed, it never checks. */
struct cpufreq_audit {
	struct cpufreq_files files;
	struct frequency_series measured;
	bool is_on;
	uint32_t check_count;
	uint32_t mismatch_count;
	struct clock_check {
		uint32_t cpu;
		uint32_t requested_mhz;
		uint32_t measured_mhz;
	} worst;
};

bool cpufreq_is_only_requested(const char *sysfs);

/* It stays off where the probe does not work. */
void cpufreq_audit_init(struct cpufreq_audit *audit, const char *sysfs);
void cpufreq_audit_poll(struct cpufreq_audit *audit, struct meter_context *context);
void cpufreq_audit_deinit(struct cpufreq_audit *audit);
