#include "report/diff/matching.h"

#include <regex.h>

/* What compilers add to the name of a copy or a piece of a function, and the hashes of Rust. */
#define SUFFIXES                                                                              \
	"(\\.(constprop|isra|part|cold|lto_priv|llvm|__uniq|specialized|localalias)\\.[0-9]+" \
	"|\\.(cold|localalias)| \\[clone [^]]*\\]|::h[0-9a-f]{16})+$"

/* Stands for all nameless functions of a module that was rebuilt, which moves their addresses. */
#define UNNAMED "[unnamed]"

#define BOTH_SIDES (1U << SIDE_BASE | 1U << SIDE_NEW)

struct module_match {
	const char *key;
	bool is_same_build;
};

struct matcher {
	struct model *joint;
	regex_t suffixes;
	struct interner keys; /* numbers the joint functions */
	size_t first_of_side; /* of those that the side being matched has added */
	struct interner module_texts;
	struct map sides; /* by a module's name, or name and build: a bit for each that has it */
	struct map lone_stems; /* of the names that only one side has */
};

/* Of a name without its version. */
static size_t stem_length(const struct module *module)
{
	return strcspn(module->name, ".-0123456789");
}

static uint32_t name_key(struct matcher *matcher, const struct module *module, const char *build_id)
{
	AUTO_FREE char *text = string_format("%s/%s", module->name, build_id);

	return interner_index(&matcher->module_texts, text);
}

static uint32_t stem_key(struct matcher *matcher, const struct module *module)
{
	AUTO_FREE char *stem = string_copy_prefix(module->name, stem_length(module));

	return interner_index(&matcher->module_texts, stem);
}

/* With "" for the build id, any build will do. */
static bool is_on_both_sides(struct matcher *matcher, const struct module *module,
			     const char *build_id)
{
	return map_get(&matcher->sides, name_key(matcher, module, build_id)) == BOTH_SIDES;
}

static void index_modules(struct matcher *matcher, const struct model *const *models)
{
	for (enum side side = 0; side < SIDES; side++) {
		vector_for_each (module, &models[side]->modules) {
			*map_slot(&matcher->sides, name_key(matcher, module, "")) |= 1U << side;
			*map_slot(&matcher->sides, name_key(matcher, module, module->build_id)) |=
				1U << side;
		}
	}
	for (enum side side = 0; side < SIDES; side++) {
		vector_for_each (module, &models[side]->modules) {
			if (stem_length(module) && !is_on_both_sides(matcher, module, ""))
				*map_slot(&matcher->lone_stems, stem_key(matcher, module)) = true;
		}
	}
}

/*
 * Modules that only one trace has share a key, so that `app-old` meets `app-new`, and
 * `libz.so.1.2` meets `libz.so.1.3`. They still do if some process has kept the old one in use.
 */
static struct module_match match_module(struct matcher *matcher, const struct module *module)
{
	if (!is_on_both_sides(matcher, module, "") ||
	    map_get(&matcher->lone_stems, stem_key(matcher, module)))
		return (struct module_match){ "/" };

	bool is_same_build =
		*module->build_id && is_on_both_sides(matcher, module, module->build_id);

	return (struct module_match){ module->name, is_same_build };
}

static char *plain_name(const struct matcher *matcher, const char *name)
{
	regmatch_t suffix;
	bool has_suffix = !regexec(&matcher->suffixes, name, 1, &suffix, 0) && suffix.rm_so;

	return string_copy_prefix(name, has_suffix ? (size_t)suffix.rm_so : strlen(name));
}

static const char *name_without_line(const struct function *function)
{
	return function->bare_name ? function->bare_name : function->name;
}

static uint32_t match_function(struct matcher *matcher, const struct function *function,
			       const struct module *module, struct module_match match)
{
	struct model *joint = matcher->joint;
	bool keeps_name = function->is_named || match.is_same_build;
	/* Any edit moves the lines below it. */
	const char *shown_name = match.is_same_build ? function->name : name_without_line(function);
	AUTO_FREE char *name = keeps_name ? plain_name(matcher, shown_name) : string_copy(UNNAMED);
	/* With no name to go by, a renamed module must at least start as it did. */
	int stem = keeps_name ? 0 : (int)stem_length(module);
	AUTO_FREE char *key = string_format("%s\n%.*s\n%s", match.key, stem, module->name, name);
	uint32_t id = interner_index(&matcher->keys, key);

	if (id == joint->functions.count) {
		struct trace_module shown = { module->name, "", "", module->flags };

		vector_push(&joint->functions, { .name = interner_text(&joint->texts, name),
						 .module = model_add_module(joint, &shown),
						 .is_named = function->is_named });
	} else if (id >= matcher->first_of_side &&
		   strcmp(model_module_of(joint, id)->name, module->name) != 0) {
		joint->functions.items[id].module =
			model_add_module(joint, &(struct trace_module){ "[several]", "", "" });
	}
	return id;
}

static void match_side(struct matcher *matcher, const struct model *model, u32_vector *joint_stacks)
{
	AUTO_VECTOR VECTOR(struct module_match) modules = { 0 };
	AUTO_FREE uint32_t *functions = memory_zeroed(model->functions.count, sizeof(*functions));
	const struct stack *stacks = model->stacks.all.items;

	matcher->first_of_side = matcher->joint->functions.count;
	vector_for_each (module, &model->modules)
		vector_push(&modules, match_module(matcher, module));
	for (uint32_t id = 0; modules.count && id < model->functions.count; id++)
		functions[id] = match_function(matcher, &model->functions.items[id],
					       model_module_of(model, id),
					       modules.items[model->functions.items[id].module]);
	vector_extend(joint_stacks, model->stacks.all.count);
	for (uint32_t id = STACK_EMPTY + 1; id < model->stacks.all.count; id++) {
		uint32_t function = stacks[id].function;
		uint32_t caller = stacks[stacks[id].parent].function;
		uint32_t parent = joint_stacks->items[stacks[id].parent];
		/* `f` calling `f.part.0` is one frame in another build; `f` calling `f` is not. */
		bool is_piece = parent != STACK_EMPTY && functions[caller] == functions[function] &&
				strcmp(name_without_line(&model->functions.items[caller]),
				       name_without_line(&model->functions.items[function])) != 0;

		joint_stacks->items[id] = is_piece ? parent
						   : stack_table_child(&matcher->joint->stacks,
								       parent, functions[function]);
	}
}

void matching_init(struct matching *matching, const struct model *base, const struct model *new)
{
	struct matcher matcher = { .joint = &matching->joint };

	*matching = (struct matching){ 0 };
	model_init(&matching->joint);
	if (regcomp(&matcher.suffixes, SUFFIXES, REG_EXTENDED))
		abort();
	index_modules(&matcher, (const struct model *[]){ [SIDE_BASE] = base, [SIDE_NEW] = new });
	/* The new trace goes first, so that modules are shown under their new names. */
	match_side(&matcher, new, &matching->stacks[SIDE_NEW]);
	match_side(&matcher, base, &matching->stacks[SIDE_BASE]);
	regfree(&matcher.suffixes);
	interner_deinit(&matcher.keys);
	interner_deinit(&matcher.module_texts);
	map_deinit(&matcher.sides);
	map_deinit(&matcher.lone_stems);
}

void matching_deinit(struct matching *matching)
{
	model_deinit(&matching->joint);
	vector_deinit(&matching->stacks[SIDE_BASE]);
	vector_deinit(&matching->stacks[SIDE_NEW]);
}
