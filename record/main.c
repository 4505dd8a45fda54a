#include <malloc.h>

#include "common/clock.h"
#include "common/descriptors.h"
#include "common/log.h"
#include "common/text.h"
#include "record/check.h"
#include "record/import/import.h"
#include "record/output.h"
#include "record/recording.h"
#include "record/signals.h"

static const char usage[] =
	"Examples:\n"
	"  rec -- make -j8                  record a command and all that it starts\n"
	"  rec -t 100,101 -o run.trc        record two threads until Ctrl-C\n"
	"  rec -p nginx -d 10               record running processes for 10 seconds\n"
	"  rep run.trc                      then read the trace, here or anywhere\n"
	"\n"
	"Usage: rec [OPTIONS] [--] COMMAND [ARG...]\n"
	"       rec [OPTIONS] TARGET [-- COMMAND that sets the duration]\n";

#define OWN_MAPPING_SIZE (256 << 10)

struct program {
	struct cli cli;
	struct settings settings;
	struct targets targets;
	struct import_settings import;
	struct meters *meters;
	struct command command;
	int signal_fd;
	bool wants_check;
};

static bool parse_command_line(struct program *program, int argc, char **argv, struct error *error)
{
	struct cli *cli = &program->cli;

	*cli = (struct cli){ .usage = usage, .operand_ends_options = true };
	settings_init(&program->settings);
	vector_push(&cli->groups, { "Targets", target_options, &program->targets });
	vector_push(&cli->groups, { NULL, import_options, &program->import });
	vector_push(&cli->groups, { "Sampling", sampling_options, &program->settings });
	program->meters = meters_create(cli);
	vector_push(&cli->groups, { "Recording", recording_options, &program->settings });
	vector_push(&cli->groups, { NULL, check_options, &program->wants_check });
	if (!cli_parse(cli, argc, argv, error))
		return false;
	if (cli->last_bare && *cli->operands && !cli->saw_double_dash) {
		int length = (int)strcspn(cli->last_bare->names, " ");

		return error_usage(
			error, "write --%.*s=%s if that is its value, or put -- before a command",
			length, cli->last_bare->names, *cli->operands);
	}
	return settings_complete(&program->settings, meters_are_requested(program->meters), error);
}

static bool import(struct program *program, struct error *error)
{
	if (program->targets.kind != TARGET_NONE || meters_are_requested(program->meters) ||
	    program->settings.asks_for_samples || program->settings.duration_ns != FOREVER ||
	    program->settings.keep_last_ns)
		return error_usage(error, "--import converts one file as it is, so it takes no "
					  "target, and no options that choose what to record");
	descriptors_raise_limit();
	return import_run(&program->import, &program->settings, error);
}

static bool record(struct program *program, struct error *error)
{
	char **command = program->cli.operands;
	bool is_answered = false;

	if (program->wants_check)
		return check_machine(&program->settings, error);
	if (!meters_prepare(program->meters, &program->settings, &is_answered, error))
		return false;
	if (is_answered)
		return true;
	if (!targets_choose(&program->targets, *command, error))
		return false;
	if (program->import.path)
		return import(program, error);
	if (program->import.store.paths.count)
		return error_usage(error,
				   "--symbols is for --import; for a trace, use rep --symbols");
	if (program->targets.kind == TARGET_NONE && meters_are_requested(program->meters)) {
		program->targets.kind = TARGET_SYSTEM;
		if (!program->settings.events.count && meters_have_own_targets(program->meters))
			program->targets.description = string_copy("the monitored processes");
	}
	if (program->targets.kind == TARGET_NONE)
		return error_usage(
			error,
			"nothing to record; try rec -- COMMAND, rec -p PID, rec -a, or rec --help");
	if (*command && !command_fork(&program->command, command,
				      output_path_is_stdout(program->settings.output), error))
		return false;
	if (!targets_resolve(&program->targets, (uint32_t)program->command.pid, error))
		return false;
	program->signal_fd = signals_catch();
	return recording_run(&program->settings, &program->targets, program->meters,
			     &program->command, program->signal_fd, error);
}

static int exit_status(const struct command *command, const struct error *failure)
{
	if (!failure || command->failed_to_run)
		return command->status;
	if (failure->is_usage)
		return EXIT_USAGE;
	return command->argv ? EXIT_REC_FAILED : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	struct program program = { .signal_fd = -1 };
	struct error error;

	descriptors_hold_standard_ones();
	text_init();
	clock_init();
	/* Left to itself, malloc moves growing tables into the heap, where the old ones stay. */
	mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_SIZE);

	bool succeeded =
		parse_command_line(&program, argc, argv, &error) && record(&program, &error);

	if (!succeeded)
		log_error("%s", error.text);
	meters_destroy(program.meters);
	if (program.command.pid)
		signals_release(program.signal_fd);
	command_wait(&program.command);
	targets_deinit(&program.targets);
	symbol_store_deinit(&program.import.store);
	settings_deinit(&program.settings);
	vector_deinit(&program.cli.groups);
	return exit_status(&program.command, succeeded ? NULL : &error);
}
