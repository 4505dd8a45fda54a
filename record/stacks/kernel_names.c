#include "record/stacks/kernel_names.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sys/param.h>

#include "bpf/symbol.skel.h"
#include "common/cursor.h"
#include "common/file.h"
#include "common/text.h"
#include "format/trace.h"
#include "record/bpf_log.h"
#include "record/stacks/location.h"

#define CORE_NOTES "/sys/kernel/notes"
#define MAX_NOTES_SIZE (1 << 20)

static void read_build_id(char *text, const char *notes_path)
{
	AUTO_CLOSE int fd = open(notes_path, O_RDONLY | O_CLOEXEC);
	AUTO_VECTOR byte_buffer content = { 0 };

	if (fd < 0 || !file_read_all(fd, &content, MAX_NOTES_SIZE))
		return;
	for (struct cursor notes = cursor_over(content.items, content.count);
	     cursor_left(&notes);) {
		uint64_t name_size = cursor_u32(&notes);
		uint64_t size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const uint8_t *name = cursor_bytes(&notes, roundup(name_size, 4));
		const uint8_t *id = cursor_bytes(&notes, roundup(size, 4));

		if (name && id && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    !memcmp(name, "GNU", sizeof("GNU")))
			return text_hex(text, id, (size_t)MIN(size, BUILD_ID_MAX_SIZE));
	}
}

void kernel_read_build_id(char *text)
{
	read_build_id(text, CORE_NOTES);
}

static size_t part_named(struct kernel_names *names, const char *name)
{
	vector_for_each (part, &names->parts) {
		if (!strcmp(part->name, name))
			return (size_t)(part - names->parts.items);
	}

	struct kernel_part part = { .name = string_copy(name) };
	AUTO_FREE char *folder =
		string_format("/sys/module/%.*s", (int)strcspn(name + 1, "]"), name + 1);
	AUTO_FREE char *notes = string_format("%s/notes/.note.gnu.build-id", folder);
	bool is_core = !strcmp(name, KERNEL_CORE_NAME);

	read_build_id(part.build_id, is_core ? CORE_NOTES : notes);
	if (is_core)
		part.base = names->text_start;
	else if (!file_read_number(&part.base, "%s/sections/.text", folder))
		part.base = 0;
	vector_push(&names->parts, part);
	return names->parts.count - 1;
}

static bool ask_kernel(struct symbol_bpf *program, uint64_t address,
		       struct kernel_function *function)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	const char *answer = program->bss->answer;

	program->bss->address = address;
	if (bpf_prog_test_run_opts(bpf_program__fd(program->progs.name_address), &run) ||
	    run.retval)
		return false;

	const char *plus = strstr(answer, "+0x");
	const char *module = plus ? strstr(plus, " [") : NULL;
	const char *slash = plus ? strchr(plus, '/') : NULL;

	if (!slash)
		return false;
	*function = (struct kernel_function){
		address - strtoull(plus + 1, NULL, 16),
		string_copy_prefix(answer, (size_t)(plus - answer)),
		string_copy(module ? module + 1 : KERNEL_CORE_NAME),
		strtoull(slash + 1, NULL, 16),
	};
	return true;
}

static struct kernel_function copy_function(struct kernel_function function)
{
	function.name = string_copy(function.name);
	function.part = string_copy(function.part);
	return function;
}

static bool ask_kernel_once(struct kernel_names *names, uint64_t address,
			    struct kernel_function *function)
{
	size_t before = vector_count_up_to(&names->answers, address);
	const struct kernel_function *known = before ? &names->answers.items[before - 1] : NULL;

	if (known && address - known->start < known->size) {
		*function = copy_function(*known);
		return true;
	}
	if (!ask_kernel(names->program, address, function))
		return false;
	if (!strcmp(function->part, KERNEL_CORE_NAME)) {
		vector_splice(&names->answers, before, 0, 1);
		names->answers.items[before] = copy_function(*function);
	}
	return true;
}

static void get_ready(struct kernel_names *names)
{
	names->is_ready = true;
	names->text_start = kallsyms_address_of("_stext");
	bpf_log_init();
	names->program = symbol_bpf__open_and_load();
	if (!names->program && names->text_start)
		kallsyms_load(&names->table);
}

bool kernel_names_find(struct kernel_names *names, uint64_t address, struct kernel_place *place)
{
	struct kernel_function function;

	if (!names->is_ready)
		get_ready(names);
	/* A 64-bit kernel lives at the top of the address space, and a location drops those bits.
	 */
	if (address > UINT32_MAX)
		address |= ~LOCATION_ADDRESS_MASK;
	if (names->program ? !ask_kernel_once(names, address, &function)
			   : !kallsyms_find(&names->table, address, &function))
		return false;
	place->part = part_named(names, function.part);

	uint64_t base = names->parts.items[place->part].base;

	place->name = symbol_demangle(function.name);
	place->offset = (uint32_t)MIN(address - function.start, TRACE_MAX_OFFSET - 2);
	place->start_in_part =
		base && function.start - base <= UINT32_MAX ? function.start - base : 0;
	free(function.name);
	free(function.part);
	return true;
}

void kernel_names_deinit(struct kernel_names *names)
{
	vector_for_each (part, &names->parts)
		free(part->name);
	vector_deinit(&names->parts);
	vector_for_each (answer, &names->answers) {
		free(answer->name);
		free(answer->part);
	}
	vector_deinit(&names->answers);
	symbols_deinit(&names->table.symbols);
	symbol_bpf__destroy(names->program);
}
