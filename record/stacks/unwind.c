#include "record/stacks/unwind.h"

#include "record/stacks/dwarf_frame.h"
#include "record/stacks/location.h"

/* Outcomes of a step that are no reason for a stack to end. */
#define GO_ON STACK_END_KNOWN
#define START_AGAIN (STACK_END_KNOWN + 1)

struct walk {
	const struct unwind_request *request;
	const struct arch *arch;
	const struct stack_copy *stack;
	struct registers registers;
	const struct mapping *mapping; /* of `registers.pc` */
	bool only_general;
	bool is_return;       /* the frame called, rather than being interrupted */
	bool has_skipped;     /* a fast step has dropped registers */
	bool came_by_guess;   /* the frame was reached by a frame pointer, from native code */
	bool sp_is_a_minimum; /* a frame record says no more than that, where it may be anywhere */
};

static void keep_only(struct walk *walk, uint64_t sp, uint64_t fp, bool knows_fp)
{
	const struct arch *arch = walk->arch;

	walk->registers.value[arch->sp_column] = sp;
	walk->registers.value[arch->fp_column] = fp;
	walk->registers.known = UINT64_C(1) << arch->sp_column | (uint64_t)knows_fp
									 << arch->fp_column;
}

static inline unsigned int step_by_rule(struct walk *walk, union frame_rule rule)
{
	const struct arch *arch = walk->arch;
	struct registers *registers = &walk->registers;
	uint64_t sp = registers->value[arch->sp_column];
	uint64_t fp = registers->value[arch->fp_column];
	bool knows_fp = registers_have(registers, arch->fp_column);
	uint64_t cfa = (rule.kind == RULE_FROM_FP ? fp : sp) + (uint64_t)(int64_t)rule.cfa_offset;
	uint64_t fp_slot = cfa + (uint64_t)(int64_t)rule.fp_slot;
	uint64_t return_slot = cfa + (uint64_t)(int64_t)rule.return_slot;

	if (rule.kind == RULE_FROM_FP && !knows_fp)
		return STACK_END_NO_UNWIND_INFO;
	if (cfa < sp)
		return STACK_END_BAD_FRAME;
	if (rule.return_slot) {
		if (!stack_copy_read(walk->stack, return_slot, &registers->pc))
			return STACK_END_TRUNCATED;
	} else if (registers_have(registers, arch->return_column) && !walk->is_return) {
		registers->pc = registers->value[arch->return_column];
	} else {
		return STACK_END_BAD_FRAME;
	}
	if (rule.fp_slot && !stack_copy_has_popped(walk->stack, fp_slot))
		knows_fp = stack_copy_read(walk->stack, fp_slot, &fp);
	keep_only(walk, cfa, fp, knows_fp && !rule.forgets_fp);
	walk->has_skipped = true;
	return GO_ON;
}

static unsigned int step_in_general(struct walk *walk, uint64_t offset)
{
	AUTO_FREE Dwarf_Frame *frame =
		unwind_table_frame(&walk->mapping->module->table, offset - walk->is_return);

	switch (frame ? dwarf_frame_step(frame, walk->arch, walk->stack, &walk->registers)
		      : STEP_UNSUPPORTED) {
	case STEP_DONE:
		return GO_ON;
	case STEP_OUTSIDE_COPY:
		return STACK_END_TRUNCATED;
	case STEP_UNKNOWN_REGISTER:
		return walk->has_skipped && !walk->only_general ? START_AGAIN
								: STACK_END_NO_UNWIND_INFO;
	default:
		return STACK_END_NO_UNWIND_INFO;
	}
}

static unsigned int step_by_frame_pointer(struct walk *walk)
{
	const struct arch *arch = walk->arch;
	uint64_t sp = walk->registers.value[arch->sp_column];
	uint64_t record = walk->registers.value[arch->fp_column];
	const uint64_t largest_frame = 1 << 20;
	uint64_t fp;

	if (!registers_have(&walk->registers, arch->fp_column) || record - sp > largest_frame ||
	    record % arch->word_size)
		return STACK_END_NO_UNWIND_INFO;
	if (!stack_copy_read(walk->stack, record, &fp) ||
	    !stack_copy_read(walk->stack, record + arch->word_size, &walk->registers.pc))
		return STACK_END_TRUNCATED;
	keep_only(walk, record + 2ULL * arch->word_size, fp, true);
	walk->came_by_guess = walk->mapping->module->kind != MODULE_JIT;
	walk->sp_is_a_minimum = arch->has_link_register;
	return GO_ON;
}

/* A function that saved the frame pointer has pointed it at that slot, which gives its frame. */
static bool recover_sp(struct walk *walk, union frame_rule rule)
{
	uint64_t *value = walk->registers.value;

	walk->sp_is_a_minimum = false;
	if (rule.kind != RULE_FROM_SP)
		return true;

	uint64_t sp = value[walk->arch->fp_column] - (uint64_t)(int64_t)rule.fp_slot -
		      (uint64_t)(int64_t)rule.cfa_offset;
	bool is_plausible = rule.fp_slot && sp >= value[walk->arch->sp_column];

	value[walk->arch->sp_column] = sp;
	return is_plausible;
}

static bool has_full_row(const struct walk *walk, uint64_t offset)
{
	AUTO_FREE Dwarf_Frame *frame =
		unwind_table_frame(&walk->mapping->module->table, offset - walk->is_return);

	return frame && !walk->mapping->module->table.has_go_table;
}

static inline unsigned int step(struct walk *walk, union frame_rule rule, uint64_t offset)
{
	if (__builtin_expect(walk->sp_is_a_minimum, 0) && !recover_sp(walk, rule))
		return STACK_END_NO_UNWIND_INFO;
	switch (rule.kind) {
	case RULE_FROM_SP:
	case RULE_FROM_FP:
		if (__builtin_expect(walk->only_general, 0) && has_full_row(walk, offset))
			return step_in_general(walk, offset);
		return step_by_rule(walk, rule);
	case RULE_GENERAL:
	case RULE_SIGNAL:
		return step_in_general(walk, offset);
	case RULE_FRAME_POINTER:
		return step_by_frame_pointer(walk);
	case RULE_ROOT:
	case RULE_PLANTED:
		return STACK_END_ROOT;
	case RULE_OTHER_STACK:
		return STACK_END_TRUNCATED;
	default:
		return STACK_END_NO_UNWIND_INFO;
	}
}

static inline unsigned int visit_frame(struct walk *walk, u64_vector *locations)
{
	const struct unwind_request *request = walk->request;
	uint64_t pc = walk->registers.pc & walk->arch->code_address_mask;
	uint64_t sp = walk->registers.value[walk->arch->sp_column];

	if (!mapping_covers(walk->mapping, pc - walk->is_return))
		walk->mapping =
			address_space_use(request->space, request->modules, pc - walk->is_return);
	if (!walk->mapping)
		return STACK_END_UNMAPPED;

	struct module *module = walk->mapping->module;
	uint64_t offset = pc - walk->mapping->bias;
	union frame_rule rule =
		module->kind == MODULE_JIT
			? frame_rule_of(RULE_FRAME_POINTER)
			: unwind_table_rule(&module->table, walk->arch, offset, walk->is_return);

	if (rule.kind == RULE_NOT_A_RETURN)
		return STACK_END_BAD_FRAME;
	if (__builtin_expect(walk->came_by_guess, 0) && rule.kind != RULE_FRAME_POINTER &&
	    unwind_table_calls_described_code(&module->table, walk->arch, offset))
		return STACK_END_NO_UNWIND_INFO;
	walk->came_by_guess = false;

	/* Nothing called these two, so their addresses are their own. */
	bool was_planted = rule.kind == RULE_SIGNAL || rule.kind == RULE_PLANTED;

	vector_push(locations, location_of(module->slot, offset, walk->is_return && !was_planted));

	unsigned int outcome = step(walk, rule, offset);

	if (outcome == GO_ON && walk->is_return && rule.kind != RULE_SIGNAL &&
	    walk->registers.value[walk->arch->sp_column] <= sp)
		return STACK_END_BAD_FRAME;
	walk->is_return = rule.kind != RULE_SIGNAL && !rule.interrupts_caller;
	return outcome;
}

static unsigned int walk_stack(const struct unwind_request *request, bool only_general,
			       u64_vector *locations)
{
	struct walk walk = {
		.request = request,
		.arch = request->arch,
		.stack = &request->stack,
		.registers = request->registers,
		.only_general = only_general,
	};

	for (size_t depth = 0; depth < UNWIND_MAX_DEPTH; depth++) {
		unsigned int outcome = visit_frame(&walk, locations);

		if (outcome != GO_ON)
			return outcome;
	}
	return STACK_END_TRUNCATED;
}

enum stack_end unwind_stack(const struct unwind_request *request, u64_vector *locations)
{
	size_t before = locations->count;
	unsigned int outcome = walk_stack(request, request->only_general, locations);

	if (outcome == START_AGAIN) {
		locations->count = before;
		outcome = walk_stack(request, true, locations);
	}
	return outcome;
}
