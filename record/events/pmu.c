#include "record/events/pmu.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/file.h"
#include "common/map.h"
#include "common/parse.h"
#include "format/trace.h"
#include "record/cpus.h"
#include "record/events/suggestion.h"

#define LAST_BIT 63

static const char *const word_names[PMU_CONFIG_WORDS] = { "config", "config1", "config2" };

struct pmu_parser {
	const char *sysfs;
	const char *pmu;
	struct event_spec *spec;
	string_vector given; /* terms that the user gave a value */
};

static bool find_word(const char *name, size_t length, unsigned int *word)
{
	for (unsigned int i = 0; i < PMU_CONFIG_WORDS; i++) {
		*word = i;
		if (strlen(word_names[i]) == length && !strncmp(name, word_names[i], length))
			return true;
	}
	return false;
}

/* The text of a file in `format`, such as `config:0-7,32-35`. */
static bool pmu_format_parse(const char *text, struct pmu_format *format, struct error *error)
{
	AUTO_VECTOR u32_vector bits = { 0 };
	size_t length = strcspn(text, ":");

	if (!text[length] || !find_word(text, length, &format->word) ||
	    !parse_id_list(text + length + 1, LAST_BIT, &bits, error))
		return error_set(error, "'%s' does not name bits of config, config1 or config2",
				 text);
	format->mask = 0;
	vector_for_each (bit, &bits)
		format->mask |= UINT64_C(1) << *bit;
	return true;
}

/* False if the value does not fit. */
static bool pmu_format_put(const struct pmu_format *format, uint64_t value, uint64_t *word)
{
	*word &= ~format->mask;
	for (uint64_t rest = format->mask; rest; rest &= rest - 1, value >>= 1)
		*word |= value & 1 ? rest & -rest : 0;
	return !value;
}

void pmu_list(const char *sysfs, string_vector *pmus)
{
	file_list(pmus, PMU_PATH, sysfs, "");
}

void pmu_list_cores(const char *sysfs, string_vector *pmus)
{
	CLEANUP(string_vector_deinit) string_vector all = { 0 };

	pmu_list(sysfs, &all);
	vector_for_each (pmu, &all) {
		AUTO_FREE char *cpus = file_read_text(PMU_PATH "/cpus", sysfs, *pmu);

		if (cpus && *cpus)
			vector_push(pmus, string_copy(*pmu));
	}
}

/* A file such as `NAME.scale` describes an event, and is not one. */
static bool is_event_name(const char *name)
{
	static const char *const endings[] = { ".scale", ".unit", ".per-pkg", ".snapshot" };
	const char *ending = strrchr(name, '.');

	for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++) {
		if (!strcmp(ending, endings[i]))
			return false;
	}
	return true;
}

void pmu_list_events(const char *sysfs, const char *pmu, string_vector *aliases)
{
	CLEANUP(string_vector_deinit) string_vector files = { 0 };

	file_list(&files, PMU_PATH "/events", sysfs, pmu);
	vector_for_each (file, &files) {
		if (is_event_name(*file))
			vector_push(aliases, string_copy(*file));
	}
}

static char *read_event_file(const char *sysfs, const char *pmu, const char *alias,
			     const char *ending)
{
	return is_event_name(alias)
		       ? file_read_text(PMU_PATH "/events/%s%s", sysfs, pmu, alias, ending)
		       : NULL;
}

bool pmu_has_event(const char *sysfs, const char *pmu, const char *alias)
{
	AUTO_FREE char *terms = read_event_file(sysfs, pmu, alias, "");

	return terms;
}

bool pmu_read_format(const char *sysfs, const char *pmu, const char *term,
		     struct pmu_format *format, struct error *error)
{
	AUTO_FREE char *text = file_read_text(PMU_PATH "/format/%s", sysfs, pmu, term);
	CLEANUP(string_vector_deinit) string_vector known = { 0 };

	if (text)
		return pmu_format_parse(text, format, error);
	format->mask = UINT64_MAX;
	if (find_word(term, strlen(term), &format->word))
		return true;
	file_list(&known, PMU_PATH "/format", sysfs, pmu);
	pmu_list_events(sysfs, pmu, &known);
	return suggest_nearest("term or event", term, &known, error);
}

static bool was_given(const struct pmu_parser *parser, const char *name)
{
	vector_for_each (given, &parser->given) {
		if (!strcmp(*given, name))
			return true;
	}
	return false;
}

/* `term`, which means 1, or `term=value`. What the user gave beats what an alias says. */
static bool put_term(struct pmu_parser *parser, const char *term, bool is_users,
		     struct error *error)
{
	struct event_spec *spec = parser->spec;
	uint64_t *words[PMU_CONFIG_WORDS] = { &spec->config, &spec->config1, &spec->config2 };
	AUTO_FREE char *name = string_copy_prefix(term, strcspn(term, "= "));
	const char *text = strchr(term, '=') ? strchr(term, '=') + 1 : "1";
	struct pmu_format format;
	uint64_t value;

	if (!strcmp(name, "name")) {
		text += strspn(text, " '\"");
		free(spec->name);
		spec->name = string_copy_prefix(text, strcspn(text, "'\""));
		return *spec->name || error_usage(error, "the name is empty");
	}
	if (!is_users && !strcmp(text, "?"))
		return was_given(parser, name) ||
		       error_usage(error, "it needs a value for '%s'; add %s=N", name, name);
	if (!pmu_read_format(parser->sysfs, parser->pmu, name, &format, error) ||
	    !parse_number(text, 0, UINT64_MAX, &value, error))
		return false;
	return pmu_format_put(&format, value, words[format.word]) ||
	       error_usage(error, "%s does not fit into the %d bits of '%s'", text,
			   __builtin_popcountll(format.mask), name);
}

static bool keep_one_cpu_per_package(const char *sysfs, struct event_spec *spec,
				     struct error *error)
{
	CLEANUP(map_deinit) struct map seen = { 0 };
	size_t kept = 0;

	if (!spec->cpus.count && !cpus_read(sysfs, "online", &spec->cpus, error))
		return false;
	vector_for_each (cpu, &spec->cpus) {
		uint64_t package = 0;

		file_read_number(&package,
				 "%s/devices/system/cpu/cpu%" PRIu32
				 "/topology/physical_package_id",
				 sysfs, *cpu);
		if (!(*map_slot(&seen, package))++)
			spec->cpus.items[kept++] = *cpu;
	}
	spec->cpus.count = kept;
	spec->is_uncore = true;
	return true;
}

static bool put_alias(struct pmu_parser *parser, const char *alias, struct error *error)
{
	const char *sysfs = parser->sysfs;
	AUTO_FREE char *text = read_event_file(sysfs, parser->pmu, alias, "");
	AUTO_FREE char *scale = read_event_file(sysfs, parser->pmu, alias, ".scale");
	AUTO_FREE char *unit = read_event_file(sysfs, parser->pmu, alias, ".unit");
	AUTO_FREE char *per_package = read_event_file(sysfs, parser->pmu, alias, ".per-pkg");
	AUTO_FREE char *snapshot = read_event_file(sysfs, parser->pmu, alias, ".snapshot");
	CLEANUP(string_vector_deinit) string_vector terms = { 0 };
	struct event_spec *spec = parser->spec;

	parse_split(text ? text : "", ",", &terms);
	vector_for_each (term, &terms) {
		if (!put_term(parser, *term, false, error))
			return false;
	}
	spec->scale = scale ? strtod(scale, NULL) : 1;
	if (!isfinite(spec->scale) || spec->scale <= 0)
		return error_set(error, "its scale in sysfs, '%s', is not a number", scale);
	snprintf(spec->unit, sizeof(spec->unit), "%s", unit ? unit : "");
	spec->is_level = snapshot;
	return !per_package || keep_one_cpu_per_package(sysfs, spec, error);
}

static bool put_pmu(const char *sysfs, const char *pmu, struct event_spec *spec,
		    struct error *error)
{
	AUTO_FREE char *mask = file_read_text(PMU_PATH "/cpumask", sysfs, pmu);
	AUTO_FREE char *cpus = file_read_text(PMU_PATH "/cpus", sysfs, pmu);
	CLEANUP(string_vector_deinit) string_vector known = { 0 };
	uint64_t type;

	if (!file_read_number(&type, PMU_PATH "/type", sysfs, pmu)) {
		pmu_list(sysfs, &known);
		return suggest_nearest("PMU", pmu, &known, error);
	}
	spec->type = (uint32_t)type;
	spec->is_uncore = mask && !cpus;
	if ((cpus || mask) &&
	    !parse_id_list(cpus ? cpus : mask, TRACE_MAX_CPUS - 1, &spec->cpus, error))
		return error_set(error, "sysfs gives no CPU for the PMU %s", pmu);
	return true;
}

/* Aliases go first, wherever they stand, so that the other terms can change them. */
static bool put_terms(struct pmu_parser *parser, const string_vector *terms, struct error *error)
{
	vector_for_each (term, terms) {
		if (pmu_has_event(parser->sysfs, parser->pmu, *term) &&
		    !put_alias(parser, *term, error))
			return false;
	}
	vector_for_each (term, terms) {
		if (!pmu_has_event(parser->sysfs, parser->pmu, *term) &&
		    !put_term(parser, *term, true, error))
			return false;
	}
	return true;
}

bool pmu_parse_event(const char *sysfs, const char *pmu, const char *text, struct event_spec *spec,
		     struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector terms = { 0 };
	struct pmu_parser parser = { sysfs, pmu, spec };

	parse_split(text, ",", &terms);
	vector_for_each (term, &terms)
		vector_push(&parser.given, string_copy_prefix(*term, strcspn(*term, "= ")));

	bool is_parsed = put_pmu(sysfs, pmu, spec, error) && put_terms(&parser, &terms, error);

	string_vector_deinit(&parser.given);
	return is_parsed;
}
