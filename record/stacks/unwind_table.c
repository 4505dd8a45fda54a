#include "record/stacks/unwind_table.h"

#include <sys/param.h>

#include "common/debug_file.h"
#include "record/stacks/dwarf_frame.h"

/* The loader's entry code has no table, and is no longer than this. */
#define ENTRY_CODE_SIZE 128
#define LOOKUPS_BEFORE_REOPENING 128
#define FRAME_SETUP_SEARCH_SIZE (32 << 10)

void unwind_table_deinit(struct unwind_table *table)
{
	map_deinit(&table->rules);
	row_cache_deinit(&table->rows);
	function_index_deinit(&table->functions);
	dwarf_cfi_end(table->eh_frame);
	dwarf_end(table->debug_dwarf);
	elf_file_destroy(table->debug_file);
}

/*
 * libdw uses the index only if its section comes first, and else reads every entry. gold and BOLT
 * put it second, so the two headers are swapped in memory.
 */
static void put_index_first(const struct elf_file *file)
{
	GElf_Shdr index_header;
	GElf_Shdr frames_header;
	Elf_Scn *index = elf_file_section(file, ".eh_frame_hdr", &index_header);
	Elf_Scn *frames = elf_file_section(file, ".eh_frame", &frames_header);

	if (index && frames && elf_ndxscn(index) > elf_ndxscn(frames)) {
		gelf_update_shdr(index, &frames_header);
		gelf_update_shdr(frames, &index_header);
	}
}

static void load(struct unwind_table *table)
{
	GElf_Shdr header;

	table->is_loaded = true;
	put_index_first(table->file);
	/* Without section headers, libdw finds the table through the program headers. */
	if (!table->file->header.e_shnum || elf_file_section(table->file, ".eh_frame", &header))
		table->eh_frame = dwarf_getcfi_elf(table->file->elf);
	table->has_go_table = go_table_init(&table->go_table, table->file);
}

/* libdw would read and decompress every debug section, so it is shown only the one. */
static void hide_all_but_debug_frame(const struct elf_file *file)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_STRTAB ||
		    !strcmp(elf_file_section_name(file, &header), ".debug_frame"))
			continue;
		header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
	}
}

static Dwarf_CFI *debug_frame(struct unwind_table *table)
{
	GElf_Shdr header;

	if (table->has_sought_debug_frame)
		return dwarf_getcfi(table->debug_dwarf);
	table->has_sought_debug_frame = true;
	table->debug_file = elf_file_section(table->file, ".debug_frame", &header)
				    ? elf_file_clone(table->file)
				    : debug_file_find(table->file, table->root, table->path);
	if (table->debug_file && elf_file_section(table->debug_file, ".debug_frame", &header)) {
		hide_all_but_debug_frame(table->debug_file);
		table->debug_dwarf = dwarf_begin_elf(table->debug_file->elf, DWARF_C_READ, NULL);
	} else {
		elf_file_destroy(table->debug_file);
		table->debug_file = NULL;
	}
	return dwarf_getcfi(table->debug_dwarf);
}

static Dwarf_Frame *frame_at(struct unwind_table *table, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(table->eh_frame, address, &frame) ||
	    !dwarf_cfi_addrframe(debug_frame(table), address, &frame))
		return frame;
	return NULL;
}

/* A signal's trampoline ends with its system call, so a sample in that call is just past it. */
static Dwarf_Frame *frame_around(struct unwind_table *table, uint64_t address)
{
	Dwarf_Frame *frame = frame_at(table, address);
	bool is_signal = true;

	if (!frame && (frame = frame_at(table, address - 1)))
		dwarf_frame_info(frame, NULL, NULL, &is_signal);
	if (is_signal)
		return frame;
	free(frame);
	return NULL;
}

Dwarf_Frame *unwind_table_frame(struct unwind_table *table, uint64_t offset)
{
	uint64_t address;

	return elf_file_address_of(table->file, offset, &address) ? frame_around(table, address)
								  : NULL;
}

static union frame_rule rule_from_size(const struct arch *arch, uint32_t stack_bytes)
{
	union frame_rule rule = frame_rule_of(RULE_FROM_SP);

	if (stack_bytes >> (RULE_CFA_BITS - 1))
		return frame_rule_of(RULE_OTHER_STACK);
	rule.cfa_offset = stack_bytes;
	rule.return_slot = arch->has_link_register ? 0 : -arch->word_size;
	return rule;
}

static union frame_rule go_rule(const struct unwind_table *table, const struct arch *arch,
				const struct go_function *function, uint64_t address)
{
	static const char *const injected[] = { "runtime.asyncPreempt", "runtime.sigpanic",
						"runtime.sigpanic0", "runtime.debugCallV2" };
	uint32_t size;

	/* A signal handler is marked as a root, but it has a caller, on the stack it left. */
	if (function->switches_stack || !strcmp(function->name, "runtime.sigtramp"))
		return frame_rule_of(function->is_root && function->switches_stack
					     ? RULE_ROOT
					     : RULE_OTHER_STACK);
	if (function->is_root)
		return frame_rule_of(RULE_ROOT);
	if (!go_table_frame_size(&table->go_table, function, address, &size))
		return frame_rule_of(RULE_NO_INFO);

	union frame_rule rule =
		rule_from_size(arch, arch->has_link_register ? size : size + arch->word_size);

	/* With a link register, Go saves it at the bottom of the frame. */
	if (arch->has_link_register && size >> (RULE_SLOT_BITS - 1))
		return frame_rule_of(RULE_NO_INFO);
	if (arch->has_link_register)
		rule.return_slot = -(int64_t)size;
	rule.forgets_fp = size != 0;
	for (size_t i = 0; i < ARRAY_SIZE(injected); i++)
		rule.interrupts_caller |= !strcmp(function->name, injected[i]);
	return rule;
}

/* Where the stretch of code without a table that holds `address` starts. */
static uint64_t start_of_gap(struct unwind_table *table, uint64_t address)
{
	struct scanned_function before;

	if (!function_index_find(&table->functions, table->file, address, &before))
		return 0;
	return MIN(before.end, address);
}

/* The nearest setup of a frame is taken for this function's, until the stack shows otherwise. */
static union frame_rule frame_pointer_rule(struct unwind_table *table, const struct arch *arch,
					   uint64_t offset, uint64_t address)
{
	size_t size = (size_t)MIN(MIN(address - start_of_gap(table, address), offset),
				  FRAME_SETUP_SEARCH_SIZE);
	AUTO_FREE uint8_t *code = memory_resize(NULL, size, 1);
	const uint8_t *end = code + elf_file_read_offset(table->file, offset - size, code, size);
	const uint8_t *at =
		memmem(code, (size_t)(end - code), arch->frame_setup, arch->frame_setup_size);
	union frame_rule rule = frame_rule_of(at ? RULE_FRAME_POINTER : RULE_NO_INFO);

	/* A compiler may put other instructions between the push and the move. */
	while (at && arch->frame_move &&
	       (at = memmem(at, (size_t)(end - at), arch->frame_move, strlen(arch->frame_move))))
		rule.cfa_offset = end - at++;
	return rule;
}

/* In the midst of setting up its frame, a function's frame pointer is still its caller's. */
static bool frame_setup_rule(const struct unwind_table *table, const struct arch *arch,
			     uint64_t offset, union frame_rule *rule)
{
	uint8_t code[ARCH_CALL_BYTES];

	if (arch->has_link_register ||
	    elf_file_read_offset(table->file, offset - 1, code, sizeof(code)) != sizeof(code))
		return false;
	for (uint32_t pushed = 0; pushed <= 1; pushed++) {
		*rule = rule_from_size(arch, (1 + pushed) * arch->word_size);
		if (!memcmp(code + 1 - pushed, arch->frame_setup, arch->frame_setup_size))
			return true;
	}
	return false;
}

static union frame_rule rule_without_table(struct unwind_table *table, const struct arch *arch,
					   uint64_t offset, uint64_t address, bool is_return)
{
	uint64_t entry = table->file->header.e_entry;
	struct bare_frame frame;
	union frame_rule rule;

	if (entry && address - entry < ENTRY_CODE_SIZE && start_of_gap(table, address) <= entry)
		return frame_rule_of(RULE_ROOT);
	if (plt_frame_at(&table->plt, table->file, arch, address, &frame))
		return rule_from_size(arch, frame.stack_bytes);
	if (!is_return && frame_setup_rule(table, arch, offset, &rule))
		return rule;
	if (arch->read_frame &&
	    arch->read_frame(table->file, address + is_return, is_return, &rule))
		return rule;
	return frame_pointer_rule(table, arch, offset, address);
}

/* Where the code can't be read, as in a debug file, there may have been a call. */
static enum call_kind call_before(const struct unwind_table *table, const struct arch *arch,
				  uint64_t address, uint64_t *target)
{
	uint8_t code[ARCH_CALL_BYTES];

	if (elf_file_read(table->file, address - sizeof(code), code, sizeof(code)) != sizeof(code))
		return CALL_INDIRECT;

	enum call_kind kind = arch->call_before(code, address, target);

	return kind != CALL_NONE || elf_file_is_unchanged(table->file) ? kind : CALL_INDIRECT;
}

bool unwind_table_call_target(const struct unwind_table *table, const struct arch *arch,
			      uint64_t offset, uint64_t *target)
{
	uint64_t address;

	if (!elf_file_address_of(table->file, offset, &address) ||
	    call_before(table, arch, address, target) != CALL_DIRECT)
		return false;
	*target += offset - address;
	return true;
}

static bool starts_function(struct unwind_table *table, uint64_t address)
{
	struct scanned_function function;

	return function_index_find(&table->functions, table->file, address, &function) &&
	       function.start == address;
}

static bool has_table(struct unwind_table *table, uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(table, address);

	return frame != NULL;
}

/* RULE_ABSENT if a call can have left this return address on the stack. */
static enum rule_kind check_return(struct unwind_table *table, const struct arch *arch,
				   uint64_t address, enum arrival arrival)
{
	uint64_t target;
	enum call_kind call = call_before(table, arch, address, &target);

	if (call == CALL_NONE)
		return arrival == ARRIVAL_BY_TABLE && starts_function(table, address)
			       ? RULE_PLANTED
			       : RULE_NOT_A_RETURN;
	/* The frame pointer was that of the function called here, and has skipped what lies
	 * between. */
	if (call == CALL_DIRECT && arrival == ARRIVAL_BY_GUESS && has_table(table, target))
		return RULE_NOT_A_RETURN;
	return RULE_ABSENT;
}

/* A sample finds the thread before, at or just after the system call. */
static bool returns_from_signal(const struct unwind_table *table, const struct arch *arch,
				uint64_t offset, bool is_return)
{
	uint8_t code[2 * ARCH_CALL_BYTES];
	size_t size = arch->signal_return_size;
	size_t before = is_return ? 0 : size;

	if (!size)
		return false;

	size_t count = elf_file_read_offset(table->file, offset - before, code, before + size);

	return memmem(code, count, arch->signal_return, size) != NULL;
}

static bool row_goes_on(Dwarf_Frame *frame, uint64_t address)
{
	Dwarf_Addr end;

	return frame && dwarf_frame_info(frame, NULL, &end, NULL) >= 0 && end > address;
}

/* libdw can give too early a start for a row that restores a state, so that is checked. */
static void cache_row(struct unwind_table *table, Dwarf_Frame *frame, uint64_t address,
		      union frame_rule rule)
{
	Dwarf_Addr start;
	Dwarf_Addr end;

	if (rule.kind == RULE_SIGNAL || dwarf_frame_info(frame, &start, &end, NULL) < 0 ||
	    end <= address)
		return;

	AUTO_FREE Dwarf_Frame *first =
		table->rows.rows && start < address ? frame_at(table, start) : NULL;

	row_cache_add(&table->rows, address, row_goes_on(first, address) ? start : address, end,
		      rule);
}

/*
 * libdw keeps each function that it has met in a tree, which is soon slower than the file's own
 * index, and large.
 */
static void forget_functions(struct unwind_table *table)
{
	if (++table->lookup_count < LOOKUPS_BEFORE_REOPENING || !table->eh_frame ||
	    !function_index_is_in_file(&table->functions, table->file))
		return;
	table->lookup_count = 0;
	dwarf_cfi_end(table->eh_frame);
	table->eh_frame = dwarf_getcfi_elf(table->file->elf);
}

static union frame_rule find_rule(struct unwind_table *table, const struct arch *arch,
				  uint64_t offset, enum arrival arrival)
{
	bool is_return = arrival != ARRIVAL_INTERRUPTED;
	struct go_function function;
	union frame_rule rule;
	uint64_t address;

	if (!table->file || table->file->header.e_machine != arch->elf_machine ||
	    !elf_file_address_of(table->file, offset - is_return, &address))
		return frame_rule_of(RULE_NO_INFO);
	if (!table->is_loaded && !elf_file_is_unchanged(table->file))
		return frame_rule_of(RULE_NO_INFO);
	if (!table->is_loaded)
		load(table);
	if (table->has_go_table && go_table_find(&table->go_table, address, &function))
		return go_rule(table, arch, &function, address);
	if (arrival <= ARRIVAL_BY_TABLE &&
	    row_cache_find(&table->rows, address, address + is_return, &rule))
		return rule;
	forget_functions(table);

	AUTO_FREE Dwarf_Frame *frame = frame_around(table, address);

	rule = frame ? dwarf_frame_to_rule(frame, arch) : frame_rule_of(RULE_ABSENT);
	if (frame)
		cache_row(table, frame, address, rule);

	/* What a table leads to within a function is taken as it is, which saves reading the code.
	 */
	bool is_doubtful = is_return && rule.kind != RULE_SIGNAL &&
			   (arrival != ARRIVAL_BY_TABLE || !row_goes_on(frame, address + 1));

	if ((is_doubtful || !frame) && returns_from_signal(table, arch, offset, is_return))
		return (union frame_rule){ .kind = RULE_SIGNAL,
					   .cfa_offset = arch->signal_registers_offset };

	enum rule_kind verdict =
		is_doubtful ? check_return(table, arch, address + 1, arrival) : RULE_ABSENT;

	if (verdict != RULE_ABSENT)
		return frame_rule_of(verdict);
	return frame ? rule
		     : rule_without_table(table, arch, offset - is_return, address, is_return);
}

union frame_rule unwind_table_derive(struct unwind_table *table, const struct arch *arch,
				     uint64_t offset, enum arrival arrival)
{
	union frame_rule rule = find_rule(table, arch, offset, arrival);

	if (arch->is_after_clone && arrival == ARRIVAL_INTERRUPTED && rule.kind == RULE_FROM_SP &&
	    !rule.cfa_offset && arch->is_after_clone(table->file, offset))
		rule.kind = RULE_AFTER_CLONE;
	return rule;
}
