/* Histograms as text, in the layout of bcc's `cpufreq`. The table's caption is the banner. */
#pragma once

#include "report/outputs/output.h"

enum histogram_column {
	HISTOGRAM_GROUP,
	HISTOGRAM_LOW, /* empty for the row of what is unknown */
	HISTOGRAM_HIGH,
	HISTOGRAM_COUNT,
	/* For the layout. */
	HISTOGRAM_LARGEST, /* in a histogram's first row: its largest count */
	HISTOGRAM_IS_ALL,
	HISTOGRAM_COLUMNS,
};

void histogram_layout(struct output *output, const struct grid *grid);
