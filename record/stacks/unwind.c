#include "record/stacks/unwind.h"

#include <sys/param.h>

#include "record/stacks/dwarf_frame.h"
#include "record/stacks/location.h"
#include "record/stacks/saved_registers.h"

/* Outcomes of a step that are no reason for a stack to end. */
#define GO_ON STACK_END_KNOWN
#define START_AGAIN (STACK_END_KNOWN + 1)

#define FRAMELESS_WORDS 32
#define CACHE_LINE 64
#define PREFETCHED_TOP 1024

/* The registers that small rules track. */
struct small_step {
	uint64_t sp;
	uint64_t fp;
	uint64_t pc;
	bool knows_fp;
};

struct walk {
	const struct unwind_request *request;
	const struct arch *arch;
	const struct stack_copy *stack;
	struct registers registers;
	const struct mapping *mapping; /* of `registers.pc` */
	uint64_t code_mask;
	bool only_general;
	enum arrival arrival;
	size_t raiser_depth; /* counts the frames up to one that raises an exception; or 0 */
	struct small_step above_raiser;
	bool has_skipped;     /* a fast step has dropped registers */
	bool sp_is_a_minimum; /* a frame record says no more than that, where it may be anywhere */
};

/* The frame made a call, rather than being interrupted. */
static inline bool is_return(const struct walk *walk)
{
	return walk->arrival != ARRIVAL_INTERRUPTED;
}

static inline struct small_step small_step_of(const struct walk *walk)
{
	const struct registers *registers = &walk->registers;

	return (struct small_step){ registers->value[walk->arch->sp_column],
				    registers->value[walk->arch->fp_column], registers->pc,
				    registers_have(registers, walk->arch->fp_column) };
}

static inline void take_step(struct walk *walk, struct small_step step)
{
	const struct arch *arch = walk->arch;

	walk->registers.pc = step.pc;
	walk->registers.value[arch->sp_column] = step.sp;
	walk->registers.value[arch->fp_column] = step.fp;
	walk->registers.known = UINT64_C(1) << arch->sp_column | (uint64_t)step.knows_fp
									 << arch->fp_column;
	walk->has_skipped = true;
}

/* Leaves `pc` alone if the return address is still in the link register. */
static inline unsigned int apply_rule(struct small_step *step, union frame_rule rule,
				      const struct stack_copy *stack)
{
	uint64_t cfa = (rule.kind == RULE_FROM_FP ? step->fp : step->sp) +
		       (uint64_t)(int64_t)rule.cfa_offset;
	uint64_t fp_slot = cfa + (uint64_t)(int64_t)rule.fp_slot;

	if (rule.kind == RULE_FROM_FP && !step->knows_fp)
		return STACK_END_NO_UNWIND_INFO;
	if (cfa < step->sp)
		return STACK_END_BAD_FRAME;
	if (rule.return_slot &&
	    !stack_copy_read(stack, cfa + (uint64_t)(int64_t)rule.return_slot, &step->pc))
		return STACK_END_TRUNCATED;
	if (rule.fp_slot && !stack_copy_has_popped(stack, fp_slot))
		step->knows_fp = stack_copy_read(stack, fp_slot, &step->fp);
	step->knows_fp &= !rule.forgets_fp;
	step->sp = cfa;
	return GO_ON;
}

/* A small rule that needs no link register, and whose caller made an ordinary call. */
static bool is_plain(union frame_rule rule)
{
	return (rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP) && rule.return_slot &&
	       !rule.interrupts_caller && !rule.is_from_code && !rule.raises_exception;
}

static inline unsigned int step_by_rule(struct walk *walk, union frame_rule rule)
{
	const struct arch *arch = walk->arch;
	const struct registers *registers = &walk->registers;
	struct small_step step = small_step_of(walk);

	step.pc = registers->value[arch->return_column];

	if (!rule.return_slot &&
	    (is_return(walk) || !registers_have(registers, arch->return_column)))
		return STACK_END_BAD_FRAME;

	unsigned int outcome = apply_rule(&step, rule, walk->stack);

	if (outcome == GO_ON)
		take_step(walk, step);
	return outcome;
}

static unsigned int step_in_general(struct walk *walk, uint64_t offset)
{
	AUTO_FREE Dwarf_Frame *frame =
		unwind_table_frame(&walk->mapping->module->table, offset - is_return(walk));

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
	struct small_step step = { .sp = record + 2ULL * arch->word_size, .knows_fp = true };

	if (!registers_have(&walk->registers, arch->fp_column) || record - sp > largest_frame ||
	    record % arch->word_size)
		return STACK_END_NO_UNWIND_INFO;
	if (!stack_copy_read(walk->stack, record, &step.fp) ||
	    !stack_copy_read(walk->stack, record + arch->word_size, &step.pc))
		return STACK_END_TRUNCATED;
	take_step(walk, step);

	walk->sp_is_a_minimum = arch->has_link_register;
	return GO_ON;
}

/*
 * In a leaf without a frame, the frame pointer is its caller's, and following it skips that. A
 * return address near the top shows such a leaf if its call led to beyond the last frame's setup.
 * Only at the very top can it be trusted not to be left over from an earlier call.
 */
static unsigned int step_from_leaf(struct walk *walk, uint64_t offset, uint64_t setup_distance)
{
	const struct mapping *mapping = walk->mapping;
	const uint64_t word = walk->arch->word_size;
	struct small_step step = small_step_of(walk);
	uint64_t end = MIN(step.fp, step.sp + FRAMELESS_WORDS * word);
	uint64_t target;

	for (uint64_t slot = step.sp; slot < end && stack_copy_read(walk->stack, slot, &step.pc);
	     slot += word) {
		if (!mapping_covers(mapping, step.pc) ||
		    !unwind_table_call_target(&mapping->module->table, walk->arch,
					      step.pc - mapping->bias, &target) ||
		    offset - target >= setup_distance)
			continue;
		if (slot != step.sp)
			return STACK_END_NO_UNWIND_INFO;
		step.sp += word;
		take_step(walk, step);
		return GO_ON;
	}
	return step_by_frame_pointer(walk);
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
		unwind_table_frame(&walk->mapping->module->table, offset - is_return(walk));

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
	case RULE_AFTER_CLONE:
		if (registers_have(&walk->registers, 0) && !walk->registers.value[0])
			return STACK_END_ROOT;
		return step_by_rule(walk, rule);
	case RULE_SIGNAL:
		if (!rule.cfa_offset)
			return step_in_general(walk, offset);
		return registers_restore_all(&walk->registers, walk->arch, walk->stack,
					     (uint64_t)rule.cfa_offset)
			       ? GO_ON
			       : STACK_END_TRUNCATED;
	case RULE_GENERAL:
		return step_in_general(walk, offset);
	case RULE_FRAME_POINTER:
		if (rule.cfa_offset && !is_return(walk))
			return step_from_leaf(walk, offset, (uint64_t)rule.cfa_offset);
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

static enum arrival arrival_after(union frame_rule rule, const struct module *module)
{
	if (rule.kind == RULE_FRAME_POINTER)
		return module->kind == MODULE_JIT ? ARRIVAL_BY_CODE : ARRIVAL_BY_GUESS;
	if (rule.is_from_code)
		return ARRIVAL_BY_CODE;
	return rule.kind == RULE_SIGNAL || rule.interrupts_caller ? ARRIVAL_INTERRUPTED
								  : ARRIVAL_BY_TABLE;
}

static void remember(struct walk *walk, struct remembered_frame frame)
{
	vector_push(&walk->request->memory->spare, frame);
}

static unsigned int visit_frame(struct walk *walk, u64_vector *locations)
{
	const struct unwind_request *request = walk->request;
	uint64_t pc = walk->registers.pc & walk->code_mask;
	uint64_t sp = walk->registers.value[walk->arch->sp_column];

	if (!mapping_covers(walk->mapping, pc - is_return(walk)))
		walk->mapping =
			address_space_use(request->space, request->modules, pc - is_return(walk));
	if (!walk->mapping)
		return STACK_END_UNMAPPED;

	struct module *module = walk->mapping->module;
	uint64_t offset = pc - walk->mapping->bias;
	union frame_rule rule =
		module->kind == MODULE_JIT
			? frame_rule_of(RULE_FRAME_POINTER)
			: unwind_table_rule(&module->table, walk->arch, offset, walk->arrival);

	if (rule.kind == RULE_NOT_A_RETURN)
		return walk->arrival == ARRIVAL_BY_TABLE ? STACK_END_BAD_FRAME
							 : STACK_END_NO_UNWIND_INFO;

	/* Nothing called these two, so their addresses are their own. */
	bool was_planted = rule.kind == RULE_SIGNAL || rule.kind == RULE_PLANTED;
	uint64_t location = location_of(module->slot, offset, is_return(walk) && !was_planted);

	vector_push(locations, location);
	if (is_return(walk) && is_plain(rule))
		remember(walk, (struct remembered_frame){ sp, walk->registers.pc, location, rule });

	unsigned int outcome = step(walk, rule, offset);

	if (outcome == GO_ON && is_return(walk) && rule.kind != RULE_SIGNAL &&
	    walk->registers.value[walk->arch->sp_column] <= sp)
		return STACK_END_BAD_FRAME;
	walk->arrival = arrival_after(rule, module);
	if (__builtin_expect((bool)rule.raises_exception, 0) && outcome == GO_ON &&
	    !walk->raiser_depth) {
		walk->raiser_depth = locations->count;
		walk->above_raiser = small_step_of(walk);
	}
	return outcome;
}

/* Steps through frames for as long as they are where they were before. `*next` only moves up. */
static void follow_memory(struct walk *walk, size_t *next, u64_vector *locations)
{
	struct unwind_memory *memory = walk->request->memory;
	const struct remembered_frame *end = memory->frames.items + memory->frames.count;
	const struct remembered_frame *first = memory->frames.items + *next;
	const struct stack_copy stack = *walk->stack;
	struct registers *registers = &walk->registers;
	uint64_t sp = registers->value[walk->arch->sp_column];
	uint64_t fp = registers->value[walk->arch->fp_column];
	uint64_t pc = registers->pc;
	bool knows_fp = registers_have(registers, walk->arch->fp_column);

	while (first < end && first->sp < sp)
		first++;

	const struct remembered_frame *frame = first;

	for (; frame < end && frame->sp == sp && frame->pc == pc; frame++) {
		struct small_step step = { sp, fp, pc, knows_fp };

		if (apply_rule(&step, frame->rule, &stack) != GO_ON || step.sp <= sp)
			break;
		sp = step.sp;
		fp = step.fp;
		pc = step.pc;
		knows_fp = step.knows_fp;
	}
	*next = (size_t)(frame - memory->frames.items);
	if (frame == first)
		return;

	size_t count = (size_t)(frame - first);

	vector_reserve(locations, locations->count + count);
	for (size_t i = 0; i < count; i++)
		locations->items[locations->count++] = first[i].location;
	vector_reserve(&memory->spare, memory->spare.count + count);
	memcpy(memory->spare.items + memory->spare.count, first, count * sizeof(*first));
	memory->spare.count += count;
	take_step(walk, (struct small_step){ sp, fp, pc, knows_fp });
}

static unsigned int walk_on(struct walk *walk, size_t last, u64_vector *locations)
{
	const struct unwind_memory *memory = walk->request->memory;
	size_t next = walk->only_general ? memory->frames.count : 0;

	while (locations->count < last) {
		if (next < memory->frames.count && walk->arrival == ARRIVAL_BY_TABLE)
			follow_memory(walk, &next, locations);

		unsigned int outcome = visit_frame(walk, locations);

		if (outcome != GO_ON)
			return outcome;
	}
	return STACK_END_TRUNCATED;
}

static bool is_astray(unsigned int outcome)
{
	return outcome == STACK_END_UNMAPPED || outcome == STACK_END_BAD_FRAME ||
	       outcome == STACK_END_NO_UNWIND_INFO;
}

/*
 * Just before it jumps to a handler, the function that raises an exception copies the registers of
 * the handler's frame over those of its own caller. Its return address is then that frame's, whose
 * original is further up the stack.
 */
static unsigned int resume_at_handler(struct walk *walk, size_t last, u64_vector *locations)
{
	struct small_step handler = walk->above_raiser;
	uint64_t word = 0;

	for (; word != handler.pc; handler.sp += walk->stack->word_size) {
		if (!stack_copy_read(walk->stack, handler.sp, &word))
			return STACK_END_BAD_FRAME;
	}
	locations->count = walk->raiser_depth;
	walk->request->memory->spare.count = 0;
	walk->arrival = ARRIVAL_BY_CODE;
	take_step(walk, handler);
	return walk_on(walk, last, locations);
}

static unsigned int walk_stack(const struct unwind_request *request, bool only_general,
			       u64_vector *locations)
{
	struct walk walk = {
		.request = request,
		.arch = request->arch,
		.stack = &request->stack,
		.registers = request->registers,
		.code_mask = address_space_code_mask(request->space, request->arch),
		.only_general = only_general,
	};
	size_t last = locations->count + UNWIND_MAX_DEPTH;

	request->memory->spare.count = 0;

	unsigned int outcome = walk_on(&walk, last, locations);

	if (!walk.raiser_depth || !is_astray(outcome))
		return outcome;
	if (!walk.arch->has_link_register &&
	    resume_at_handler(&walk, last, locations) == STACK_END_ROOT)
		return STACK_END_ROOT;
	locations->count = walk.raiser_depth;
	return STACK_END_BAD_FRAME;
}

/* Another CPU wrote the copy, so each line of it is a cache miss. These can overlap. */
static void prefetch(const struct stack_copy *stack, const struct unwind_memory *memory)
{
	for (uint64_t offset = 0; offset < PREFETCHED_TOP && offset < stack->size;
	     offset += CACHE_LINE)
		__builtin_prefetch(stack->bytes + offset);
	vector_for_each (frame, &memory->frames) {
		uint64_t offset = frame->sp - stack->address - stack->word_size;

		if (offset < stack->size)
			__builtin_prefetch(stack->bytes + offset);
	}
}

enum stack_end unwind_stack(const struct unwind_request *request, u64_vector *locations)
{
	struct unwind_memory *memory = request->memory;
	size_t before = locations->count;

	if (request->arch->unwind)
		return request->arch->unwind(request, locations);
	if (memory->space_version != request->space->version)
		memory->frames.count = 0;
	prefetch(&request->stack, memory);

	unsigned int outcome = walk_stack(request, request->only_general, locations);

	if (outcome == START_AGAIN) {
		locations->count = before;
		outcome = walk_stack(request, true, locations);
	}

	remembered_frames earlier = memory->frames;

	memory->frames = memory->spare;
	memory->spare = earlier;
	memory->space_version = request->space->version;
	return outcome;
}

void unwind_memory_deinit(struct unwind_memory *memory)
{
	vector_deinit(&memory->frames);
	vector_deinit(&memory->spare);
}
