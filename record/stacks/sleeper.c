#include "record/stacks/sleeper.h"

#include <inttypes.h>
#include <sys/uio.h>

#include "common/file.h"

#define COPIED_SIZE (64 << 10)

/* The file ends with the two registers, or says "running". */
static bool read_position(const struct task *task, uint64_t *sp, uint64_t *pc)
{
	AUTO_FREE char *text =
		file_read_text("/proc/%" PRIu32 "/task/%" PRIu32 "/syscall", task->pid, task->tid);
	char *last = text ? strrchr(text, ' ') : NULL;
	char *before = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;

	if (!before)
		return false;
	*sp = strtoull(before, NULL, 16);
	*pc = strtoull(last, NULL, 16);
	return *pc;
}

bool sleeper_unwind(struct collector *collector, struct task *task, enum stack_end *end)
{
	CLEANUP(unwind_memory_deinit) struct unwind_memory memory = { 0 };
	AUTO_FREE uint8_t *bytes = memory_resize(NULL, COPIED_SIZE, 1);
	struct unwind_request request = { .memory = &memory,
					  .arch = collector->arch,
					  .modules = &collector->modules };
	uint64_t sp;
	uint64_t sp_after;
	uint64_t pc_after;

	if (!request.arch || !read_position(task, &sp, &request.registers.pc))
		return false;

	struct iovec ours = { bytes, COPIED_SIZE };
	struct iovec theirs = { map_pointer(sp), COPIED_SIZE };
	ssize_t size = process_vm_readv((pid_t)task->tid, &ours, 1, &theirs, 1, 0);

	if (size <= 0 || !read_position(task, &sp_after, &pc_after) || sp_after != sp ||
	    pc_after != request.registers.pc)
		return false;
	if (!task->process->maps_read_ns)
		tasks_read_maps(&collector->tasks, task->process);
	registers_set(&request.registers, request.arch->sp_column, sp);
	request.space = &task->process->space;
	request.stack = (struct stack_copy){ sp, bytes, (uint64_t)size, request.arch->word_size };
	collector->locations.count = 0;
	*end = unwind_stack(&request, &collector->locations);
	return true;
}
