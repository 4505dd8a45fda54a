/* pqos's syntax for what to monitor, as in `llc:[0-3];all:4,6-7`. */
#pragma once

#include "common/error.h"
#include "common/vector.h"

enum mon_event {
	MON_LLC = 1 << 0,
	MON_MBL = 1 << 1,
	MON_MBR = 1 << 2,
	MON_MBT = 1 << 3,
	MON_ALL = MON_LLC | MON_MBL | MON_MBR, /* as in pqos */
};

struct mon_group {
	char *label;
	u32_vector members; /* cores or processes, sorted */
	unsigned int events;
};

typedef VECTOR(struct mon_group) mon_group_list;

/* Adds to the groups. The same set again gains the events; an overlap is an error. */
bool mon_spec_parse(mon_group_list *groups, const char *text, uint32_t largest_id,
		    struct error *error);

/* Adds a group for each id. */
bool mon_spec_add_each(mon_group_list *groups, const u32_vector *ids, unsigned int events,
		       struct error *error);
void mon_group_list_deinit(mon_group_list *groups);
