#include "record/meters/iostat.h"

#include <stdio.h>

#include "record/counters/counted_scope.h"
#include "record/counters/pcie_ports.h"

struct counted_port {
	struct count_plan plan;
	struct counted_scope counted;
};

struct wanted_port {
	char *word;
	struct pcie_address address;
};

struct iostat {
	bool is_requested;
	bool only_lists;
	VECTOR(struct wanted_port) wanted; /* empty for all */

	pcie_port_list ports;
	VECTOR(struct counted_port) counted;
	struct cadence cadence;
};

static bool set_ports(void *field, const char *argument, struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector words = { 0 };
	struct iostat *iostat = field;
	struct pcie_address address;

	iostat->is_requested = true;
	if (argument && !cli_add_items(&words, argument, error))
		return false;
	vector_for_each (word, &words) {
		if (!strcmp(*word, "list"))
			iostat->only_lists = true;
		else if (pcie_address_parse(*word, &address))
			vector_push(&iostat->wanted, { string_copy(*word), address });
		else
			return error_usage(
				error,
				"'%s' is neither list nor a port such as 0000:16:04.0 or "
				"0000:3a",
				*word);
	}
	return true;
}

static bool is_requested(const void *meter)
{
	return ((const struct iostat *)meter)->is_requested;
}

static bool is_port(const struct wanted_port *wanted, const struct pcie_port *port)
{
	return !memcmp(&wanted->address, &port->address, sizeof(port->address));
}

static bool is_wanted(const struct iostat *iostat, const struct pcie_port *port)
{
	vector_for_each (wanted, &iostat->wanted) {
		if (is_port(wanted, port))
			return true;
	}
	return !iostat->wanted.count;
}

static bool prepare(void *meter, const struct settings *settings, bool *is_answered,
		    struct error *error)
{
	struct iostat *iostat = meter;

	if (!iostat->is_requested)
		return true;
	if (!pcie_ports_find(settings->sysfs, &iostat->ports, error))
		return error_wrap(error, "cannot count PCIe traffic");
	vector_for_each (wanted, &iostat->wanted) {
		bool exists = false;

		vector_for_each (port, &iostat->ports)
			exists |= is_port(wanted, port);
		if (!exists)
			return error_set(
				error, "no PMU counts for a port %s; rec --iostat=list lists them",
				wanted->word);
	}
	vector_for_each (port, &iostat->ports) {
		AUTO_FREE char *line = pcie_port_describe(port);

		if (iostat->only_lists && is_wanted(iostat, port))
			puts(line);
	}
	*is_answered |= iostat->only_lists;
	return !fflush(stdout) || error_set(error, "cannot write standard output: %m");
}

static bool open_port(struct counted_port *counted, const struct pcie_port *port, const char *sysfs,
		      struct error *error)
{
	counted->counted.scope = (struct count_scope){ string_copy(port->name), .is_uncore = true };
	if (!pcie_port_add_events(port, sysfs, &counted->plan.specs, error) ||
	    !count_plan_settle(&counted->plan, true, error))
		return false;

	AUTO_FREE char *refusals = count_plan_refusals(&counted->plan);

	return refusals ? error_set(error, "%s", refusals)
			: counter_set_add_uncore(&counted->counted.set, &counted->plan, error);
}

static bool open_meter(void *meter, struct meter_context *context, struct error *error)
{
	struct iostat *iostat = meter;

	vector_for_each (port, &iostat->ports) {
		if (!is_wanted(iostat, port))
			continue;
		vector_extend(&iostat->counted, iostat->counted.count + 1);
		if (!open_port(&vector_last(&iostat->counted), port, context->settings->sysfs,
			       error))
			return error_wrap(error, "cannot count port %s on %s", port->name,
					  port->pmu);
	}
	return true;
}

static void read_all(struct iostat *iostat, const struct cadence *cadence)
{
	vector_for_each (port, &iostat->counted)
		counted_scope_poll(&port->counted, &port->plan, cadence);
}

static void start(void *meter, struct meter_context *context)
{
	struct iostat *iostat = meter;

	cadence_start(&iostat->cadence, "iostat", context);
	read_all(iostat, NULL);
}

static uint64_t poll_meter(void *meter, struct meter_context *context, bool is_forced)
{
	struct iostat *iostat = meter;

	if (cadence_advance(&iostat->cadence, is_forced))
		read_all(iostat, &iostat->cadence);
	return iostat->cadence.due_ns;
}

static void close_meter(void *meter)
{
	struct iostat *iostat = meter;

	vector_for_each (port, &iostat->counted) {
		counted_scope_deinit(&port->counted);
		count_plan_deinit(&port->plan);
	}
	vector_for_each (wanted, &iostat->wanted)
		free(wanted->word);
	vector_deinit(&iostat->counted);
	vector_deinit(&iostat->wanted);
	pcie_port_list_deinit(&iostat->ports);
}

static const struct cli_option options[] = {
	{ "", "iostat", "[=list|PORT,...]", set_ports, 0,
	  "traffic by root port: all, or these; list names them" },
	{ 0 },
};

const struct meter_type iostat_meter = {
	.name = "rec-iostat",
	.help_title = "PCIe",
	.options = options,
	.size = sizeof(struct iostat),
	.is_requested = is_requested,
	.prepare = prepare,
	.open = open_meter,
	.start = start,
	.poll = poll_meter,
	.close = close_meter,
};
