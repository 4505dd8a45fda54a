#include "report/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/map.h"

struct covered_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

typedef VECTOR(struct covered_range) range_index;

/*
 * libdw's own searches would do, but one needs `.debug_aranges`, which clang and rustc leave out,
 * and the other walks a whole unit for each address.
 */
struct source_lines {
	Dwarf *dwarf;
	range_index units;
	struct map functions; /* a unit's range_index, by its offset */
};

static void add_ranges(range_index *index, Dwarf_Die *die)
{
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	/* Code that the linker dropped is left at address 0. */
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (start && start < end)
			vector_push(index, { start, end, *die });
	}
}

static Dwarf_Die *find_in(const range_index *index, uint64_t address)
{
	size_t count = vector_count_up_to(index, address);

	return count && address < index->items[count - 1].end ? &index->items[count - 1].die : NULL;
}

struct source_lines *source_lines_create(const struct elf_file *file)
{
	/* Mapping reads only what is needed of what may be gigabytes. */
	Dwarf *dwarf = dwarf_begin(file->fd, DWARF_C_READ);
	Dwarf_Die unit;

	if (!dwarf)
		return NULL;

	struct source_lines *lines = memory_new(struct source_lines);

	lines->dwarf = dwarf;
	for (Dwarf_CU *next = NULL; !dwarf_get_units(dwarf, next, &next, NULL, NULL, &unit, NULL);)
		add_ranges(&lines->units, &unit);
	vector_sort_by_key(&lines->units);
	return lines;
}

void source_lines_destroy(struct source_lines *lines)
{
	if (!lines)
		return;
	map_for_each (entry, &lines->functions) {
		range_index *functions = map_pointer(entry->value);

		vector_deinit(functions);
		free(functions);
	}
	map_deinit(&lines->functions);
	vector_deinit(&lines->units);
	dwarf_end(lines->dwarf);
	free(lines);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_module;
}

static const range_index *functions_of(struct source_lines *lines, Dwarf_Die *unit)
{
	range_index *functions = map_get_pointer(&lines->functions, dwarf_dieoffset(unit));
	AUTO_VECTOR VECTOR(Dwarf_Die) parents = { 0 };
	Dwarf_Die die;

	if (functions)
		return functions;
	functions = memory_new(range_index);
	map_put_pointer(&lines->functions, dwarf_dieoffset(unit), functions);
	vector_push(&parents, *unit);
	while (parents.count) {
		for (int status = dwarf_child(&parents.items[--parents.count], &die); !status;
		     status = dwarf_siblingof(&die, &die)) {
			if (dwarf_tag(&die) == DW_TAG_subprogram)
				add_ranges(functions, &die);
			if (may_hold_functions(dwarf_tag(&die)))
				vector_push(&parents, die);
		}
	}
	vector_sort_by_key(functions);
	return functions;
}

/* Moves `scope` to the block or inlined call within it that holds the address. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;

	for (int status = dwarf_child(scope, &die); !status; status = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(&die, address) > 0) {
			*scope = die;
			return true;
		}
	}
	return false;
}

static const char *name_of(Dwarf_Die *die)
{
	static const unsigned int kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					      DW_AT_name };
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));

		if (name)
			return name;
	}
	return "[unknown]";
}

static void read_call_site(Dwarf_Die *unit, Dwarf_Die *inlined, struct source_frame *caller)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word file;
	Dwarf_Word line;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	caller->file = dwarf_filesrc(files, (size_t)file, NULL, NULL);
	caller->line = (int)line;
}

void source_lines_find(struct source_lines *lines, uint64_t address, source_frames *frames)
{
	Dwarf_Die *unit = find_in(&lines->units, address);

	if (!unit)
		return;

	const Dwarf_Die *function = find_in(functions_of(lines, unit), address);
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);

	vector_push(frames, { 0 });
	for (Dwarf_Die scope = function ? *function : *unit;
	     function && descend(&scope, address);) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		read_call_site(unit, &scope, &vector_last(frames));
		vector_push(frames, { .name = name_of(&scope) });
	}
	if (line && !dwarf_lineno(line, &vector_last(frames).line))
		vector_last(frames).file = dwarf_linesrc(line, NULL, NULL);
}
