/* A trace through all of `rep`. Three bytes before it choose the view, a modifier and the format.
 */
#include "common/parse.h"
#include "tests/fuzz/harness.h"

int rep_main(int argc, char **argv);

static const char *const views[] = {
	"",
	"--info",
	"--threads",
	"--modules",
	"--top",
	"--stacks",
	"--stacks --callers",
	"--stacks --raw",
	"--folded",
	"--samples --limit 2000",
	"--hist cpufreq",
	"--hist cpufreq --idle",
	"--hist offcpu",
	"--hist runqlat",
	"--readings",
	"--counters",
	"--counters --interval",
	"--counters --interval=1",
	"--mon",
	"--mon --percent-llc",
	"--iostat",
	"--iostat --rate",
	"--top --show off",
	"--stacks --show wall",
};

static const char *const modifiers[] = {
	"",
	"--by thread",
	"--by process",
	"--by cpu",
	"--by cgroup",
	"--by function",
	"--time 0.5..1.5",
	"--time 12:00..",
	"--focus a",
	"--cpu 0",
	"--cgroup /",
	"--unweighted",
};

static const char *const formats[] = {
	"text", "csv", "xml", "json", "html", "pprof", "speedscope"
};

#define CHOOSE(input, choices) (choices)[cursor_u8(input) % ARRAY_SIZE(choices)]

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	const char *view = CHOOSE(&input, views);
	const char *modifier = CHOOSE(&input, modifiers);
	const char *format = CHOOSE(&input, formats);
	AUTO_FREE char *line = string_format("rep %s %s %s --format %s -o /dev/null",
					     harness_path(input), view, modifier, format);
	CLEANUP(string_vector_deinit) string_vector words = { 0 };

	parse_split(line, " ", &words);
	vector_push(&words, NULL);
	rep_main((int)words.count - 1, words.items);
	return 0;
}
