#include "record/import/binaries.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/utsname.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "record/import/perf_clock.h"
#include "record/stacks/kernel_names.h"
#include "record/trusted_path.h"

#define RECORDED_KERNEL "[kernel.kallsyms]"
#define PROTECTION_OFFSET 56
#define SIMPLEPERF_PROT_JIT 0x4000
#define CLOCKS_DRIFT_ONE_IN 1000

static bool is_from_this_machine(const struct binaries *binaries)
{
	const struct description *description = &binaries->file->description;
	struct utsname system;

	return !uname(&system) && description->host &&
	       !strcmp(description->host, system.nodename) && description->kernel &&
	       !strcmp(description->kernel, system.release);
}

/*
 * The wall clock's time at the record in hand, or a later one: a pipe or a copy is younger than its
 * recording, and a recording from before the last boot is older than its times say.
 */
static uint64_t recorded_by_ns(struct binaries *binaries)
{
	const struct perf_event_attr *attr = &binaries->file->description.events.items->attr;
	uint64_t time_ns = binaries->decoder->time_ns;

	if (!binaries->wall_ns) {
		binaries->own_ns =
			attr->use_clockid ? clock_read_ns(attr->clockid) : perf_clock_now_ns();
		binaries->wall_ns = clock_read_ns(CLOCK_REALTIME);
	}

	uint64_t age_ns = time_ns ? binaries->own_ns - MIN(binaries->own_ns, time_ns) : 0;

	return MIN(binaries->file->written_ns,
		   age_ns ? binaries->wall_ns - age_ns + age_ns / CLOCKS_DRIFT_ONE_IN
			  : clock_read_ns(CLOCK_REALTIME));
}

/* perf lists one build id for a path: that of the file which is there when the recording ends. */
static bool is_of_later_build(struct binaries *binaries, const char *path, const char *build_id)
{
	struct stat status;

	/* `perf inject --jit` writes these, always after their samples. */
	if (!fnmatch("*/jitted-*-*.so", path, 0))
		return false;
	if (!*build_id || *path != '/' || !is_from_this_machine(binaries) || stat(path, &status) ||
	    clock_ns_of(status.st_mtim) > binaries->file->written_ns ||
	    clock_ns_of(status.st_mtim) <= recorded_by_ns(binaries))
		return false;

	struct elf_file *file = elf_file_open(path);
	bool is_listed = file && !strcmp(file->build_id, build_id);

	elf_file_destroy(file);
	if (is_listed && !binaries->has_met_later_build)
		log_note("%s was written while perf ran, so it gives no names to what ran before; "
			 "perf record --buildid-mmap tells builds apart",
			 path);
	binaries->has_met_later_build |= is_listed;
	return is_listed;
}

/* Without a build id, it must be the very file that was mapped, and not written to since. */
static struct elf_file *if_same(struct binaries *binaries, const struct module *module,
				struct elf_file *file)
{
	if (file &&
	    (*module->build_id ? !strcmp(file->build_id, module->build_id)
			       : is_from_this_machine(binaries) &&
					 (file->image || (file->status.st_ino == module->inode &&
							  clock_ns_of(file->status.st_mtim) <=
								  recorded_by_ns(binaries)))))
		return file;
	elf_file_destroy(file);
	return NULL;
}

/* perf keeps copies of the binaries that it has sampled. */
static struct elf_file *open_cached(struct binaries *binaries, const struct module *module)
{
	const char *home = getenv("HOME");

	if (!home || strlen(module->build_id) <= 2)
		return NULL;

	AUTO_FREE char *path =
		string_format("%s/.debug/.build-id/%.2s/%s/%s", home, module->build_id,
			      module->build_id + 2, *module->path == '/' ? "elf" : "vdso");

	return if_same(binaries, module, elf_file_open(path));
}

static struct elf_file *open_binary(void *context, const struct module *module, uint64_t start)
{
	struct binaries *binaries = context;
	struct elf_file *file =
		symbol_store_open(binaries->store, module->build_id, module->path, STORE_CODE);

	if (!file && !strcmp(module->path, VDSO_PATH))
		file = if_same(binaries, module, module_copy_own_vdso(start));
	if (!file && *module->path == '/')
		file = if_same(binaries, module, elf_file_open(module->path));
	return file ? file : open_cached(binaries, module);
}

static struct embedded_file *embedded_of(const struct binaries *binaries, const char *path)
{
	return embedded_names_find(&binaries->file->description.embedded,
				   strcmp(path, KERNEL_CORE_NAME) ? path : RECORDED_KERNEL);
}

static struct symbols *supplied_symbols(const struct binaries *binaries,
					const struct module *module)
{
	bool is_vmlinux = !strcmp(module->path, KERNEL_CORE_NAME);
	struct elf_file *file =
		module->kind == MODULE_KERNEL &&
				(!is_vmlinux || module->flags & TRACE_MODULE_UNANCHORED)
			? NULL
			: symbol_store_open(binaries->store, module->build_id, module->path,
					    STORE_NAMES);
	struct symbols *symbols = file ? symbols_create_from(file) : NULL;

	if (symbols && is_vmlinux) {
		symbols_rebase(symbols,
			       vmlinux_text_start(file, module->flags & TRACE_MODULE_FROM_TEXT));
		symbols->has_offset_bias = true;
	}
	return symbols;
}

static struct symbols *find_symbols(void *context, const struct module *module)
{
	const struct binaries *binaries = context;
	const struct embedded_file *embedded = embedded_of(binaries, module->path);
	struct symbols *symbols =
		module->kind == MODULE_JIT ? NULL : supplied_symbols(binaries, module);
	static const struct embedded_file nameless_kernel = { .is_absolute = true };

	if (symbols || module->kind == MODULE_JIT || module->is_running_kernel)
		return symbols;
	if (embedded && (embedded->symbols.count || !module->file))
		return embedded_file_symbols(embedded, embedded->is_absolute ? module->base : 0);
	return module->kind == MODULE_KERNEL ? embedded_file_symbols(&nameless_kernel, 0) : NULL;
}

static int open_perf_map(void *context, uint32_t pid)
{
	AUTO_FREE char *path = string_format("/tmp/perf-%" PRIu32 ".map", pid);
	struct stat status;
	AUTO_CLOSE int fd =
		is_from_this_machine(context) ? file_open_regular(path, O_NOFOLLOW, &status) : -1;

	return fd >= 0 && trusted_owner(status.st_uid) && status.st_nlink == 1 ? memory_take_fd(&fd)
									       : -1;
}

void binaries_init(struct binaries *binaries, struct perf_file *file, struct decoder *decoder,
		   struct symbol_store *store)
{
	*binaries = (struct binaries){
		{ open_binary, find_symbols, open_perf_map, binaries }, file, decoder, store
	};
}

/* Where the symbol that the recording counts from is in the running kernel, if that is the same
 * one. */
static uint64_t address_in_running_kernel(const struct binaries *binaries,
					  const struct mapping_report *report, const char *symbol)
{
	char build_id[BUILD_ID_TEXT_SIZE] = "";

	kernel_read_build_id(build_id);
	if (*report->build_id)
		return strcmp(build_id, report->build_id) ? 0 : kallsyms_address_of(symbol);
	return is_from_this_machine(binaries) && kallsyms_address_of(symbol) == report->offset
		       ? report->offset
		       : 0;
}

/* The core kernel's record names a symbol, and has that symbol's address in place of an offset. */
static uint64_t describe_core(const struct binaries *binaries, struct module *module,
			      const struct mapping_report *report)
{
	const struct embedded_file *embedded = embedded_of(binaries, KERNEL_CORE_NAME);
	const char *symbol = report->path + strlen(RECORDED_KERNEL);
	uint64_t running =
		*symbol && report->offset ? address_in_running_kernel(binaries, report, symbol) : 0;

	module->is_running_kernel = running != 0;
	module->base = report->offset;
	module->flags = strcmp(symbol, "_text") ? 0 : TRACE_MODULE_FROM_TEXT;
	if (report->offset)
		return report->offset - running;
	/* Addresses must count from something, or they would give away where the kernel was loaded.
	 */
	module->flags = TRACE_MODULE_UNANCHORED;
	module->base = embedded && embedded->symbols.count ? embedded->lowest : report->start;
	if (!module->base)
		module->kind = MODULE_UNKNOWN;
	return module->base;
}

static void map_kernel(const struct binaries *binaries, struct collector *collector,
		       const struct mapping_report *report)
{
	bool is_core = !strncmp(report->path, RECORDED_KERNEL, strlen(RECORDED_KERNEL));
	struct module *module =
		module_create(MODULE_KERNEL, is_core ? KERNEL_CORE_NAME : report->path, 0);
	struct mapping mapping = { report->start, clock_after(report->start, report->size),
				   report->start, module };

	memcpy(module->build_id, report->build_id, sizeof(module->build_id));
	module->base = report->start;
	if (is_core)
		mapping.bias = describe_core(binaries, module, report);
	if (mapping.end > mapping.start)
		address_space_insert(&collector->kernel, &collector->modules, mapping);
	else
		module_release(&collector->modules, module);
}

static bool is_simpleperf_jit(const struct perf_event_header *record)
{
	struct cursor protection = cursor_at(record_body(record), PROTECTION_OFFSET);

	return record->type == PERF_RECORD_MMAP2 && (cursor_u32(&protection) & SIMPLEPERF_PROT_JIT);
}

static void map_user(const struct binaries *binaries, struct collector *collector,
		     struct address_space *space, const struct mapping_report *report, bool is_jit)
{
	struct embedded_file *embedded = embedded_of(binaries, report->path);
	struct mapping mapping = { report->start, report->start + report->size,
				   report->start - report->offset };

	if (!embedded || mapping.end <= mapping.start)
		return address_space_map(space, &collector->modules, report);
	embedded->is_absolute |= is_jit;
	mapping.module = module_of_mapping(&collector->modules, space->pid, report);
	if (embedded->is_absolute) {
		mapping.module->flags = TRACE_MODULE_JIT;
		mapping.bias = mapping.module->base =
			embedded->symbols.count ? embedded->lowest : report->start;
	} else if (!embedded->has_code_offset && embedded->symbols.count) {
		mapping.bias = report->start;
	}
	address_space_insert(space, &collector->modules, mapping);
}

bool binaries_map(struct binaries *binaries, const struct perf_event_header *record,
		  const struct stream *stream)
{
	const struct decoder *decoder = binaries->decoder;
	struct collector *collector = decoder->collector;
	unsigned int mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mapping_report report;
	uint32_t pid;
	uint32_t tid;

	if (!decoder_parse_mapping(record, stream, &pid, &tid, &report))
		return false;

	bool is_core = !strncmp(report.path, RECORDED_KERNEL, strlen(RECORDED_KERNEL));

	if (!*report.build_id) {
		const char *listed = description_build_id(&binaries->file->description,
							  is_core ? RECORDED_KERNEL : report.path);

		if (!is_of_later_build(binaries, report.path, listed))
			snprintf(report.build_id, sizeof(report.build_id), "%s", listed);
	}
	if (mode == PERF_RECORD_MISC_KERNEL) {
		map_kernel(binaries, collector, &report);
	} else if (mode <= PERF_RECORD_MISC_USER && !(record->misc & PERF_RECORD_MISC_MMAP_DATA)) {
		struct process *process =
			tasks_get(&collector->tasks, pid, tid, decoder->time_ns)->process;

		if (process)
			map_user(binaries, collector, &process->space, &report,
				 is_simpleperf_jit(record));
	}
	return true;
}
