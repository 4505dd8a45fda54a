#include "record/stacks/address_space.h"

static struct mapping mapping_of(struct address_space *space, struct module_set *modules,
				 const struct mapping_report *report)
{
	struct mapping mapping = { .start = report->start, .end = report->start + report->size };

	if (!mapping_is_jit(modules, space->pid, report)) {
		mapping.module = module_of_mapping(modules, space->pid, report);
		mapping.bias = report->start - report->offset;
		return mapping;
	}
	if (!space->jit)
		space->jit = module_create(MODULE_JIT, "[jit]", space->pid);
	mapping.module = module_hold(space->jit);
	return mapping;
}

void address_space_map(struct address_space *space, struct module_set *modules,
		       const struct mapping_report *report)
{
	if (report->start + report->size > report->start)
		address_space_insert(space, modules, mapping_of(space, modules, report));
}

void address_space_insert(struct address_space *space, struct module_set *modules,
			  struct mapping new)
{
	struct mapping *old = space->sorted.items;
	size_t first = vector_count_up_to(&space->sorted, new.start);
	size_t end = vector_count_up_to(&space->sorted, new.end - 1);
	struct mapping pieces[3];
	size_t count = 0;

	if (first && old[first - 1].end > new.start)
		first--;
	if (first < end && old[first].start < new.start) {
		pieces[count] = old[first];
		pieces[count].end = new.start;
		module_hold(pieces[count++].module);
	}
	pieces[count++] = new;
	if (first < end && old[end - 1].end > new.end) {
		pieces[count] = old[end - 1];
		pieces[count].start = new.end;
		module_hold(pieces[count++].module);
	}
	for (size_t i = first; i < end; i++)
		module_release(modules, old[i].module);
	vector_splice(&space->sorted, first, end - first, count);
	memcpy(space->sorted.items + first, pieces, count * sizeof(*pieces));
	space->version = ++modules->space_versions;
}

void address_space_copy(struct address_space *space, struct module_set *modules,
			const struct address_space *from)
{
	address_space_clear(space, modules);
	if (from->jit)
		space->jit = module_fork_jit(modules, from->jit, space->pid);
	vector_for_each (mapping, &from->sorted) {
		vector_push(&space->sorted, *mapping);
		vector_last(&space->sorted).module =
			module_hold(mapping->module == from->jit ? space->jit : mapping->module);
	}
}

void address_space_clear(struct address_space *space, struct module_set *modules)
{
	vector_for_each (mapping, &space->sorted)
		module_release(modules, mapping->module);
	vector_deinit(&space->sorted);
	module_release(modules, space->jit);
	space->jit = NULL;
	space->version = ++modules->space_versions;
}
