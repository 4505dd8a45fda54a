#include "common/descriptors.h"
#include "common/log.h"
#include "common/text.h"
#include "report/views/view.h"

static bool answer(struct report *report, struct error *error)
{
	struct query *query = report->query;
	bool is_live =
		query->follows || (query->view->refresh && !strcmp(*query->traces.items, "-"));

	if (!output_init(&report->output, query->format, query->output_path, is_live, error) ||
	    !report_read(report, error) || !query->view->finish(query->view_state, report, error) ||
	    !output_finish(&report->output, error))
		return false;
	report_warn(report);
	return true;
}

int main(int argc, char **argv)
{
	struct query query;
	struct report report = { .query = &query, .event = NO_EVENT };
	struct error error;

	descriptors_hold_standard_ones();
	text_init();
	descriptors_raise_limit();
	model_init(&report.model);

	bool succeeded = query_parse(&query, argc, argv, &error) && answer(&report, &error);

	if (!succeeded)
		log_error("%s", error.text);
	output_deinit(&report.output);
	query_deinit(&query);
	model_deinit(&report.model);
	if (!succeeded)
		return error.is_usage ? EXIT_USAGE : EXIT_FAILURE;
	return report.totals.is_damaged ? EXIT_FAILURE : EXIT_SUCCESS;
}
