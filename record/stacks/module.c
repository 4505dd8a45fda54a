#include "record/stacks/module.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <zlib.h>

#include "common/clock.h"
#include "common/log.h"
#include "record/procfs.h"
#include "record/stacks/location.h"
#include "record/stacks/perf_map.h"

/* A build runs the same few programs again and again; their rules are worth keeping. */
#define MAX_IDLE_MODULES 96
#define MAP_SEARCH_INTERVAL_NS (50 * NS_PER_MS)
#define MEMFD_PREFIX "/memfd:"

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon",    "[anon",          "[heap]", "[stack",
						"/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return !*path;
}

struct module *module_create(enum module_kind kind, const char *path, uint32_t pid)
{
	struct module *module = memory_new(struct module);

	module->kind = kind;
	module->path = string_copy(path);
	module->root = string_format("/proc/%" PRIu32 "/root", pid);
	module->pid = pid;
	module->map_fd = -1;
	module->users = 1;
	module->is_settled = kind != MODULE_FILE;
	module->table.path = module->path;
	module->table.root = module->root;
	return module;
}

static void module_destroy(struct module_set *set, struct module *module)
{
	if (module->slot) {
		outbox_module_gone(set->outbox, module->slot);
		vector_push(&set->free_slots, module->slot);
		vector_extend(&set->retired_at, module->slot + 1);
		set->retired_at.items[module->slot] = ++set->retired_count;
	}
	if (map_get_pointer(&set->by_key, module->key) == module)
		map_remove(&set->by_key, module->key);
	unwind_table_deinit(&module->table);
	elf_file_destroy(module->file);
	memory_close_at(&module->map_fd);
	free(module->path);
	free(module->root);
	free(module);
}

static void forget_idle(struct module_set *set, struct module **entry)
{
	*entry = vector_last(&set->idle);
	set->idle.count--;
}

struct module *module_hold(struct module *module)
{
	module->users++;
	return module;
}

static void keep_idle(struct module_set *set, struct module *module)
{
	module->idle_since = set->idle_clock++;
	vector_push(&set->idle, module);
	if (set->idle.count <= MAX_IDLE_MODULES)
		return;

	struct module **oldest = set->idle.items;

	vector_for_each (entry, &set->idle) {
		if ((*entry)->idle_since < (*oldest)->idle_since)
			oldest = entry;
	}
	module_destroy(set, *oldest);
	forget_idle(set, oldest);
}

void module_release(struct module_set *set, struct module *module)
{
	while (module && !--module->users) {
		struct module *ancestor = module->ancestor;

		if (map_get_pointer(&set->by_key, module->key) == module)
			keep_idle(set, module);
		else
			module_destroy(set, module);
		module = ancestor;
	}
}

void module_set_deinit(struct module_set *set)
{
	vector_for_each (module, &set->idle)
		module_destroy(set, *module);
	vector_deinit(&set->idle);
	vector_deinit(&set->free_slots);
	vector_deinit(&set->retired_at);
	map_deinit(&set->by_key);
}

struct elf_file *module_copy_own_vdso(uint64_t mapped_at)
{
	const ElfW(Ehdr) *header = map_pointer(getauxval(AT_SYSINFO_EHDR));

	if (!header || (mapped_at > UINT32_MAX) != (sizeof(void *) > sizeof(uint32_t)))
		return NULL;

	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	return elf_file_from_image(memcpy(memory_resize(NULL, size, 1), header, size), size);
}

static bool is_mapped_file(const struct module *module, const struct elf_file *file,
			   uint64_t mapped_ns)
{
	if (*module->build_id)
		return !strcmp(module->build_id, file->build_id);

	/* Device numbers are not compared: on overlayfs and btrfs, stat gives other ones. */
	uint64_t age = clock_read_ns(CLOCK_REALTIME) - clock_ns_of(file->status.st_mtim);
	bool was_rewritten = mapped_ns && age < clock_now_ns() - mapped_ns;

	return file->status.st_ino == module->inode && !was_rewritten;
}

static struct elf_file *open_mapped_file(const struct module *module, uint32_t pid, uint64_t start,
					 uint64_t end, uint64_t mapped_ns)
{
	CLEANUP(string_vector_deinit) string_vector paths = { 0 };

	if (!strcmp(module->path, VDSO_PATH))
		return module_copy_own_vdso(start);
	if (*module->path != '/')
		return NULL;
	vector_push(&paths, string_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
					  start, end));
	vector_push(&paths, string_format("/proc/%" PRIu32 "/root%s", pid, module->path));
	vector_push(&paths, string_copy(module->path));
	vector_push(&paths, string_format("/proc/%" PRIu32 "/exe", pid));
	vector_for_each (path, &paths) {
		struct elf_file *file = elf_file_open(*path);

		if (file && is_mapped_file(module, file, mapped_ns))
			return file;
		elf_file_destroy(file);
	}
	log_debug("cannot read %s as process %" PRIu32 " maps it", module->path, pid);
	return NULL;
}

static void open_module(const struct module_set *set, struct module *module, uint32_t pid,
			uint64_t start, uint64_t end, uint64_t mapped_ns)
{
	if (module->is_settled)
		return;
	log_debug("reading %s", module->path);
	module->is_settled = true;
	module->file = set->origin ? set->origin->open(set->origin->context, module, start)
				   : open_mapped_file(module, pid, start, end, mapped_ns);
	module->table.file = module->file;
}

/* All of a btrfs's subvolumes report one device, and have the same inodes; stat tells them apart.
 */
static uint64_t device_of(const struct module_set *set, uint32_t pid, const char *path,
			  const struct mapping_report *mapping)
{
	if (set->origin || !mapping->inode)
		return mapping->device;

	AUTO_FREE char *as_seen = string_format("/proc/%" PRIu32 "/root%s", pid, path);
	struct stat status;

	return !stat(as_seen, &status) && status.st_ino == mapping->inode ? status.st_dev
									  : mapping->device;
}

static uint64_t key_of(const char *path, uint64_t device, const struct mapping_report *mapping)
{
	uint32_t build_id =
		(uint32_t)crc32_z(0, (const Bytef *)mapping->build_id, strlen(mapping->build_id));
	/* 32-bit and 64-bit processes have different vDSOs under one name. */
	bool is_high_vdso = !strcmp(path, VDSO_PATH) && mapping->start > UINT32_MAX;

	return map_key_of_pair(
		(uint32_t)crc32_z((uint32_t)device, (const Bytef *)path, strlen(path)),
		(build_id ^ (uint32_t)mapping->inode) + is_high_vdso);
}

static bool can_share(const struct module_set *set, const struct module *module, const char *path,
		      uint64_t device, const struct mapping_report *mapping)
{
	if (!module || module->device != device || module->inode != mapping->inode ||
	    strcmp(module->path, path) != 0 || strcmp(module->build_id, mapping->build_id) != 0)
		return false;
	/* A file that could not be read through one process may be readable through this one. */
	if (!module->file)
		return set->origin || !module->is_settled || *path != '/';
	return elf_file_is_unchanged(module->file);
}

struct module *module_of_mapping(struct module_set *set, uint32_t pid,
				 const struct mapping_report *mapping)
{
	AUTO_FREE char *path = string_copy_prefix(mapping->path, procfs_path_length(mapping->path));
	uint64_t device = device_of(set, pid, path, mapping);
	uint64_t key = key_of(path, device, mapping);
	struct module *module = map_get_pointer(&set->by_key, key);

	if (can_share(set, module, path, device, mapping)) {
		for (size_t i = 0; !module->users && i < set->idle.count; i++) {
			if (set->idle.items[i] == module)
				forget_idle(set, &set->idle.items[i]);
		}
		return module_hold(module);
	}
	module = module_create(MODULE_FILE, path, pid);
	module->key = key;
	module->device = device;
	module->inode = mapping->inode;
	memcpy(module->build_id, mapping->build_id, sizeof(module->build_id));
	map_put_pointer(&set->by_key, key, module);
	/* The file may be gone by the time that a sample needs it. */
	if (!set->origin && (!set->opens_late || mapping->time_ns))
		open_module(set, module, pid, mapping->start, mapping->start + mapping->size,
			    mapping->time_ns);
	return module;
}

bool mapping_is_jit(struct module_set *set, uint32_t pid, const struct mapping_report *mapping)
{
	if (strncmp(mapping->path, MEMFD_PREFIX, strlen(MEMFD_PREFIX)) != 0 || *mapping->build_id)
		return is_anonymous(mapping->path);

	/* A runtime that maps its code twice keeps it in a memfd, but so may a loader a binary. */
	struct module *module = module_of_mapping(set, pid, mapping);

	open_module(set, module, pid, mapping->start, mapping->start + mapping->size, 0);

	bool is_binary = module->file;

	module_release(set, module);
	return !is_binary;
}

static void announce(struct module_set *set, struct module *module)
{
	if (set->free_slots.count)
		module->slot = set->free_slots.items[--set->free_slots.count];
	else if (set->slot_count + 1 < LOCATION_SLOTS)
		module->slot = ++set->slot_count;
	else
		return;

	struct module_message message = {
		.slot = module->slot,
		.kind = module->kind,
		.path = string_copy(module->path),
		.root = string_copy(set->origin ? "" : module->root),
		.build_id = string_copy(module->file ? module->file->build_id : module->build_id),
		.file = module->file ? elf_file_clone(module->file) : NULL,
		.symbols = set->origin ? set->origin->symbols(set->origin->context, module) : NULL,
		.flags = module->flags,
		.is_running_kernel = module->is_running_kernel,
		.ancestor_slot = module->ancestor ? module->ancestor->slot : 0,
		.inherited_steps = module->inherited_steps,
	};

	outbox_module(set->outbox, &message);
}

/* The map has no times, so the write thread is told how much of it there was by now. */
static void follow_perf_map(struct module_set *set, struct module *module)
{
	struct jit_message message = { .slot = module->slot, .fd = -1 };
	uint64_t now = clock_now_ns();
	struct stat status;

	module->checked_in_pass = set->pass;
	if (module->map_fd < 0 && now >= module->next_search_ns) {
		/* Until a child's own map is found, its code would get the parent's names. */
		module->next_search_ns = module->ancestor ? 0 : now + MAP_SEARCH_INTERVAL_NS;
		module->map_fd =
			set->origin ? set->origin->open_perf_map(set->origin->context, module->pid)
				    : perf_map_open(module->pid);
		message.fd = module->map_fd < 0 ? -1 : fcntl(module->map_fd, F_DUPFD_CLOEXEC, 0);
	}
	if (module->map_fd < 0 || fstat(module->map_fd, &status) ||
	    (clock_ns_of(status.st_mtim) == module->map_change_ns &&
	     (uint64_t)status.st_size == module->map_size))
		return;
	module->map_change_ns = clock_ns_of(status.st_mtim);
	module->map_size = (uint64_t)status.st_size;
	message.size = module->map_size;
	message.written_ns = now - MIN(now, clock_read_ns(CLOCK_REALTIME) - module->map_change_ns);
	module->step_count++;
	outbox_jit_map(set->outbox, &message);
}

void module_prepare(struct module_set *set, struct module *module, uint32_t pid, uint64_t start,
		    uint64_t end)
{
	open_module(set, module, pid, start, end, 0);
	if (!module->slot)
		announce(set, module);
	if (module->slot && module->kind == MODULE_JIT)
		follow_perf_map(set, module);
}

struct module *module_fork_jit(struct module_set *set, struct module *parent, uint32_t pid)
{
	struct module *child = module_create(MODULE_JIT, parent->path, pid);

	module_prepare(set, parent, parent->pid, 0, 0);
	child->ancestor = parent->step_count ? parent : parent->ancestor;
	child->inherited_steps = parent->step_count ? parent->step_count : parent->inherited_steps;
	if (child->ancestor)
		module_hold(child->ancestor);
	return child;
}
