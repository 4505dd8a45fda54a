/* A process's executable mappings, as they were at the record being handled. */
#pragma once

#include "record/stacks/module.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t bias; /* an address minus this is its place in the module */
	struct module *module;
};

/* Zeroed, with `pid` set, is empty. */
struct address_space {
	VECTOR(struct mapping) sorted;
	struct module *jit; /* for all of its anonymous code */
	uint32_t pid;
	uint64_t version; /* changes with the mappings, and no two spaces have the same */
};

/* A new mapping replaces whatever it overlaps. Inserting takes over the module's reference. */
void address_space_insert(struct address_space *space, struct module_set *modules,
			  struct mapping new);
void address_space_map(struct address_space *space, struct module_set *modules,
		       const struct mapping_report *report);
void address_space_copy(struct address_space *space, struct module_set *modules,
			const struct address_space *from);
void address_space_clear(struct address_space *space, struct module_set *modules);

static inline bool mapping_covers(const struct mapping *mapping, uint64_t address)
{
	return mapping && address - mapping->start < mapping->end - mapping->start;
}

/*
 * Clears the signature from an arm64 return address. Kernels differ in how many bits an address
 * has, but the vDSO is near the top, so the highest mapping shows it.
 */
static inline uint64_t address_space_code_mask(const struct address_space *space,
					       const struct arch *arch)
{
	uint64_t top = space->sorted.count ? vector_last(&space->sorted).end - 1 : 0;

	return arch->code_address_mask | (UINT64_MAX >> __builtin_clzll(top | 1)) >> 32 << 32;
}

static inline const struct mapping *address_space_find(const struct address_space *space,
						       uint64_t address)
{
	size_t count = vector_count_up_to(&space->sorted, address);

	return count && address < space->sorted.items[count - 1].end
		       ? &space->sorted.items[count - 1]
		       : NULL;
}

/* Like address_space_find, and the mapping's module is ready to be on a stack. */
static inline const struct mapping *address_space_use(const struct address_space *space,
						      struct module_set *modules, uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);

	if (mapping && !module_is_prepared(modules, mapping->module))
		module_prepare(modules, mapping->module, space->pid, mapping->start, mapping->end);
	return mapping;
}
