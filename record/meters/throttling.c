#include "record/meters/throttling.h"

#include "common/clock.h"
#include "common/file.h"

#define ZONE_PREFIX "thermal_zone"
#define CELSIUS_PER_UNIT 0.001

/* Drivers report a sensor that is off as colder than this. */
#define ABSOLUTE_ZERO (-273000)

static bool has_zone_named(const struct throttling *throttling, const char *name)
{
	vector_for_each (zone, &throttling->zones) {
		if (!strcmp(zone->name, name))
			return true;
	}
	return false;
}

static void find_zones(struct throttling *throttling, const char *sysfs)
{
	CLEANUP(string_vector_deinit) string_vector entries = { 0 };

	file_list(&entries, "%s/class/thermal", sysfs);
	vector_for_each (entry, &entries) {
		if (strncmp(*entry, ZONE_PREFIX, strlen(ZONE_PREFIX)) != 0)
			continue;

		char *folder = string_format("%s/class/thermal/%s", sysfs, *entry);
		AUTO_FREE char *type = file_read_text("%s/type", folder);
		const char *name = type && *type ? type : *entry;

		vector_push(&throttling->zones,
			    { folder,
			      has_zone_named(throttling, name)
				      ? string_format("%s.%s", name, *entry + strlen(ZONE_PREFIX))
				      : string_copy(name) });
	}
}

void throttling_init(struct throttling *throttling, const char *sysfs)
{
	struct error ignored;

	throttling->tops.name = "max_frequency";
	throttling->caps.name = "frequency_cap";
	if (!cpufreq_files_init(&throttling->files, sysfs, &ignored))
		cpufreq_files_deinit(&throttling->files);
	find_zones(throttling, sysfs);
}

static void report_temperature(struct thermal_zone *zone, struct outbox *outbox, uint64_t time_ns)
{
	AUTO_FREE char *text = file_read_text("%s/temp", zone->folder);
	char *end = NULL;
	int64_t value = text ? strtoll(text, &end, 10) : 0;
	bool is_valid = end && end != text && !*end && value > ABSOLUTE_ZERO;
	const struct trace_series series = { "thermal", zone->name,         "temperature",
					     "C",       TRACE_SERIES_LEVEL, CELSIUS_PER_UNIT };

	if (!zone->slot && !is_valid)
		return;
	if (!zone->slot)
		zone->slot = 1 + outbox_series(outbox, &series, NULL);
	outbox_reading(outbox,
		       &(struct trace_reading){
			       .series = zone->slot - 1,
			       .time_us = time_ns / NS_PER_US,
			       .value = is_valid ? value : 0,
			       .state = is_valid ? TRACE_READING_VALID : TRACE_READING_UNKNOWN,
		       });
}

void throttling_poll(struct throttling *throttling, struct outbox *outbox, uint64_t time_ns)
{
	const struct cpufreq_files *files = &throttling->files;

	vector_for_each (cpu, &files->cpus) {
		frequency_series_report(&throttling->tops, outbox, *cpu, time_ns,
					cpufreq_files_mhz(files, *cpu, "cpuinfo_max_freq"));
		frequency_series_report(&throttling->caps, outbox, *cpu, time_ns,
					cpufreq_files_mhz(files, *cpu, "scaling_max_freq"));
	}
	vector_for_each (zone, &throttling->zones)
		report_temperature(zone, outbox, time_ns);
}

void throttling_deinit(struct throttling *throttling)
{
	vector_for_each (zone, &throttling->zones) {
		free(zone->folder);
		free(zone->name);
	}
	vector_deinit(&throttling->zones);
	frequency_series_deinit(&throttling->tops);
	frequency_series_deinit(&throttling->caps);
	cpufreq_files_deinit(&throttling->files);
}
