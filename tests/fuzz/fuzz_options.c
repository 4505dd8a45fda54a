/*
 * Command lines of both tools, a word on each line, with the syntaxes of events, lists, times and
 * pqos's groups in them. They are only parsed: nothing is opened, run or written.
 */
#include <sanitizer/lsan_interface.h>

#include "common/parse.h"
#include "record/meters/meters.h"
#include "report/query.h"
#include "tests/fuzz/harness.h"

/* These exit, make the C library compile a pattern of any size, or read from anywhere. */
static bool is_left_out(const char *word)
{
	static const char *const prefixes[] = { "--h",  "--ve", "--foc", "--for-",
						"--sy", "--de", "--di" };

	if (!strncmp(word, "--hist", strlen("--hist")))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(word, prefixes[i], strlen(prefixes[i])))
			return true;
	}
	return !strcmp(word, "--v") || (*word == '-' && word[1] != '-' && strchr(word, 'h'));
}

static void parse_as_rec(int argc, char **argv)
{
	struct cli cli = { .operand_ends_options = true };
	struct settings settings;
	struct targets targets = { 0 };
	struct error error;

	settings_init(&settings);
	settings.sysfs = getenv("FUZZ_SYSFS");
	vector_push(&cli.groups, { "", target_options, &targets });
	vector_push(&cli.groups, { "", sampling_options, &settings });
	vector_push(&cli.groups, { "", recording_options, &settings });

	struct meters *meters = meters_create(&cli);

	if (cli_parse(&cli, argc, argv, &error))
		settings_complete(&settings, meters_are_requested(meters), &error);
	meters_destroy(meters);
	targets_deinit(&targets);
	settings_deinit(&settings);
	vector_deinit(&cli.groups);
}

static void parse_as_rep(int argc, char **argv)
{
	struct query query;
	struct error error;

	query_parse(&query, argc, argv, &error);
	query_deinit(&query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = harness_text(cursor_over(data, size));
	CLEANUP(string_vector_deinit) string_vector words = { 0 };
	AUTO_VECTOR string_vector argv = { 0 };

	parse_split(text, "\n", &words);
	vector_for_each (word, &words) {
		if (!is_left_out(*word))
			vector_push(&argv, *word);
	}
	if (!argv.count)
		return 0;
	vector_push(&argv, NULL);
	/* Words that the parser joins replace those of argv, and last as long as the program. */
	if (strchr(text, ','))
		__lsan_disable();
	(strcmp(*argv.items, "rec") ? parse_as_rep : parse_as_rec)((int)argv.count - 1, argv.items);
	if (strchr(text, ','))
		__lsan_enable();
	return 0;
}
