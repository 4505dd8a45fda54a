/*
 * HiSilicon PCIe PMUs: see the kernel's Documentation/admin-guide/perf/hisi-pcie-pmu.rst.
 *
 * A port carries its weight times the event's place in `fluxes`, from 1, in MB/s.
 */
#include <linux/bitfield.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "rate_pmu.h"
#include "vendors.h"

#define COUNTERS GENMASK(7, 0)
#define DEVICES_PER_CORE 8
#define EVENT_BITS GENMASK_ULL(15, 0)
#define PAIRED_COUNTER_BIT BIT_ULL(16)
#define PORT_BITS GENMASK_ULL(15, 0)
#define BDF_BITS GENMASK_ULL(31, 16)

static bool bdf_range = true;
module_param(bdf_range, bool, 0444);
MODULE_PARM_DESC(bdf_range, "Show bdf_min and bdf_max, which older kernels lack");

struct core {
	const char *name;
	u8 bus;
	u8 first_device;
	bool on_last_cpu;
	/* By device number, from the first. machines.py creates these ports. */
	unsigned int weights[DEVICES_PER_CORE];
};

static const struct core cores[] = {
	{ "hisi_pcie0_core1", 0x16, 0, false, { [0] = 10, [4] = 70 } },
	{ "hisi_pcie0_core2", 0x16, 8, false, { [2] = 110 } },
	{ "hisi_pcie2_core0", 0x80, 0, true, { [0] = 130 } },
};

static const struct {
	const char *alias;
	u16 code;
} fluxes[] = {
	{ "rx_mwr_flux", 0x0104 }, { "rx_mrd_flux", 0x0804 }, { "rx_cpl_flux", 0x2004 },
	{ "tx_mwr_flux", 0x0105 }, { "tx_mrd_flux", 0x0405 }, { "tx_cpl_flux", 0x1005 },
};

static const struct {
	const char *term;
	const char *bits;
} formats[] = {
	{ "event", "config:0-16" },   { "thr_len", "config1:0-3" },
	{ "thr_mode", "config1:4" },  { "trig_len", "config1:5-8" },
	{ "trig_mode", "config1:9" }, { "len_mode", "config1:10-11" },
	{ "port", "config2:0-15" },   { "bdf", "config2:16-31" },
};

static int core_cpu(const struct core *core)
{
	return core->on_last_cpu ? (int)cpumask_last(cpu_online_mask) : 0;
}

static u16 core_bdf(const struct core *core, unsigned int port)
{
	return PCI_DEVID(core->bus, PCI_DEVFN(core->first_device + port, 0));
}

static bool core_owns_requester(const struct core *core, u16 bdf)
{
	struct pci_dev *device = pci_get_domain_bus_and_slot(0, PCI_BUS_NUM(bdf), bdf & 0xff);
	struct pci_dev *port = device ? pcie_find_root_port(device) : NULL;
	bool owned = port && pci_dev_id(port) >= core_bdf(core, 0) &&
		     pci_dev_id(port) <= core_bdf(core, DEVICES_PER_CORE - 1);

	pci_dev_put(device);
	return owned;
}

static u64 megabytes_per_second(const struct core *core, u16 code, u16 port_mask)
{
	unsigned int weight = 0;

	for (int port = 0; port < DEVICES_PER_CORE; port++) {
		if (port_mask & BIT(2 * port))
			weight += core->weights[port];
	}
	for (int i = 0; i < ARRAY_SIZE(fluxes); i++) {
		if (fluxes[i].code == code)
			return weight * (i + 1);
	}
	return 0;
}

static int plan_event(const struct perf_event *event, const void *unit, struct rate_plan *plan)
{
	const struct perf_event_attr *attr = &event->attr;
	u16 port_mask = FIELD_GET(PORT_BITS, attr->config2);
	u16 code = FIELD_GET(EVENT_BITS, attr->config);

	if (attr->sample_period || event->attach_state & PERF_ATTACH_TASK)
		return -EOPNOTSUPP;
	if (!port_mask && !core_owns_requester(unit, FIELD_GET(BDF_BITS, attr->config2)))
		return -EINVAL;
	if (attr->config & PAIRED_COUNTER_BIT)
		plan->per_second = NSEC_PER_SEC;
	else
		plan->per_second = megabytes_per_second(unit, code, port_mask) * WORDS_PER_MEGABYTE;
	plan->counters = COUNTERS;
	plan->cpu = core_cpu(unit);
	return 0;
}

static int register_core(const struct core *core)
{
	struct rate_pmu *pmu = rate_pmu_create(core->name, plan_event, core);

	rate_pmu_add_file(pmu, RATE_FOLDER_TOP, "cpumask", "%d", core_cpu(core));
	rate_pmu_add_file(pmu, RATE_FOLDER_TOP, "bus", "0x%02x", core->bus);
	if (bdf_range) {
		rate_pmu_add_file(pmu, RATE_FOLDER_TOP, "bdf_min", "%#04x", core_bdf(core, 0));
		rate_pmu_add_file(pmu, RATE_FOLDER_TOP, "bdf_max", "%#04x",
				  core_bdf(core, DEVICES_PER_CORE - 1));
	}
	for (int i = 0; i < ARRAY_SIZE(formats); i++)
		rate_pmu_add_file(pmu, RATE_FOLDER_FORMAT, formats[i].term, "%s", formats[i].bits);
	for (int i = 0; i < ARRAY_SIZE(fluxes); i++)
		rate_pmu_add_file(pmu, RATE_FOLDER_EVENTS, fluxes[i].alias, "config=%#x",
				  fluxes[i].code);
	return rate_pmu_register(pmu);
}

int hisilicon_register(void)
{
	int error = 0;

	for (int i = 0; i < ARRAY_SIZE(cores) && !error; i++) {
		/* Without the range, two cores on one bus could not be told apart. */
		if (bdf_range || !cores[i].first_device)
			error = register_core(&cores[i]);
	}
	return error;
}
