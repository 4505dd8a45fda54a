/* The PCIe root ports that a PMU counts for: HiSilicon's, and the IIO stacks of Intel Xeons. */
#pragma once

#include "record/events/event.h"

/* For an Intel stack, which is a whole bus, `devfn` is PCIE_WHOLE_BUS. */
struct pcie_address {
	uint32_t domain;
	uint32_t bus;
	uint32_t devfn;
};

#define PCIE_WHOLE_BUS UINT32_MAX

struct pcie_port {
	struct pcie_address address;
	char *name; /* the address, as text */
	char *pmu;
	uint32_t die; /* of an Intel stack */
};

typedef VECTOR(struct pcie_port) pcie_port_list;

/* `0000:16:04.0`, `16:04.0`, `0000:3a` or `0:3a`. */
bool pcie_address_parse(const char *text, struct pcie_address *address);

/* Fails if there is none. */
bool pcie_ports_find(const char *sysfs, pcie_port_list *ports, struct error *error);
void pcie_port_list_deinit(pcie_port_list *ports);

/* Its line in `--iostat=list`, to be freed. */
char *pcie_port_describe(const struct pcie_port *port);

/* Appends a group of events, in MB, that are named after the columns of `perf iostat`. */
bool pcie_port_add_events(const struct pcie_port *port, const char *sysfs, event_list *events,
			  struct error *error);
