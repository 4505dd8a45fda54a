#include "record/resctrl/mon_spec.h"

#include <inttypes.h>

#include "common/parse.h"

#define MAX_GROUPS 8192

static const struct {
	const char *name;
	unsigned int events;
} event_names[] = {
	{ "llc", MON_LLC }, { "mbl", MON_MBL }, { "mbr", MON_MBR },
	{ "mbt", MON_MBT }, { "all", MON_ALL },
};

static bool add_group(mon_group_list *groups, const char *label, const u32_vector *members,
		      unsigned int events, struct error *error)
{
	struct mon_group new = { .events = events };

	vector_for_each (group, groups) {
		size_t shared = 0;

		vector_for_each (member, members)
			shared += id_list_has(&group->members, *member);
		if (shared == members->count && shared == group->members.count) {
			group->events |= events;
			return true;
		}
		if (shared)
			return error_usage(
				error,
				"the groups %s and %s overlap, and a core or process can "
				"be in only one",
				group->label, label);
	}
	if (groups->count == MAX_GROUPS)
		return error_usage(error, "there can be at most %d groups", MAX_GROUPS);
	new.label = string_copy(label);
	vector_for_each (member, members)
		vector_push(&new.members, *member);
	vector_push(groups, new);
	return true;
}

bool mon_spec_add_each(mon_group_list *groups, const u32_vector *ids, unsigned int events,
		       struct error *error)
{
	vector_for_each (id, ids) {
		AUTO_FREE char *label = string_format("%" PRIu32, *id);

		if (!add_group(groups, label, &(u32_vector){ id, 1 }, events, error))
			return false;
	}
	return true;
}

static char *copy_without_spaces(const char *text)
{
	char *copy = string_copy(text);
	char *next = copy;

	for (; *text; text++) {
		if (*text == ',' || !strchr(ID_LIST_SEPARATORS, *text))
			*next++ = *text;
		else if (next > copy && !strchr(",-", next[-1]) &&
			 !strchr(",-", text[strspn(text, " \t\r\n")]))
			*next++ = ',';
	}
	*next = '\0';
	return copy;
}

static bool parse_members(mon_group_list *groups, const char *text, unsigned int events,
			  uint32_t largest_id, struct error *error)
{
	const char *at = text + strspn(text, ID_LIST_SEPARATORS);

	if (!*at)
		return error_usage(error, "the list is empty");
	for (; *at; at += strspn(at, ID_LIST_SEPARATORS)) {
		bool is_bracketed = *at == '[';
		size_t length = is_bracketed ? strcspn(++at, "[]") : strcspn(at, ",[]");
		AUTO_FREE char *list = string_copy_prefix(at, length);
		AUTO_FREE char *label = copy_without_spaces(list);
		AUTO_VECTOR u32_vector ids = { 0 };

		if ((at[length] == ']') != is_bracketed)
			return error_usage(error, "its brackets do not pair up");
		if (!parse_id_list(label, largest_id, &ids, error) ||
		    !(is_bracketed ? add_group(groups, label, &ids, events, error)
				   : mon_spec_add_each(groups, &ids, events, error)))
			return false;
		at += length + is_bracketed;
	}
	return true;
}

static bool parse_item(mon_group_list *groups, const char *item, uint32_t largest_id,
		       struct error *error)
{
	const char *colon = strchr(item, ':');
	AUTO_FREE char *name = string_copy_prefix(item, strcspn(item, ": "));

	if (!colon)
		return error_usage(error, "it is not EVENT:LIST, such as all:0-3 or llc:[0,1]");
	for (size_t i = 0; i < ARRAY_SIZE(event_names); i++) {
		if (!strcasecmp(*name ? name : "all", event_names[i].name))
			return parse_members(groups, colon + 1, event_names[i].events, largest_id,
					     error);
	}
	return error_usage(error, "'%s' is none of llc, mbl, mbr, mbt and all", name);
}

bool mon_spec_parse(mon_group_list *groups, const char *text, uint32_t largest_id,
		    struct error *error)
{
	CLEANUP(string_vector_deinit) string_vector items = { 0 };

	parse_split(text, ";", &items);
	vector_for_each (item, &items) {
		if (!parse_item(groups, *item, largest_id, error))
			return error_wrap(error, "cannot monitor '%s'", *item);
	}
	return items.count || error_usage(error, "there is nothing to monitor; try all:0-3");
}

void mon_group_list_deinit(mon_group_list *groups)
{
	vector_for_each (group, groups) {
		free(group->label);
		vector_deinit(&group->members);
	}
	vector_deinit(groups);
}
