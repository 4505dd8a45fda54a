/*
 * What one binary says about its frames: `.eh_frame`, `.debug_frame`, Go's table, and failing those
 * its instructions. A rule is worked out when its address is first seen, and then cached.
 */
#pragma once

#include <elfutils/libdw.h>

#include "common/go_table.h"
#include "common/map.h"
#include "record/stacks/arch.h"
#include "record/stacks/frame_rule.h"
#include "record/stacks/function_index.h"
#include "record/stacks/plt.h"
#include "record/stacks/row_cache.h"

struct unwind_table {
	struct map rules; /* by file offset and arrival */

	/* Set by the owner; all outlive the table. */
	const struct elf_file *file;
	const char *root; /* these two lead to a separate debug file */
	const char *path;

	bool is_loaded;
	bool has_sought_debug_frame;
	bool has_go_table;
	Dwarf_CFI *eh_frame;
	uint32_t lookup_count; /* since `eh_frame` was opened */
	struct row_cache rows;
	struct elf_file *debug_file;
	Dwarf *debug_dwarf;
	struct go_table go_table;
	struct function_index functions;
	struct plt plt;
};

void unwind_table_deinit(struct unwind_table *table);

/* How unwinding came to an address. The less sure that is, the more the address is checked. */
enum arrival {
	ARRIVAL_INTERRUPTED, /* the only kind that is no return address */
	ARRIVAL_BY_TABLE,
	ARRIVAL_BY_CODE,  /* by the frame pointer of JIT code, or by reading instructions */
	ARRIVAL_BY_GUESS, /* by the frame pointer, from native code that seems to keep one */
	ARRIVALS,
};

union frame_rule unwind_table_derive(struct unwind_table *table, const struct arch *arch,
				     uint64_t offset, enum arrival arrival);

static inline union frame_rule unwind_table_rule(struct unwind_table *table,
						 const struct arch *arch, uint64_t offset,
						 enum arrival arrival)
{
	uint64_t key = offset * ARRIVALS + arrival;
	union frame_rule rule = { .bits = map_get(&table->rules, key) };

	if (__builtin_expect(!rule.bits, 0)) {
		rule = unwind_table_derive(table, arch, offset, arrival);
		*map_slot(&table->rules, key) = rule.bits;
	}
	return rule;
}

/* The full row that covers a file offset, to be freed; or NULL. */
Dwarf_Frame *unwind_table_frame(struct unwind_table *table, uint64_t offset);

/* The file offset that a direct call leads to, if one would return to `offset`. */
bool unwind_table_call_target(const struct unwind_table *table, const struct arch *arch,
			      uint64_t offset, uint64_t *target);
