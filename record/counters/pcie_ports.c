#include "record/counters/pcie_ports.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "common/file.h"
#include "common/parse.h"
#include "record/events/pmu.h"

#define LONGEST_FIELD 8
#define FUNCTION_BITS 3
#define DEVFN_BITS 8
#define LAST_DEVICE 31
#define LAST_BUS 255
#define HISILICON_PORTS_PER_CORE 8

/* Both kinds count words of 4 bytes. */
#define MB_PER_COUNT (4.0 / (1 << 20))

/* A Skylake stack has 4 channels, in a field of 8 bits. Later ones have 8, in a field of 12. */
#define SKYLAKE_CHANNEL_BITS 8
#define SKYLAKE_CHANNELS 0x0f
#define LATER_CHANNELS 0xff

struct direction {
	const char *name;
	const char *terms;
};

/* By code, because older kernels lack some of the aliases. */
static const struct direction hisilicon_directions[] = {
	{ "Inbound MWR", "event=0x0104" },
	{ "Inbound MRD", "event=0x0804" },
	{ "Inbound CPL", "event=0x2004" },
	{ "Outbound MWR", "event=0x0105" },
	{ "Outbound MRD", "event=0x0405" },
	{ "Outbound CPL", "event=0x1005" },
	{ 0 },
};

static const struct direction intel_directions[] = {
	{ "Inbound Read", "event=0x83,umask=0x04" },
	{ "Inbound Write", "event=0x83,umask=0x01" },
	{ "Outbound Read", "event=0xc0,umask=0x04" },
	{ "Outbound Write", "event=0xc0,umask=0x01" },
	{ 0 },
};

bool pcie_address_parse(const char *text, struct pcie_address *address)
{
	uint32_t fields[4];
	char shape[ARRAY_SIZE(fields) + 1] = "";
	size_t count = 0;

	do {
		size_t length = strspn(text, HEX_DIGITS);

		if (!length || length > LONGEST_FIELD || count == ARRAY_SIZE(fields))
			return false;
		fields[count] = (uint32_t)strtoul(text, NULL, 16);
		text += length;
		shape[count++] = *text;
	} while (*text++);
	if (!strcmp(shape, ":")) {
		*address = (struct pcie_address){ fields[0], fields[1], PCIE_WHOLE_BUS };
		return address->bus <= LAST_BUS;
	}
	if (strcmp(shape, "::.") != 0 && strcmp(shape, ":.") != 0)
		return false;

	uint32_t device = fields[count - 2];
	uint32_t function = fields[count - 1];

	*address = (struct pcie_address){ count == ARRAY_SIZE(fields) ? fields[0] : 0,
					  fields[count - 3], device << FUNCTION_BITS | function };
	return address->bus <= LAST_BUS && device <= LAST_DEVICE && !(function >> FUNCTION_BITS);
}

static void find_hisilicon_ports(const char *sysfs, const char *pmu, pcie_port_list *ports)
{
	CLEANUP(string_vector_deinit) string_vector devices = { 0 };
	struct pcie_address address;
	uint64_t first = 0;
	uint64_t last = UINT64_MAX;
	uint64_t bus;

	if (!file_read_number(&bus, PMU_PATH "/bus", sysfs, pmu))
		return;
	/* Older drivers lack these. */
	file_read_number(&first, PMU_PATH "/bdf_min", sysfs, pmu);
	file_read_number(&last, PMU_PATH "/bdf_max", sysfs, pmu);
	file_list(&devices, "%s/bus/pci/devices", sysfs);
	vector_for_each (device, &devices) {
		if (!pcie_address_parse(*device, &address) || address.devfn == PCIE_WHOLE_BUS)
			continue;

		uint64_t bdf = address.bus << DEVFN_BITS | address.devfn;

		if (address.bus == bus && bdf >= first && bdf <= last)
			vector_push(ports, { address, string_copy(*device), string_copy(pmu) });
	}
}

/* A die that lacks the stack has no file, and later dies may still have one. */
static void find_intel_stacks(const char *sysfs, const char *pmu, pcie_port_list *ports)
{
	CLEANUP(string_vector_deinit) string_vector files = { 0 };
	struct pcie_address address;

	file_list(&files, PMU_PATH, sysfs, pmu);
	vector_for_each (file, &files) {
		if (fnmatch("die[0-9]*", *file, 0))
			continue;

		AUTO_FREE char *text = file_read_text(PMU_PATH "/%s", sysfs, pmu, *file);

		if (text && pcie_address_parse(text, &address) && address.devfn == PCIE_WHOLE_BUS)
			vector_push(ports, { address, string_copy(text), string_copy(pmu),
					     (uint32_t)strtoul(*file + strlen("die"), NULL, 10) });
	}
}

static int compare_ports(const void *a, const void *b)
{
	return strcmp(((const struct pcie_port *)a)->name, ((const struct pcie_port *)b)->name);
}

bool pcie_ports_find(const char *sysfs, pcie_port_list *ports, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector pmus = { 0 };
	const char *seen = NULL;

	pmu_list(sysfs, &pmus);
	vector_for_each (pmu, &pmus) {
		if (!fnmatch("hisi_pcie[0-9]*_core[0-9]*", *pmu, 0))
			find_hisilicon_ports(sysfs, *pmu, ports);
		else if (!fnmatch("uncore_iio_[0-9]*", *pmu, 0))
			find_intel_stacks(sysfs, *pmu, ports);
		else
			continue;
		seen = *pmu;
	}
	vector_sort(ports, compare_ports);
	if (seen)
		return ports->count ||
		       error_set(error,
				 "there are PCIe PMUs such as %s, but sysfs ties no port to them",
				 seen);
	return error_set(error,
			 "this machine has no PCIe PMU (hisi_pcie* or uncore_iio_*); that "
			 "takes a HiSilicon or Intel Xeon server, not a virtual machine, and "
			 "the module hisi_pcie_pmu or intel_uncore");
}

void pcie_port_list_deinit(pcie_port_list *ports)
{
	vector_for_each (port, ports) {
		free(port->name);
		free(port->pmu);
	}
	vector_deinit(ports);
}

char *pcie_port_describe(const struct pcie_port *port)
{
	return port->address.devfn == PCIE_WHOLE_BUS
		       ? string_format("S%" PRIu32 "-%s<%s>", port->die, port->pmu, port->name)
		       : string_format("%s<%s>", port->pmu, port->name);
}

/* The terms that choose all of the port's traffic, and no other. */
static char *filter_terms(const struct pcie_port *port, const char *sysfs, struct error *error)
{
	uint32_t device = port->address.devfn >> FUNCTION_BITS;
	struct pmu_format format;

	if (port->address.devfn != PCIE_WHOLE_BUS)
		return string_format("port=%u", 1U << 2 * (device % HISILICON_PORTS_PER_CORE));
	if (!pmu_read_format(sysfs, port->pmu, "ch_mask", &format, error))
		return NULL;
	return string_format("fc_mask=7,ch_mask=%d",
			     __builtin_popcountll(format.mask) > SKYLAKE_CHANNEL_BITS
				     ? LATER_CHANNELS
				     : SKYLAKE_CHANNELS);
}

bool pcie_port_add_events(const struct pcie_port *port, const char *sysfs, event_list *events,
			  struct error *error)
{
	AUTO_FREE char *filter = filter_terms(port, sysfs, error);
	const struct direction *direction =
		port->address.devfn == PCIE_WHOLE_BUS ? intel_directions : hisilicon_directions;

	for (; filter && direction->name; direction++) {
		AUTO_FREE char *terms = string_format("%s,%s", direction->terms, filter);
		struct event_spec *spec = event_list_add(events, direction->name);

		if (!pmu_parse_event(sysfs, port->pmu, terms, spec, error))
			return false;
		if (!spec->is_uncore || port->die >= spec->cpus.count)
			return error_set(error, "the cpumask of %s has no CPU for it", port->pmu);
		*spec->cpus.items = spec->cpus.items[port->die];
		spec->cpus.count = 1;
		spec->group = 1;
		spec->scale = MB_PER_COUNT;
		memcpy(spec->unit, "MB", sizeof("MB"));
	}
	return filter;
}
