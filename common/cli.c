#include "common/cli.h"

#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/buffer.h"
#include "common/parse.h"
#include "common/text.h"
#include "common/version.h"

#define HELP_INDENT 30
#define HELP_WIDTH 80

/* Long options are told apart by these values from getopt_long. */
enum {
	OPTION_HELP = 'h',
	OPTION_VERSION = 256,
	OPTION_FIRST_NAME
};

struct long_name {
	const struct cli_option *option;
	void *settings;
};

/* The tables, as getopt_long wants them. */
struct parser {
	byte_buffer letters;
	string_vector names;
	VECTOR(struct long_name) meanings; /* by index into `names` */
	VECTOR(struct option) long_options;
};

static int argument_kind(const struct cli_option *option)
{
	if (!option->argument)
		return no_argument;
	return *option->argument == '[' ? optional_argument : required_argument;
}

static void parser_add(struct parser *parser, const struct cli_option *option, void *settings)
{
	int kind = argument_kind(option);

	for (const char *letter = option->letters; *letter; letter++) {
		vector_push(&parser->letters, (uint8_t)*letter);
		buffer_put(&parser->letters, "::", (size_t)kind);
	}
	parse_split(option->names, " ", &parser->names);
	for (size_t i = parser->meanings.count; i < parser->names.count; i++) {
		vector_push(&parser->meanings, { option, settings });
		vector_push(&parser->long_options,
			    { parser->names.items[i], kind, NULL, OPTION_FIRST_NAME + (int)i });
	}
}

static void parser_init(struct parser *parser, const struct cli *cli)
{
	if (cli->operand_ends_options)
		vector_push(&parser->letters, '+');
	buffer_put(&parser->letters, ":h", 2);
	vector_for_each (group, &cli->groups) {
		for (const struct cli_option *option = group->options; option->names; option++)
			parser_add(parser, option, group->settings);
	}
	vector_push(&parser->letters, 0);
	vector_push(&parser->long_options, { "help", no_argument, NULL, OPTION_HELP });
	vector_push(&parser->long_options, { "version", no_argument, NULL, OPTION_VERSION });
	vector_push(&parser->long_options, { 0 });
}

static void parser_deinit(struct parser *parser)
{
	vector_deinit(&parser->letters);
	string_vector_deinit(&parser->names);
	vector_deinit(&parser->meanings);
	vector_deinit(&parser->long_options);
}

static const struct long_name *meaning_of(const struct parser *parser, int code)
{
	vector_for_each (meaning, &parser->meanings) {
		if (code >= OPTION_FIRST_NAME
			    ? meaning - parser->meanings.items == code - OPTION_FIRST_NAME
			    : code && strchr(meaning->option->letters, code))
			return meaning;
	}
	return NULL;
}

static void print_wrapped(const char *text, int column)
{
	while (*text) {
		int length = (int)strcspn(text, " ");

		if (column + 1 + length > HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column += printf("%*s%.*s", column < HELP_INDENT ? HELP_INDENT - column : 1, "",
				 length, text);
		text += length + (text[length] != '\0');
	}
	putchar('\n');
}

static void print_option(const struct cli_option *option)
{
	CLEANUP(string_vector_deinit) string_vector names = { 0 };
	int column = printf(*option->letters ? "  " : "      ");

	for (const char *letter = option->letters; *letter; letter++)
		column += printf("-%c, ", *letter);
	parse_split(option->names, " ", &names);
	vector_for_each (name, &names)
		column += printf("%s--%s", name == names.items ? "" : ", ", *name);
	if (option->argument)
		column += printf("%s%s", *option->argument == '[' ? "" : " ", option->argument);
	print_wrapped(option->help, column + 2 > HELP_INDENT ? HELP_WIDTH : column);
}

static void print_help(const struct cli *cli)
{
	fputs(cli->usage, stdout);
	vector_for_each (group, &cli->groups) {
		if (group->title)
			printf("\n%s:\n", group->title);
		for (const struct cli_option *option = group->options; option->names; option++)
			print_option(option);
	}
	print_option(&(struct cli_option){ "h", "help", .help = "show this help" });
	print_option(&(struct cli_option){ "", "version", .help = "show the version" });
}

static bool refuse_unknown(const struct parser *parser, const char *word, struct error *error)
{
	AUTO_FREE char *typed = string_copy_prefix(word, strcspn(word, "="));
	const char *nearest = NULL;
	size_t nearest_distance = 3;

	vector_for_each (name, &parser->names) {
		const char *bare = typed + strspn(typed, "-");
		size_t distance =
			strncmp(*name, bare, strlen(bare)) ? text_distance(bare, *name) : 1;

		if (distance < nearest_distance) {
			nearest = *name;
			nearest_distance = distance;
		}
	}
	if (nearest)
		return error_usage(error, "unknown option %s; did you mean --%s?", typed, nearest);
	return error_usage(error, "unknown option %s; --help lists the options", typed);
}

static bool refuse(const struct parser *parser, int code, const char *word, struct error *error)
{
	const struct long_name *meaning = meaning_of(parser, optopt);

	if (meaning && code == ':')
		return error_usage(error, "%s needs a value (%s)", word, meaning->option->argument);
	if (meaning)
		return error_usage(error, "%.*s takes no value", (int)strcspn(word, "="), word);
	if (optopt)
		return error_usage(error, "unknown option -%c; --help lists the options", optopt);
	return refuse_unknown(parser, word, error);
}

static bool looks_like_operand(const char *word)
{
	struct stat status;

	return !fnmatch("*.trc", word, 0) || (!stat(word, &status) && S_ISREG(status.st_mode));
}

/* A shell splits `-t 100, 101` into two words; this puts the list together again. */
static const char *whole_argument(int argc, char **argv)
{
	size_t length = optarg ? strlen(optarg) : 0;

	while (length && optarg[length - 1] == ',' && optind < argc && *argv[optind] != '-' &&
	       !looks_like_operand(argv[optind])) {
		optarg = argv[optind] = string_format("%s%s", optarg, argv[optind]);
		optind++;
		length = strlen(optarg);
	}
	return optarg;
}

static bool apply(const struct parser *parser, int code, const char *argument, struct error *error)
{
	const struct long_name *meaning = meaning_of(parser, code);

	if (meaning->option->set((char *)meaning->settings + meaning->option->offset, argument,
				 error))
		return true;
	error->is_usage = true;
	if (code < OPTION_FIRST_NAME)
		return error_wrap(error, "-%c", code);
	return error_wrap(error, "--%s", parser->names.items[code - OPTION_FIRST_NAME]);
}

/* Word processors and chat programs turn "--" into these. */
static bool check_dashes(const struct cli *cli, struct error *error)
{
	for (char **word = cli->operands; *word && !cli->saw_double_dash; word++) {
		if (!strncmp(*word, "–", strlen("–")) || !strncmp(*word, "—", strlen("—")))
			return error_usage(
				error, "'%s' starts with a typographic dash; type - or --", *word);
		if (cli->operand_ends_options)
			break;
	}
	return true;
}

bool cli_parse(struct cli *cli, int argc, char **argv, struct error *error)
{
	CLEANUP(parser_deinit) struct parser parser = { 0 };
	int code;

	parser_init(&parser, cli);
	optind = 0;
	while ((code = getopt_long(argc, argv, (char *)parser.letters.items,
				   parser.long_options.items, NULL)) != -1) {
		if (code == OPTION_HELP)
			print_help(cli);
		if (code == OPTION_VERSION)
			printf("%s (recrep) %s\n", program_invocation_short_name, RECREP_VERSION);
		if (code == OPTION_HELP || code == OPTION_VERSION)
			exit(EXIT_SUCCESS);
		if (code == '?' || code == ':')
			return refuse(&parser, code, argv[optind - 1], error);

		const struct cli_option *option = meaning_of(&parser, code)->option;
		const char *argument = option->argument ? whole_argument(argc, argv) : NULL;

		cli->last_bare = option->argument && !argument ? option : NULL;
		if (!apply(&parser, code, argument, error))
			return false;
	}
	cli->operands = argv + optind;
	cli->saw_double_dash = !strcmp(argv[optind - 1], "--");
	return check_dashes(cli, error);
}

bool cli_choose(const char *argument, const char *const *names, int *index, struct error *error)
{
	char choices[256] = "";

	for (int i = 0; names[i]; i++) {
		size_t used = strlen(choices);

		*index = i;
		if (!strcasecmp(argument, names[i]))
			return true;
		snprintf(choices + used, sizeof(choices) - used, "%s%s", i ? ", " : "", names[i]);
	}
	return error_usage(error, "'%s' is not one of %s", argument, choices);
}

bool cli_set_flag(void *field, const char *argument, struct error *error)
{
	*(bool *)field = true;
	return true;
}

bool cli_set_text(void *field, const char *argument, struct error *error)
{
	*(const char **)field = argument;
	return *argument || error_usage(error, "the value is empty");
}

bool cli_set_count(void *field, const char *argument, struct error *error)
{
	return parse_number(argument, 1, INT64_MAX, field, error);
}

bool cli_set_duration(void *field, const char *argument, struct error *error)
{
	return parse_duration(argument, field, error) &&
	       (*(uint64_t *)field || error_usage(error, "the time must be more than 0"));
}

bool cli_set_size(void *field, const char *argument, struct error *error)
{
	return parse_size(argument, field, error) &&
	       (*(uint64_t *)field || error_usage(error, "the size must be more than 0"));
}

bool cli_add_ids(void *field, const char *argument, struct error *error)
{
	return parse_id_list(argument, INT32_MAX, field, error);
}

bool cli_add_items(void *field, const char *argument, struct error *error)
{
	string_vector *items = field;
	size_t before = items->count;

	parse_split(argument, ",\n", items);
	return items->count > before || error_usage(error, "the list is empty");
}

bool cli_add_text(void *field, const char *argument, struct error *error)
{
	vector_push((string_vector *)field, string_copy(argument));
	return *argument || error_usage(error, "the value is empty");
}
