#include "record/counters/cgroup_selection.h"

#include <errno.h>
#include <sys/inotify.h>

#include "common/file.h"
#include "common/parse.h"

#define PATTERN_SIGNS "{}[]()|*+?^$"
#define NOTICES_SIZE 4096

/* Its entry in its parent, and its own `.`. Each folder in it adds one. */
#define LINKS_OF_A_LEAF 2

bool cgroup_selection_init(struct cgroup_selection *selection, struct error *error)
{
	*selection =
		(struct cgroup_selection){ .notify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	return cgroup_tree_find(&selection->tree, error);
}

void cgroup_selection_deinit(struct cgroup_selection *selection)
{
	vector_for_each (pattern, &selection->patterns)
		regfree(pattern);
	vector_deinit(&selection->patterns);
	map_deinit(&selection->watches);
	cgroup_list_deinit(&selection->named);
	cgroup_tree_deinit(&selection->tree);
	memory_close_at(&selection->notify_fd);
}

static bool add_pattern(struct cgroup_selection *selection, const char *text, struct error *error)
{
	char reason[sizeof(error->text) / 4];
	regex_t pattern;
	int failure = regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB);

	if (failure) {
		regerror(failure, &pattern, reason, sizeof(reason));
		return error_usage(error, "'%s' is not a regular expression such as ^web/.*: %s",
				   text, reason);
	}
	vector_push(&selection->patterns, pattern);
	return true;
}

/* The comma in `a{1,3}` ends nothing. */
static size_t item_length(const char *text)
{
	bool is_in_braces = false;
	size_t length = 0;

	for (; text[length] && (text[length] != ',' || is_in_braces); length++)
		is_in_braces = text[length] == '{' || (is_in_braces && text[length] != '}');
	return length;
}

bool cgroup_selection_add(struct cgroup_selection *selection, const char *list, struct error *error)
{
	bool are_patterns = strpbrk(list, PATTERN_SIGNS);

	for (const char *at = list;; at++) {
		AUTO_FREE char *item = string_copy_prefix(at, item_length(at));
		CLEANUP(string_vector_deinit) string_vector trimmed = { 0 };

		parse_split(item, "", &trimmed);

		/* As in perf, an empty item is the root. */
		const char *word = trimmed.count ? *trimmed.items : "/";

		if (are_patterns && strcmp(word, "/") != 0
			    ? !add_pattern(selection, word, error)
			    : !cgroup_resolve(&selection->tree, word, &selection->named, error))
			return false;
		at += strlen(item);
		if (!*at)
			return true;
	}
}

/* perf's patterns see a path without its first slash. Ours may be written either way. */
static bool is_chosen(const struct cgroup_selection *selection, const char *path)
{
	vector_for_each (pattern, &selection->patterns) {
		if (!regexec(pattern, path + 1, 0, NULL, 0) || !regexec(pattern, path, 0, NULL, 0))
			return true;
	}
	vector_for_each (named, &selection->named) {
		if (!strcmp(named->path, path))
			return true;
	}
	return false;
}

static bool may_have_chosen_below(const struct cgroup_selection *selection, const char *path)
{
	vector_for_each (named, &selection->named) {
		if (cgroup_is_within(named->path, path) && strcmp(named->path, path) != 0)
			return true;
	}
	return selection->patterns.count;
}

/* The folder is watched before it is read, so that no child slips through. */
static void add_children(struct cgroup_selection *selection, const char *path, cgroup_list *found)
{
	AUTO_FREE char *folder = cgroup_folder(&selection->tree, path);
	CLEANUP(string_vector_deinit) string_vector names = { 0 };
	struct stat status;
	int watch = inotify_add_watch(selection->notify_fd, folder, IN_CREATE | IN_DELETE);

	if (watch < 0)
		selection->is_unsure |= errno != ENOENT;
	else
		*map_slot(&selection->watches, (uint64_t)watch) = true;
	if (stat(folder, &status) || status.st_nlink == LINKS_OF_A_LEAF)
		return;
	file_list(&names, "%s", folder);
	vector_for_each (name, &names) {
		AUTO_FREE char *child =
			string_format("%s/%s", strcmp(path, "/") ? path : "", *name);
		uint64_t id = cgroup_id(&selection->tree, child);

		if (id)
			vector_push(found, { string_copy(child), id });
	}
}

void cgroup_selection_scan(struct cgroup_selection *selection, cgroup_list *chosen)
{
	const struct cgroup_tree *tree = &selection->tree;
	CLEANUP(cgroup_list_deinit) cgroup_list found = { 0 };
	CLEANUP(map_deinit) struct map earlier = selection->watches;

	selection->watches = (struct map){ 0 };
	vector_push(&found, { string_copy(tree->top), cgroup_id(tree, tree->top) });
	for (size_t i = 0; i < found.count; i++) {
		struct cgroup cgroup = found.items[i];

		if (is_chosen(selection, cgroup.path))
			vector_push(chosen, { string_copy(cgroup.path), cgroup.id });
		if (may_have_chosen_below(selection, cgroup.path))
			add_children(selection, cgroup.path, &found);
	}
	/* Unlike other folders, a cgroup that is removed keeps its watch. */
	map_for_each (watch, &earlier) {
		if (!map_get(&selection->watches, watch->key))
			inotify_rm_watch(selection->notify_fd, (int)watch->key);
	}
}

bool cgroup_selection_has_changed(struct cgroup_selection *selection)
{
	bool has_changed = selection->is_unsure;
	char notices[NOTICES_SIZE];

	while (read(selection->notify_fd, notices, sizeof(notices)) > 0)
		has_changed = true;
	return has_changed;
}
