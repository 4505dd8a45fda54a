#include "record/stacks/namer.h"

#include <sys/param.h>

#include "common/map.h"
#include "record/stacks/binary_names.h"
#include "record/stacks/kernel_names.h"
#include "record/stacks/location.h"
#include "record/stacks/perf_map.h"

#define UNKNOWN_NAME "[unknown]"

/* What the current segment has been told of a module. Ids are stored plus 1. */
struct written_module {
	struct map frames;    /* by location; in JIT code, by function and offset */
	struct map functions; /* by start */
	u32_vector ids;       /* by part: the kernel has several */
	uint32_t unknown_frame;
};

struct named_module {
	struct written_module written;
	struct module_message info;
	struct binary_names binary;
	struct perf_map jit;
};

/* A CPU's previous stack, root first. The drain thread sends only what differs from it. */
struct lane {
	u64_vector locations;
	u32_vector frames;
	uint64_t version;
};

struct namer {
	struct trace_writer *writer;
	VECTOR(struct named_module *) modules; /* by slot */
	VECTOR(struct lane) lanes;
	struct kernel_names kernel;
	uint64_t segment;
	uint64_t version; /* changes when a location may have come to mean another frame */
	uint64_t doubtful_until_ns; /* JIT names depend on the sample's time until then */
};

struct namer *namer_create(struct trace_writer *writer)
{
	struct namer *namer = memory_new(struct namer);

	namer->writer = writer;
	namer->segment = 1;
	namer_add_module(namer, &(struct module_message){ .kind = MODULE_UNKNOWN,
							  .path = string_copy(UNKNOWN_NAME),
							  .build_id = string_copy("") });
	return namer;
}

static void forget_written(struct written_module *written)
{
	map_deinit(&written->frames);
	map_deinit(&written->functions);
	vector_deinit(&written->ids);
	written->unknown_frame = 0;
}

void namer_add_module(struct namer *namer, const struct module_message *message)
{
	struct named_module *module = memory_new(struct named_module);

	module->info = *message;
	module->binary.file = message->file;
	module->binary.symbols = message->symbols;
	module->info.file = NULL;
	module->info.symbols = NULL;
	module->jit.fd = -1;
	vector_extend(&namer->modules, message->slot + 1);
	namer->modules.items[message->slot] = module;
}

void namer_remove_module(struct namer *namer, uint32_t slot)
{
	struct named_module *module = namer->modules.items[slot];

	if (!module)
		return;
	forget_written(&module->written);
	binary_names_deinit(&module->binary);
	perf_map_deinit(&module->jit);
	module_message_deinit(&module->info);
	free(module);
	namer->modules.items[slot] = NULL;
	namer->version++;
}

void namer_destroy(struct namer *namer)
{
	for (uint32_t slot = 0; slot < namer->modules.count; slot++)
		namer_remove_module(namer, slot);
	vector_for_each (lane, &namer->lanes) {
		vector_deinit(&lane->locations);
		vector_deinit(&lane->frames);
	}
	vector_deinit(&namer->modules);
	vector_deinit(&namer->lanes);
	kernel_names_deinit(&namer->kernel);
	free(namer);
}

void namer_grow_jit_map(struct namer *namer, const struct jit_message *message)
{
	struct perf_map *map = &namer->modules.items[message->slot]->jit;

	if (message->fd >= 0)
		map->fd = message->fd;
	perf_map_read(map, message->size, message->written_ns);
	namer->doubtful_until_ns = MAX(namer->doubtful_until_ns, map->written_ns);
	namer->version++;
}

void namer_start_segment(struct namer *namer)
{
	vector_for_each (module, &namer->modules) {
		if (*module)
			forget_written(&(*module)->written);
	}
	namer->segment++;
	namer->version++;
}

static uint32_t module_id(struct namer *namer, struct named_module *module, size_t part,
			  struct trace_module description)
{
	u32_vector *ids = &module->written.ids;

	vector_extend(ids, part + 1);
	if (!ids->items[part])
		ids->items[part] = 1 + trace_writer_add_module(namer->writer, &description);
	return ids->items[part] - 1;
}

static struct trace_module describe(const struct named_module *module, const char *names_from,
				    uint32_t flags)
{
	static const uint32_t kind_flags[] = {
		[MODULE_KERNEL] = TRACE_MODULE_KERNEL,
		[MODULE_JIT] = TRACE_MODULE_JIT,
		[MODULE_UNKNOWN] = 0,
	};

	return (struct trace_module){ module->info.path, module->info.build_id,
				      names_from ? names_from : "none",
				      flags | module->info.flags | kind_flags[module->info.kind] };
}

static uint32_t add_function(struct namer *namer, uint32_t module, uint64_t start, const char *name)
{
	return trace_writer_add_function(
		namer->writer, &(struct trace_function){ module, start, name ? name : "" });
}

/* For an address that is known only as a load address, which is never stored. */
static uint32_t unknown_frame(struct namer *namer, struct named_module *module)
{
	if (!module->written.unknown_frame) {
		uint32_t id = module_id(namer, module, 0, describe(module, NULL, 0));
		uint32_t function = add_function(namer, id, 0, UNKNOWN_NAME);

		module->written.unknown_frame =
			1 + trace_writer_add_frame(namer->writer, function, 0, false);
	}
	return module->written.unknown_frame - 1;
}

static uint32_t add_binary_frame(struct namer *namer, struct named_module *module,
				 uint64_t location)
{
	struct binary_names *names = &module->binary;
	bool is_return = location_is_return(location) && location_address(location);
	uint64_t address;

	binary_names_load(names, module->info.root, module->info.path);

	bool is_offset =
		!binary_names_address(names, location_address(location) - is_return, &address);
	uint64_t start = is_offset ? address : binary_names_start(names, address);
	uint64_t *function = map_slot(&module->written.functions, start << 1 | is_offset);

	if (!*function) {
		AUTO_FREE char *name = is_offset ? NULL : binary_names_name(names, address);
		uint32_t id = module_id(namer, module, is_offset,
					describe(module, is_offset ? NULL : names->symbols->origin,
						 is_offset ? TRACE_MODULE_FILE_OFFSETS : 0));

		*function = 1 + add_function(namer, id, start, name);
	}
	return trace_writer_add_frame(namer->writer, (uint32_t)*function - 1,
				      (uint32_t)(address - start) + is_return, is_return);
}

static uint32_t add_kernel_frame(struct namer *namer, struct named_module *module,
				 uint64_t location)
{
	bool is_return = location_is_return(location);
	uint64_t address = location_address(location) - is_return;
	struct kernel_place place;

	if (!kernel_names_find(&namer->kernel, address, &place))
		return unknown_frame(namer, module);

	const struct kernel_part *part = &namer->kernel.parts.items[place.part];
	uint64_t *function = map_slot(&module->written.functions, address - place.offset);

	if (!*function) {
		struct trace_module description = { part->name, part->build_id, "kallsyms",
						    TRACE_MODULE_KERNEL };

		*function = 1 + add_function(namer,
					     module_id(namer, module, 1 + place.part, description),
					     place.start_in_part, place.name);
	}
	free(place.name);
	return trace_writer_add_frame(namer->writer, (uint32_t)*function - 1,
				      place.offset + is_return, is_return);
}

/* Code that came with a fork has the name that it had then. Moves `*module` to whose it is. */
static struct jit_function *find_jit_function(const struct namer *namer,
					      struct named_module **module, uint64_t address,
					      uint64_t time_ns)
{
	uint64_t steps = UINT64_MAX;

	for (struct named_module *owner = *module; owner->info.kind == MODULE_JIT;
	     owner = namer->modules.items[owner->info.ancestor_slot]) {
		struct jit_function *function;

		if (perf_map_find(&owner->jit, address, time_ns, &function)) {
			*module = owner;
			return function && function->step <= steps ? function : NULL;
		}
		steps = owner->info.inherited_steps;
	}
	return NULL;
}

static uint32_t jit_frame(struct namer *namer, struct named_module *module, uint64_t location,
			  uint64_t time_ns)
{
	uint64_t address = location_address(location);
	bool is_return = location_is_return(location);
	struct jit_function *function =
		find_jit_function(namer, &module, address - is_return, time_ns);

	if (!function)
		return unknown_frame(namer, module);
	if (function->segment != namer->segment) {
		uint32_t id = module_id(namer, module, 1, describe(module, "perf-map", 0));

		function->segment = namer->segment;
		function->id = add_function(namer, id, 0, function->name);
	}

	uint32_t offset = (uint32_t)(address - function->start);
	uint64_t *frame = map_slot(&module->written.frames,
				   map_key_of_pair(function->id, offset << 1 | is_return));

	if (!*frame)
		*frame = 1 + trace_writer_add_frame(namer->writer, function->id, offset, is_return);
	return (uint32_t)*frame - 1;
}

static uint32_t frame_of(struct namer *namer, uint64_t location, uint64_t time_ns)
{
	struct named_module *module = namer->modules.items[location_slot(location)];

	if (module->info.kind == MODULE_UNKNOWN)
		return unknown_frame(namer, module);
	if (module->info.kind == MODULE_JIT)
		return jit_frame(namer, module, location, time_ns);

	uint64_t *frame = map_slot(&module->written.frames, location);

	if (__builtin_expect(!*frame, 0))
		*frame = 1 + (module->info.is_running_kernel
				      ? add_kernel_frame(namer, module, location)
				      : add_binary_frame(namer, module, location));
	return (uint32_t)*frame - 1;
}

static void forget_kernel_frames(struct namer *namer)
{
	vector_for_each (module, &namer->modules) {
		if (*module && (*module)->info.is_running_kernel)
			forget_written(&(*module)->written);
	}
	namer->version++;
}

const u32_vector *namer_stack(struct namer *namer, const struct sample_message *sample)
{
	size_t index = (size_t)(sample->cpu - TRACE_CPU_UNKNOWN);
	size_t depth = (size_t)sample->kept + sample->added;

	if (kernel_names_advance(&namer->kernel, sample->time_ns))
		forget_kernel_frames(namer);
	vector_extend(&namer->lanes, index + 1);

	struct lane *lane = &namer->lanes.items[index];
	size_t first = lane->version == namer->version ? sample->kept : 0;

	vector_reserve(&lane->locations, depth);
	vector_reserve(&lane->frames, depth);
	lane->frames.count = depth;
	for (size_t i = 0; i < sample->added; i++) {
		uint64_t location = sample->locations[i];

		lane->locations.items[depth - 1 - i] = location;
		map_prefetch(&namer->modules.items[location_slot(location)]->written.frames,
			     location);
	}
	for (size_t level = first; level < depth; level++)
		lane->frames.items[level] =
			frame_of(namer, lane->locations.items[level], sample->time_ns);
	lane->version = sample->time_ns < namer->doubtful_until_ns ? UINT64_MAX : namer->version;
	return &lane->frames;
}
