#include "record/counters/shared_counters.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "bpf/cgroup_limits.h"
#include "bpf/cgroup_v1.skel.h"
#include "bpf/cgroup_v2.skel.h"
#include "record/bpf_log.h"
#include "record/perf_open.h"

struct shared_cpu {
	struct counter_set set;
	int switch_fd;
	bool is_open;
};

struct shared_counters {
	const struct count_plan *plan;
	struct bpf_object *object;
	struct bpf_link *timer;
	struct bpf_link *move;
	int totals_fd;
	VECTOR(struct shared_cpu) cpus; /* all that are possible */
	VECTOR(struct count) values;    /* of one cgroup, by CPU and then by event */
};

static struct bpf_map *map_named(const struct shared_counters *shared, const char *name)
{
	return bpf_object__find_map_by_name(shared->object, name);
}

static struct bpf_program *program_named(const struct shared_counters *shared, const char *name)
{
	return bpf_object__find_program_by_name(shared->object, name);
}

static bool load(struct shared_counters *shared, int cgroup_version, size_t capacity)
{
	uint32_t event_count = (uint32_t)shared->plan->events.count;
	size_t size;
	const void *image = cgroup_version == 1 ? cgroup_v1_bpf__elf_bytes(&size)
						: cgroup_v2_bpf__elf_bytes(&size);

	shared->object = bpf_object__open_mem(image, size, NULL);
	if (!shared->object)
		return false;

	struct bpf_map *totals = map_named(shared, "totals");

	if (bpf_map__set_initial_value(map_named(shared, ".rodata"), &event_count,
				       sizeof(event_count)) ||
	    bpf_map__set_max_entries(map_named(shared, "counters"),
				     (uint32_t)shared->values.count) ||
	    bpf_map__set_max_entries(totals, (uint32_t)capacity) ||
	    bpf_map__set_value_size(totals, event_count * sizeof(struct count)) ||
	    bpf_object__load(shared->object))
		return false;
	shared->totals_fd = bpf_map__fd(totals);
	shared->timer = bpf_program__attach(program_named(shared, "on_timer"));
	shared->move = bpf_program__attach_raw_tracepoint(program_named(shared, "on_timer"),
							  "cgroup_attach_task");
	return shared->timer && shared->move;
}

struct shared_counters *shared_counters_open(const struct count_plan *plan, int cgroup_version,
					     size_t capacity, struct error *error)
{
	bpf_log_init();

	int cpu_count = libbpf_num_possible_cpus();

	if (plan->events.count > CGROUP_MAX_EVENTS) {
		error_format(error, false, "it takes at most %d events", CGROUP_MAX_EVENTS);
		return NULL;
	}

	struct shared_counters *shared = memory_new(struct shared_counters);

	shared->plan = plan;
	if (cpu_count > 0) {
		vector_extend(&shared->cpus, (size_t)cpu_count);
		vector_extend(&shared->values, (size_t)cpu_count * plan->events.count);
		if (load(shared, cgroup_version, capacity))
			return shared;
	}
	if (errno == EPERM)
		error_format(error, false,
			     "loading BPF is not permitted; run as root, or grant CAP_BPF");
	else
		error_format(error, false,
			     "the kernel does not take the program: %m; -v says more");
	shared_counters_close(shared);
	return NULL;
}

static void close_cpu(struct shared_cpu *cpu)
{
	if (cpu->is_open)
		close(cpu->switch_fd);
	cpu->is_open = false;
	counter_set_deinit(&cpu->set);
}

void shared_counters_close(struct shared_counters *shared)
{
	if (!shared)
		return;
	vector_for_each (cpu, &shared->cpus)
		close_cpu(cpu);
	bpf_link__destroy(shared->timer);
	bpf_link__destroy(shared->move);
	bpf_object__close(shared->object);
	vector_deinit(&shared->cpus);
	vector_deinit(&shared->values);
	free(shared);
}

static void flush_cpu(const struct shared_counters *shared, uint32_t cpu)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

	bpf_prog_test_run_opts(bpf_program__fd(program_named(shared, "flush")), &options);
}

bool shared_counters_add_cpu(struct shared_counters *shared, uint32_t number, struct error *error)
{
	struct perf_event_attr switches = { .type = PERF_TYPE_SOFTWARE,
					    .config = PERF_COUNT_SW_CGROUP_SWITCHES,
					    .sample_period = 1 };
	struct shared_cpu *cpu = &shared->cpus.items[number];

	close_cpu(cpu);
	if (!counter_set_add(&cpu->set, shared->plan, (struct counter_place){ -1, (int)number },
			     error))
		return false;
	vector_for_each (counter, &cpu->set.counters) {
		uint32_t key = number * (uint32_t)shared->plan->events.count + counter->event;

		if (bpf_map_update_elem(bpf_map__fd(map_named(shared, "counters")), &key,
					&counter->fd, BPF_ANY))
			return error_set(error, "BPF cannot read %s: %m", counter->spec->name);
	}
	flush_cpu(shared, number);
	cpu->switch_fd = perf_open(&switches, -1, (int)number, -1, 0);
	cpu->is_open = cpu->switch_fd >= 0;
	return (cpu->is_open &&
		!ioctl(cpu->switch_fd, PERF_EVENT_IOC_SET_BPF,
		       bpf_program__fd(program_named(shared, "on_cgroup_switch")))) ||
	       error_set(error,
			 "cannot see cgroup switches on CPU %" PRIu32
			 ": %m; Linux has them from 5.13",
			 number);
}

struct count *shared_counters_watch(struct shared_counters *shared, uint64_t id,
				    struct error *error)
{
	struct count *zeros = memory_zeroed(shared->values.count, sizeof(*zeros));

	if (!bpf_map_update_elem(shared->totals_fd, &id, zeros, BPF_ANY))
		return zeros;
	error_format(error, false, "BPF has no room for it: %m");
	free(zeros);
	return NULL;
}

void shared_counters_unwatch(struct shared_counters *shared, uint64_t id)
{
	bpf_map_delete_elem(shared->totals_fd, &id);
}

void shared_counters_flush(struct shared_counters *shared)
{
	for (uint32_t cpu = 0; cpu < shared->cpus.count; cpu++) {
		if (shared->cpus.items[cpu].is_open)
			flush_cpu(shared, cpu);
	}
}

bool shared_counters_read(struct shared_counters *shared, uint64_t id, struct count *last,
			  struct count_sum *sums)
{
	if (bpf_map_lookup_elem(shared->totals_fd, &id, shared->values.items))
		return false;
	for (size_t i = 0; i < shared->values.count; i++) {
		struct count added = count_advance(&last[i], shared->values.items[i]);

		count_sum_add(&sums[i % shared->plan->events.count], (double)added.value,
			      added.enabled_ns, added.running_ns);
	}
	return true;
}
