#include "record/meters/cpufreq_files.h"

#include <fcntl.h>
#include <inttypes.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "common/file.h"
#include "common/parse.h"
#include "record/cpus.h"

#define POLICY_FILE "%s/devices/system/cpu/cpu%" PRIu32 "/cpufreq/%s"
#define FIRST_CPUINFO_SIZE 8192
#define CPUID_FREQUENCY_LEAF 0x16

/* x86 derives its BogoMIPS, which have two decimals, from the rate of the TSC. */
#define KHZ_PER_BOGOMIPS 500
#define BOGOMIPS_PRECISION_KHZ 6
#define NEAR_CAP_PERCENT 2

static void find_nominal_rates(struct cpufreq_files *files)
{
#ifdef __x86_64__
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	char text[FIRST_CPUINFO_SIZE] = "";
	const char *line = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, "\nbogomips") : NULL;
	const char *value = line ? strchr(line, ':') : NULL;
	unsigned int base_mhz;
	unsigned int unused;

	if (value)
		files->tsc_khz = (uint32_t)(strtod(value + 1, NULL) * KHZ_PER_BOGOMIPS);
	if (__get_cpuid(CPUID_FREQUENCY_LEAF, &base_mhz, &unused, &unused, &unused))
		files->base_khz = base_mhz * KHZ_PER_MHZ;
	files->kernel_measures = strstr(text, " aperfmperf");
#endif
}

bool cpufreq_files_init(struct cpufreq_files *files, const char *sysfs, struct error *error)
{
	*files = (struct cpufreq_files){ .sysfs = sysfs };
	if (!cpus_read(sysfs, "present", &files->cpus, error) &&
	    !cpus_read(sysfs, "online", &files->cpus, error))
		return false;
	vector_for_each (cpu, &files->cpus) {
		AUTO_FREE char *folder = string_format(POLICY_FILE, sysfs, *cpu, "");

		if (!access(folder, F_OK)) {
			find_nominal_rates(files);
			return true;
		}
	}
	return error_set(error,
			 "no CPU has a cpufreq driver in %s, as in most virtual machines; on real "
			 "hardware, load one",
			 sysfs);
}

void cpufreq_files_deinit(struct cpufreq_files *files)
{
	vector_deinit(&files->cpus);
}

char *cpufreq_files_text(const struct cpufreq_files *files, uint32_t cpu, const char *name)
{
	return file_read_text(POLICY_FILE, files->sysfs, cpu, name);
}

static uint32_t read_khz(const struct cpufreq_files *files, uint32_t cpu, const char *name)
{
	uint64_t khz;

	return file_read_number(&khz, POLICY_FILE, files->sysfs, cpu, name) && khz <= INT32_MAX
		       ? (uint32_t)khz
		       : 0;
}

uint32_t cpufreq_files_mhz(const struct cpufreq_files *files, uint32_t cpu, const char *name)
{
	return read_khz(files, cpu, name) / KHZ_PER_MHZ;
}

static bool is_near(uint32_t khz, uint32_t other_khz, uint32_t tolerance_khz)
{
	return other_khz && khz + tolerance_khz >= other_khz && khz <= other_khz + tolerance_khz;
}

/* A CPU can also truly run at its nominal rate: it is one of the driver's steps, or turbo is off.
 */
static bool can_run_at(const struct cpufreq_files *files, uint32_t cpu, uint32_t khz)
{
	AUTO_FREE char *text = cpufreq_files_text(files, cpu, "scaling_available_frequencies");
	AUTO_VECTOR u32_vector steps = { 0 };
	struct error ignored;

	return (text && parse_id_list(text, INT32_MAX, &steps, &ignored) &&
		id_list_has(&steps, khz)) ||
	       (files->kernel_measures && is_near(khz, read_khz(files, cpu, "scaling_max_freq"),
						  khz / 100 * NEAR_CAP_PERCENT));
}

uint32_t cpufreq_files_current_mhz(const struct cpufreq_files *files, uint32_t cpu)
{
	uint32_t khz = read_khz(files, cpu, "scaling_cur_freq");
	bool is_nominal = is_near(khz, files->tsc_khz, BOGOMIPS_PRECISION_KHZ) ||
			  is_near(khz, files->base_khz, 0);

	return is_nominal && !can_run_at(files, cpu, khz) ? 0 : khz / KHZ_PER_MHZ;
}
