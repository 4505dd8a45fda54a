/* What is collected for the HTML page. Zeroed is empty. */
#pragma once

#include "report/diff/comparison.h"
#include "report/findings.h"
#include "report/page/cells.h"
#include "report/page/curves.h"

#define PAGE_SLOT_MHZ 200

struct page {
	enum shown_time first_shown;
	VECTOR(struct slice_cell) open_waits; /* by task: the parts so far of a wait that goes on */
	struct cells cells;
	struct curves curves;
	struct evidence evidence;
	struct compared_side side; /* these two only with --diff */
	struct comparison comparison;
};

/* All that the script shows, as gzipped JSON, with as much detail as fits. */
bool page_pack_data(struct page *page, struct report *report, byte_buffer *packed,
		    struct error *error);
