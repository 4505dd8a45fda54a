#include "report/symbolizer.h"

#include "common/debug_file.h"
#include "common/log.h"
#include "common/symbols.h"
#include "report/debuginfod.h"

#define FIELD(name) offsetof(struct symbolizer, name)

struct module_sources {
	struct elf_file
		*file; /* the one with the most names; `symbols` owns it once they are loaded */
	struct elf_file *code; /* to turn file offsets into addresses */
	const char *origin;
	uint64_t base; /* added to the trace's addresses */
	struct symbols *symbols;
	struct source_lines *lines;
	bool has_sought_lines;
};

const struct cli_option symbolizer_options[] = {
	{ "", "symbols", "PATH", cli_add_text, FIELD(store.paths),
	  "more names from an unstripped file, a vmlinux, or a folder of them" },
	{ "", "debuginfod", NULL, cli_set_flag, FIELD(uses_debuginfod),
	  "more names from the servers in DEBUGINFOD_URLS" },
	{ "", "lines", NULL, cli_set_flag, FIELD(wants_lines),
	  "add inlined functions, and file:line" },
	{ 0 },
};

bool symbolizer_open(struct symbolizer *symbolizer, struct error *error)
{
	return symbol_store_load(&symbolizer->store, error) &&
	       (!symbolizer->uses_debuginfod || (symbolizer->debuginfod = debuginfod_open(error)));
}

void symbolizer_deinit(struct symbolizer *symbolizer)
{
	vector_for_each (entry, &symbolizer->modules) {
		struct module_sources *sources = *entry;

		if (!sources)
			continue;
		source_lines_destroy(sources->lines);
		if (!sources->symbols)
			elf_file_destroy(sources->file);
		symbols_destroy(sources->symbols);
		elf_file_destroy(sources->code);
		free(sources);
	}
	vector_deinit(&symbolizer->modules);
	symbol_store_deinit(&symbolizer->store);
	debuginfod_close(symbolizer->debuginfod);
}

static bool is_enough(const struct symbolizer *symbolizer, const struct elf_file *file)
{
	GElf_Shdr header;

	return file &&
	       elf_file_section(file, symbolizer->wants_lines ? ".debug_info" : ".symtab", &header);
}

/* Keeps the candidate if it is the right build, and is the first or the first that has enough. */
static void consider(const struct symbolizer *symbolizer, const struct module *module,
		     struct module_sources *sources, struct elf_file *candidate, const char *origin)
{
	if (candidate && (!*module->build_id || !strcmp(candidate->build_id, module->build_id)) &&
	    (!sources->file || is_enough(symbolizer, candidate))) {
		elf_file_destroy(sources->file);
		sources->file = candidate;
		sources->origin = origin;
	} else {
		elf_file_destroy(candidate);
	}
}

static void find_file(struct symbolizer *symbolizer, const struct module *module,
		      struct module_sources *sources)
{
	consider(symbolizer, module, sources,
		 symbol_store_open(&symbolizer->store, module->build_id, module->path, STORE_NAMES),
		 "symbols");
	if (!*module->build_id)
		return;
	if (!is_enough(symbolizer, sources->file))
		consider(symbolizer, module, sources, debug_file_by_build_id("", module->build_id),
			 "debug-file");
	/* rec has taken the names from the binary itself already, but not its lines. */
	if (!is_enough(symbolizer, sources->file) && symbolizer->wants_lines &&
	    *module->path == '/')
		consider(symbolizer, module, sources, elf_file_open(module->path), "symtab");
	if (!is_enough(symbolizer, sources->file) && sources->file)
		consider(symbolizer, module, sources,
			 debug_file_find(sources->file, "", module->path), "debug-file");
	if (!is_enough(symbolizer, sources->file) && symbolizer->debuginfod)
		consider(symbolizer, module, sources,
			 debuginfod_fetch(symbolizer->debuginfod, module->build_id), "debuginfod");
}

static struct module_sources *sources_of(struct symbolizer *symbolizer, const struct model *model,
					 uint32_t id)
{
	const struct module *module = &model->modules.items[id];

	vector_extend(&symbolizer->modules, id + 1);
	if (symbolizer->modules.items[id])
		return symbolizer->modules.items[id];

	struct module_sources *sources = symbolizer->modules.items[id] =
		memory_new(struct module_sources);

	if (module->flags & (TRACE_MODULE_JIT | TRACE_MODULE_UNANCHORED))
		return sources;
	find_file(symbolizer, module, sources);
	if (sources->file && (module->flags & TRACE_MODULE_KERNEL))
		sources->base =
			vmlinux_text_start(sources->file, module->flags & TRACE_MODULE_FROM_TEXT);
	if (!sources->file || !(module->flags & TRACE_MODULE_FILE_OFFSETS))
		return sources;
	sources->code =
		symbol_store_open(&symbolizer->store, module->build_id, module->path, STORE_CODE);
	if (!sources->code)
		log_error("warning: rec could not read %s, so its debug file is not enough; give "
			  "the binary to --symbols too, stripped or not",
			  module->path);
	return sources;
}

static bool to_file_address(const struct module_sources *sources, const struct module *module,
			    uint64_t *address)
{
	if (module->flags & TRACE_MODULE_FILE_OFFSETS)
		return sources->code && elf_file_address_of(sources->code, *address, address);
	*address += sources->base;
	return sources->file != NULL;
}

char *symbolizer_name(struct symbolizer *symbolizer, struct model *model, uint32_t module,
		      uint64_t address)
{
	struct module_sources *sources = sources_of(symbolizer, model, module);

	if (!to_file_address(sources, &model->modules.items[module], &address))
		return NULL;
	if (!sources->symbols)
		sources->symbols = symbols_create_from(sources->file);

	const struct symbol *symbol = symbols_find(sources->symbols, address);

	if (symbol)
		model->modules.items[module].names_from = sources->origin;
	return symbol ? symbols_name(sources->symbols, symbol) : NULL;
}

void symbolizer_lines(struct symbolizer *symbolizer, struct model *model, uint32_t module,
		      uint64_t address, source_frames *frames)
{
	struct module_sources *sources = sources_of(symbolizer, model, module);

	frames->count = 0;
	/* A kernel module's debug information would have to be relocated first. */
	if (!to_file_address(sources, &model->modules.items[module], &address) ||
	    sources->file->header.e_type == ET_REL)
		return;
	if (!sources->has_sought_lines)
		sources->lines = source_lines_create(sources->file);
	sources->has_sought_lines = true;
	if (sources->lines)
		source_lines_find(sources->lines, address, frames);
}
