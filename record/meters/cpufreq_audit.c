#include "record/meters/cpufreq_audit.h"

#include <inttypes.h>

#include "common/clock.h"
#include "common/log.h"
#include "record/meters/clock_probe.h"

#define TOLERANCE 0.1
#define TRIES 3

/* A change of clock takes a while to reach the hardware. */
#define SETTLING_NS (5 * NS_PER_MS)

bool cpufreq_is_only_requested(const char *sysfs)
{
#if defined(__arm__) || defined(__aarch64__)
	return true;
#else
	AUTO_FREE char *arm_core_id =
		string_format("%s/devices/system/cpu/cpu0/regs/identification/midr_el1", sysfs);

	return !access(arm_core_id, F_OK);
#endif
}

void cpufreq_audit_init(struct cpufreq_audit *audit, const char *sysfs)
{
	struct error error;

	audit->measured.name = "measured_frequency";
	audit->is_on =
		cpufreq_files_init(&audit->files, sysfs, &error) && clock_probe_works(&error);
	if (!audit->is_on)
		log_debug("the requested clock is not checked: %s", error.text);
}

static double deviation(const struct clock_check *check)
{
	if (!check->requested_mhz)
		return 0;
	return __builtin_fabs((double)check->measured_mhz / check->requested_mhz - 1);
}

/* A mismatch has to last. False if the request did not stay the same meanwhile. */
static bool check_cpu(const struct cpufreq_files *files, struct clock_check *check)
{
	const struct timespec pause = clock_timespec_of(SETTLING_NS);

	check->requested_mhz = cpufreq_files_current_mhz(files, check->cpu);
	for (int tries = 1; check->requested_mhz; tries++) {
		check->measured_mhz = clock_probe_mhz();
		if (cpufreq_files_current_mhz(files, check->cpu) != check->requested_mhz)
			return false;
		if (deviation(check) <= TOLERANCE || tries == TRIES)
			return check->measured_mhz;
		nanosleep(&pause, NULL);
	}
	return false;
}

void cpufreq_audit_poll(struct cpufreq_audit *audit, struct meter_context *context)
{
	uint32_t before = audit->check_count;

	for (size_t i = 0; audit->is_on && i < audit->files.cpus.count; i++) {
		struct clock_check check = { audit->files.cpus.items[i] };

		if (!cpu_activity_take(context->activity, check.cpu) ||
		    !clock_probe_move_to(check.cpu) || !check_cpu(&audit->files, &check))
			continue;
		frequency_series_report(&audit->measured, &context->outbox, check.cpu,
					clock_now_ns(), check.measured_mhz);
		audit->check_count++;
		audit->mismatch_count += deviation(&check) > TOLERANCE;
		if (deviation(&check) > deviation(&audit->worst))
			audit->worst = check;
	}
	if (audit->mismatch_count && audit->check_count > before)
		outbox_fact(&context->outbox, "cpufreq_mismatch",
			    "%" PRIu32 " of %" PRIu32 " checks; at worst, CPU %" PRIu32
			    " ran at %" PRIu32 " MHz when %" PRIu32 " were requested",
			    audit->mismatch_count, audit->check_count, audit->worst.cpu,
			    audit->worst.measured_mhz, audit->worst.requested_mhz);
}

void cpufreq_audit_deinit(struct cpufreq_audit *audit)
{
	cpufreq_files_deinit(&audit->files);
	frequency_series_deinit(&audit->measured);
}
