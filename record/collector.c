#include "record/collector.h"

#include <sys/param.h>

#include "common/clock.h"
#include "record/stacks/kallsyms.h"
#include "record/stacks/location.h"
#include "record/waits.h"

#define MAPS_REREAD_INTERVAL_NS NS_PER_S

struct collector *collector_create(struct queue *queue, const struct module_origin *origin)
{
	struct collector *collector = memory_new(struct collector);

	collector->outbox = (struct outbox){ .queue = queue, .lane = QUEUE_SAMPLES };
	collector->modules =
		(struct module_set){ .outbox = &collector->outbox, .origin = origin, .pass = 1 };
	collector->tasks = (struct task_table){ .outbox = &collector->outbox,
						.modules = &collector->modules,
						.is_live = !origin,
						.cgroup_names.is_foreign = origin };
	if (!origin) {
		struct module *kernel = module_create(MODULE_KERNEL, KERNEL_CORE_NAME, 0);

		kernel->is_running_kernel = true;
		collector->arch = arch_native();
		address_space_insert(&collector->kernel, &collector->modules,
				     (struct mapping){ .end = UINT64_MAX, .module = kernel });
	}
	return collector;
}

void collector_destroy(struct collector *collector)
{
	if (!collector)
		return;
	waits_destroy(collector->waits);
	tasks_deinit(&collector->tasks);
	address_space_clear(&collector->kernel, &collector->modules);
	module_set_deinit(&collector->modules);
	outbox_deinit(&collector->outbox);
	vector_for_each (lane, &collector->lanes) {
		vector_deinit(&lane->locations);
		unwind_memory_deinit(&lane->memory);
	}
	vector_deinit(&collector->lanes);
	vector_deinit(&collector->locations);
	free(collector);
}

void collector_doubt_maps(struct collector *collector)
{
	collector->tasks.maps_lost_ns = clock_now_ns();
}

void collector_add_gap(struct collector *collector, enum trace_gap_kind kind, uint64_t time_ns,
		       uint64_t count)
{
	collector->gap_counts[kind] += count;
	outbox_gap(&collector->outbox, kind, time_ns, count);
	if (count && kind == TRACE_GAP_LOST_RECORDS)
		collector_doubt_maps(collector);
}

static struct cpu_lane *lane_of(struct collector *collector, int cpu)
{
	size_t index = (size_t)(cpu - TRACE_CPU_UNKNOWN);

	vector_extend(&collector->lanes, index + 1);
	return &collector->lanes.items[index];
}

static void add_address(struct collector *collector, const struct address_space *space,
			uint64_t address, bool is_return)
{
	if (space && space != &collector->kernel && collector->arch)
		address &= address_space_code_mask(space, collector->arch);

	const struct mapping *mapping =
		space ? address_space_use(space, &collector->modules, address - is_return) : NULL;

	vector_push(&collector->locations,
		    mapping ? location_of(mapping->module->slot, address - mapping->bias, is_return)
			    : LOCATION_UNKNOWN);
}

/* Adds the chain that came with the sample. Returns whether that gave frames in user space. */
static bool add_chain(struct collector *collector, const struct perf_sample *sample,
		      const struct address_space *user, bool wants_user)
{
	const struct address_space *space = sample->is_in_kernel ? &collector->kernel : user;
	bool is_user = !sample->is_in_kernel;
	bool is_return = false;
	bool has_user = false;

	for (struct cursor chain = sample->chain; cursor_left(&chain);) {
		uint64_t address = cursor_u64(&chain);

		if (address >= (uint64_t)PERF_CONTEXT_MAX) {
			is_user = address == (uint64_t)PERF_CONTEXT_USER;
			space = address == (uint64_t)PERF_CONTEXT_KERNEL ? &collector->kernel
				: is_user                                ? user
									 : NULL;
			is_return = false;
		} else if (address && (wants_user || !is_user)) {
			add_address(collector, space, address, is_return);
			is_return = !collector->chains_are_exact;
			has_user |= is_user;
		}
	}
	return has_user;
}

static void read_registers(const struct arch *arch, const struct perf_sample *sample,
			   struct registers *registers, bool *has_pc)
{
	struct cursor values = sample->registers;

	for (uint64_t mask = sample->register_mask; mask; mask &= mask - 1) {
		int bit = __builtin_ctzll(mask);
		uint64_t value = cursor_u64(&values);

		if (!(arch->perf_register_mask >> bit & 1))
			continue;
		if (bit == arch->pc_perf_bit) {
			registers->pc = value;
			*has_pc = true;
		}
		if (arch->column_of_perf_bit[bit] >= 0)
			registers_set(registers, (unsigned int)arch->column_of_perf_bit[bit],
				      value);
	}
}

static enum stack_end add_unwound_frames(struct collector *collector,
					 const struct address_space *space,
					 const struct perf_sample *sample)
{
	const struct arch *arch = collector->arch;
	struct unwind_request request = { .space = space, .modules = &collector->modules };
	size_t kernel_depth = collector->locations.count;
	bool has_pc = false;

	/* A kernel thread, or a task that has given up its memory to exit. */
	if (!space || sample->abi == PERF_SAMPLE_REGS_ABI_NONE)
		return sample->is_in_kernel ? STACK_END_ROOT : STACK_END_TRUNCATED;
	if (arch &&
	    (arch->word_size == sizeof(uint32_t)) != (sample->abi == PERF_SAMPLE_REGS_ABI_32))
		arch = arch->compat;
	if (arch)
		read_registers(arch, sample, &request.registers, &has_pc);
	if (!has_pc || !registers_have(&request.registers, arch->sp_column))
		return STACK_END_UNSUPPORTED_ABI;

	request.arch = arch;
	request.memory = &lane_of(collector, sample->cpu)->memory;
	request.stack =
		(struct stack_copy){ request.registers.value[arch->sp_column], sample->stack.next,
				     cursor_left(&sample->stack), arch->word_size };
	if (collector->observe)
		collector->observe(collector->observer, &request);

	enum stack_end end = unwind_stack(&request, &collector->locations);

	/* In exec, the registers are still those of a program whose memory is gone. */
	if (sample->is_in_kernel && !request.stack.size &&
	    collector->locations.count == kernel_depth)
		return STACK_END_ROOT;
	return end;
}

static enum stack_end add_frames(struct collector *collector, const struct process *process,
				 const struct perf_sample *sample)
{
	const struct address_space *space =
		process && !sample->is_in_guest ? &process->space : NULL;
	enum stack_end end = sample->has_chain ? STACK_END_FRAME_POINTERS : STACK_END_NO_STACK;

	collector->locations.count = 0;
	/* simpleperf and hiperf unwind on the device, and leave the copy empty. */
	bool has_user = add_chain(collector, sample, space, !cursor_left(&sample->stack));
	bool is_unwound =
		sample->has_stack && !has_user && (sample->abi || !collector->chains_are_exact);
	if (sample->is_in_kernel && !collector->locations.count && sample->ip)
		add_address(collector, &collector->kernel, sample->ip, false);
	if (is_unwound)
		end = add_unwound_frames(collector, space, sample);
	if (!collector->locations.count && sample->ip)
		add_address(collector, space, sample->ip, false);
	collector->locations.count = MIN(collector->locations.count, TRACE_MAX_DEPTH);
	return end;
}

void collector_report(struct collector *collector, uint64_t time_ns, bool is_complete)
{
	if (collector->waits)
		waits_report_open(collector->waits, time_ns, is_complete);
	tasks_report(&collector->tasks, time_ns);
}

/* Only the frames that differ from the CPU's previous stack are sent. */
static struct sample_message *add_message(struct collector *collector, struct cpu_lane *lane)
{
	u64_vector now = collector->locations;
	u64_vector before = lane->locations;
	uint32_t kept = 0;
	size_t limit = MIN(now.count, before.count);

	while (kept < limit &&
	       now.items[now.count - 1 - kept] == before.items[before.count - 1 - kept])
		kept++;

	struct sample_message *message = outbox_sample(&collector->outbox, now.count - kept);

	message->kept = kept;
	message->added = (uint32_t)now.count - kept;
	if (message->added)
		memcpy(message->locations, now.items, message->added * sizeof(uint64_t));
	lane->locations = now;
	collector->locations = before;
	return message;
}

enum stack_end collector_unwind(struct collector *collector, const struct task *task,
				const struct perf_sample *sample)
{
	struct task_table *tasks = &collector->tasks;
	struct process *process = task->process;
	bool can_read_maps = tasks->is_live && process;

	if (can_read_maps &&
	    (!process->maps_read_ns || process->maps_read_ns < tasks->maps_lost_ns))
		tasks_read_maps(tasks, process);

	enum stack_end end = add_frames(collector, process, sample);

	/* Not every mapping has a record: mremap makes none. */
	if (end == STACK_END_UNMAPPED && can_read_maps &&
	    sample->time_ns > process->maps_read_ns + MAPS_REREAD_INTERVAL_NS) {
		tasks_read_maps(tasks, process);
		end = add_frames(collector, process, sample);
	}
	return end;
}

void collector_send(struct collector *collector, struct task *task, uint64_t time_ns, int cpu,
		    uint8_t event, uint64_t weight, enum stack_end end)
{
	uint32_t thread_slot = tasks_announce(&collector->tasks, task);
	struct sample_message *message = add_message(collector, lane_of(collector, cpu));

	message->time_ns = time_ns;
	message->weight = weight;
	message->thread_slot = thread_slot;
	message->cpu = (int16_t)cpu;
	message->event = event;
	message->end = end;
	message->is_counted = !collector->outbox.is_uncounted[event];
	collector->sample_count += message->is_counted;
}

void collector_add_sample(struct collector *collector, struct task *task,
			  const struct perf_sample *sample, uint8_t event, uint64_t weight)
{
	if (!outbox_has_room_for(&collector->outbox, TRACE_GAP_LOST_SAMPLES))
		return;
	tasks_follow_cgroup(&collector->tasks, task, sample->cgroup_id, sample->time_ns);
	collector_send(collector, task, sample->time_ns, sample->cpu, event, weight,
		       collector_unwind(collector, task, sample));
	cpu_activity_mark(&collector->activity, sample->cpu);
}
