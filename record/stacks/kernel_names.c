#include "record/stacks/kernel_names.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>

#include "bpf/symbol.skel.h"
#include "common/clock.h"
#include "common/cursor.h"
#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "format/trace.h"
#include "record/bpf_log.h"
#include "record/stacks/location.h"

#define CORE_NOTES "/sys/kernel/notes"
#define MAX_NOTES_SIZE (1 << 20)
#define BPF_PART "[bpf]"
#define PROGRAM_PREFIX "bpf_prog_"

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

static char *folder_of(const char *part)
{
	return string_format("/sys/module/%.*s", (int)strcspn(part + 1, "]"), part + 1);
}

static uint64_t folder_id_of(const char *part)
{
	AUTO_FREE char *folder = folder_of(part);
	struct stat status;

	return stat(folder, &status) ? 0 : status.st_ino;
}

/* `parts.count` if there is none. */
static size_t find_part(const struct kernel_names *names, const char *name)
{
	size_t index = 0;

	while (index < names->parts.count && strcmp(names->parts.items[index].name, name) != 0)
		index++;
	return index;
}

static void add_part(struct kernel_names *names, const char *name)
{
	struct kernel_part part = { .name = string_copy(name) };
	AUTO_FREE char *folder = folder_of(name);
	AUTO_FREE char *notes = string_format("%s/notes/.note.gnu.build-id", folder);
	bool is_core = !strcmp(name, KERNEL_CORE_NAME);

	part.folder_id = is_core ? 0 : folder_id_of(name);
	read_build_id(part.build_id, is_core ? CORE_NOTES : notes);
	if (is_core)
		part.base = names->text_start;
	else if (!file_read_number(&part.base, "%s/sections/.text", folder))
		part.base = 0;
	vector_push(&names->parts, part);
}

/* Unlike /proc/kallsyms, the formatter does not mark these, and the core has others in `bpf_`. */
static bool is_generated_for_bpf(const char *answer)
{
	static const char *const patterns[] = { "bpf_trampoline_[0-9]*", "bpf_dispatcher_xdp+*",
						"bpf__*" };
	const size_t prefix = strlen(PROGRAM_PREFIX);

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
		if (!fnmatch(patterns[i], answer, 0))
			return true;
	}
	return !strncmp(answer, PROGRAM_PREFIX, prefix) &&
	       strspn(answer + prefix, HEX_DIGITS) == 2ULL * BPF_TAG_SIZE;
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
		string_copy(module                         ? module + 1
			    : is_generated_for_bpf(answer) ? BPF_PART
							   : KERNEL_CORE_NAME),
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

static bool covers(const struct kernel_function *function, uint64_t address)
{
	return function && address - function->start < function->size;
}

static bool ask_kernel_once(struct kernel_names *names, uint64_t address,
			    struct kernel_function *function)
{
	size_t before = vector_count_up_to(&names->answers, address);
	const struct kernel_function *known = before ? &names->answers.items[before - 1] : NULL;

	vector_for_each (program, &names->programs)
		known = covers(program, address) ? program : known;
	if (covers(known, address)) {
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

static void function_deinit(const struct kernel_function *function)
{
	free(function->name);
	free(function->part);
}

static bool is_same_function(const struct kernel_function *a, const struct kernel_function *b)
{
	return a->start == b->start && !strcmp(a->name, b->name);
}

static bool forget_unloaded_programs(struct kernel_names *names)
{
	size_t count = names->programs.count;

	names->programs.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct kernel_function *known = &names->programs.items[i];
		CLEANUP(function_deinit) struct kernel_function now = { 0 };

		if (ask_kernel(names->program, known->start, &now) && is_same_function(known, &now))
			names->programs.items[names->programs.count++] = *known;
		else
			function_deinit(known);
	}
	return names->programs.count < count;
}

static bool forget_unloaded_modules(struct kernel_names *names)
{
	size_t count = names->parts.count;

	names->parts.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct kernel_part *part = &names->parts.items[i];

		if (!part->folder_id || part->folder_id == folder_id_of(part->name))
			names->parts.items[names->parts.count++] = *part;
		else
			free(part->name);
	}
	if (names->parts.count < count && !names->program) {
		symbols_deinit(&names->table.symbols);
		kallsyms_load(&names->table);
	}
	return names->parts.count < count;
}

bool kernel_names_advance(struct kernel_names *names, uint64_t time_ns)
{
	bool was_in_doubt = names->is_in_doubt;

	if (time_ns <= names->checked_ns)
		return false;
	names->checked_ns = MAX(time_ns, clock_now_ns());
	names->is_in_doubt = forget_unloaded_programs(names);
	names->is_in_doubt |= forget_unloaded_modules(names);
	return was_in_doubt || names->is_in_doubt;
}

/* While in doubt, code that we have not met before may be newer than the sample. */
static bool admit(struct kernel_names *names, const struct kernel_function *function)
{
	bool is_new_part = find_part(names, function->part) == names->parts.count;
	bool is_new_program = names->program && !strcmp(function->part, BPF_PART);

	for (size_t i = 0; is_new_program && i < names->programs.count; i++)
		is_new_program = !is_same_function(&names->programs.items[i], function);
	if (names->is_in_doubt && (is_new_part || is_new_program) &&
	    strcmp(function->part, KERNEL_CORE_NAME) != 0)
		return false;
	if (is_new_part)
		add_part(names, function->part);
	if (is_new_program)
		vector_push(&names->programs, copy_function(*function));
	return true;
}

bool kernel_names_find(struct kernel_names *names, uint64_t address, struct kernel_place *place)
{
	CLEANUP(function_deinit) struct kernel_function function = { 0 };

	if (!names->is_ready)
		get_ready(names);
	/* A 64-bit kernel lives at the top of the address space, and a location drops those bits.
	 */
	if (address > UINT32_MAX)
		address |= ~LOCATION_ADDRESS_MASK;
	if (names->program ? !ask_kernel_once(names, address, &function)
			   : !kallsyms_find(&names->table, address, &function))
		return false;
	if (!admit(names, &function))
		return false;
	place->part = find_part(names, function.part);

	uint64_t base = names->parts.items[place->part].base;

	place->name = symbol_demangle(function.name);
	place->offset = (uint32_t)MIN(address - function.start, TRACE_MAX_OFFSET - 2);
	place->start_in_part =
		base && function.start - base <= UINT32_MAX ? function.start - base : 0;
	return true;
}

void kernel_names_deinit(struct kernel_names *names)
{
	vector_for_each (part, &names->parts)
		free(part->name);
	vector_deinit(&names->parts);
	vector_for_each (answer, &names->answers)
		function_deinit(answer);
	vector_deinit(&names->answers);
	vector_for_each (program, &names->programs)
		function_deinit(program);
	vector_deinit(&names->programs);
	symbols_deinit(&names->table.symbols);
	symbol_bpf__destroy(names->program);
}
