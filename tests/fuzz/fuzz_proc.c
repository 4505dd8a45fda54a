/* The text of /proc's stat, status, maps and kallsyms, and of sysfs's numbers and lists. */
#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "record/procfs.h"
#include "record/stacks/kallsyms.h"
#include "record/stacks/module.h"
#include "tests/fuzz/harness.h"

static void read_as_kallsyms(const string_vector *lines)
{
	struct kallsyms table = { 0 };
	struct kernel_function function;

	vector_for_each (line, lines)
		kallsyms_add_line(&table, *line);
	symbols_sort(&table.symbols);
	vector_for_each (symbol, &table.symbols.sorted) {
		if (!kallsyms_find(&table, symbol->start + 1, &function))
			continue;
		free(function.name);
		free(function.part);
	}
	symbols_deinit(&table.symbols);
}

static void read_as_name(const char *text)
{
	AUTO_FREE char *printable = text_printable(text);
	AUTO_FREE char *again = text_printable(printable);

	REQUIRE(!strcmp(printable, again) && !strpbrk(printable, "\033\n\r\t\177"));
	REQUIRE(text_bytes_fitting(printable, text_width(printable)) == strlen(printable));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = harness_text(cursor_over(data, size));
	CLEANUP(string_vector_deinit) string_vector lines = { 0 };
	AUTO_VECTOR u32_vector cpus = { 0 };
	struct procfs_stat stat;
	struct procfs_status status;
	struct mapping_report mapping;
	struct error error;
	uint64_t number;

	text_init();
	procfs_parse_stat(text, &stat);
	procfs_parse_status(text, &status);
	file_read_number(&number, "%s", harness_path(cursor_over(data, size)));
	if (parse_id_list(text, TRACE_MAX_CPUS - 1, &cpus, &error))
		REQUIRE(id_list_has(&cpus, vector_last(&cpus)));
	parse_split(text, "\n", &lines);
	vector_for_each (line, &lines) {
		if (procfs_parse_mapping(*line, &mapping))
			REQUIRE(strlen(mapping.path) < strlen(*line));
	}
	read_as_kallsyms(&lines);
	read_as_name(text);
	return 0;
}
