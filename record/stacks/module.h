/*
 * Code that can be on a stack, as the drain thread sees it. Processes that map the same file share
 * one module, and so its cached rules. The write thread hears of a module when a stack first has
 * it, gets its own handle on the file, and is told when the module's slot is free again.
 */
#pragma once

#include "record/outbox.h"
#include "record/stacks/unwind_table.h"

/* A mapping of executable memory, as the kernel reports it. */
struct mapping_report {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device; /* these two are 0 if unknown */
	uint64_t inode;
	uint64_t time_ns;                  /* 0 if it was found in /proc */
	char build_id[BUILD_ID_TEXT_SIZE]; /* "" if unknown */
	const char *path;
};

#define VDSO_PATH "[vdso]"

struct module {
	struct unwind_table table;
	uint32_t slot; /* 0 until the write thread has been told */
	enum module_kind kind;
	struct elf_file *file; /* NULL if it can't be read */
	bool is_settled;       /* there will be no further attempt to open it */

	char *path;
	char *root;
	char build_id[BUILD_ID_TEXT_SIZE];
	uint64_t device;
	uint64_t inode;
	uint64_t key;
	size_t users;
	uint64_t idle_since;

	/* In an imported recording. */
	uint32_t flags; /* enum trace_module_flag */
	uint64_t base;  /* of symbols that are at run-time addresses */
	bool is_running_kernel;

	/* JIT code: the perf map that names it. */
	uint32_t pid;
	int map_fd;
	uint64_t map_change_ns;
	uint64_t map_size;
	uint64_t checked_in_pass;
	uint64_t next_search_ns;
	uint64_t step_count;      /* times that the write thread has been told of the map */
	struct module *ancestor;  /* whose map names the code that came with a fork; or NULL */
	uint64_t inherited_steps; /* of that map */
};

/* Where binaries come from when the recording was made elsewhere. */
struct module_origin {
	/* Either may yield NULL. Symbols pass to the write thread. */
	struct elf_file *(*open)(void *context, const struct module *module, uint64_t start);
	struct symbols *(*symbols)(void *context, const struct module *module);
	int (*open_perf_map)(void *context, uint32_t pid);
	void *context;
};

struct module_set {
	struct outbox *outbox;
	const struct module_origin *origin; /* NULL while recording this machine */
	bool opens_late;                    /* most mappings of a whole system are never sampled */
	uint64_t pass;                      /* counts the drain's passes */

	struct map by_key;
	VECTOR(struct module *) idle;
	u32_vector free_slots;
	uint32_t slot_count;
	uint64_t idle_clock;
	uint64_t retired_count;  /* of slots */
	u64_vector retired_at;   /* by slot: that count, once it last was */
	uint64_t space_versions; /* handed out to address spaces */
};

void module_set_deinit(struct module_set *set);

/* Every process of our own ABI has the same vDSO as we do. NULL for one of another ABI. */
struct elf_file *module_copy_own_vdso(uint64_t mapped_at);

/* Whether it is memory that the process fills with code of its own making. */
bool mapping_is_jit(struct module_set *set, uint32_t pid, const struct mapping_report *mapping);

/* Each returns a reference, for module_release. */
struct module *module_of_mapping(struct module_set *set, uint32_t pid,
				 const struct mapping_report *mapping);
struct module *module_create(enum module_kind kind, const char *path, uint32_t pid);
struct module *module_fork_jit(struct module_set *set, struct module *parent, uint32_t pid);
struct module *module_hold(struct module *module);
void module_release(struct module_set *set, struct module *module);

/* Call before putting the module on a stack of process `pid`, which maps it at [start, end). */
void module_prepare(struct module_set *set, struct module *module, uint32_t pid, uint64_t start,
		    uint64_t end);

static inline bool module_is_prepared(const struct module_set *set, const struct module *module)
{
	return module->slot && (module->kind != MODULE_JIT || module->checked_in_pass == set->pass);
}
