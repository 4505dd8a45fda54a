#include "record/cgroups.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/file.h"
#include "common/parse.h"

#define CONTROLLER "perf_event"

/* Fields of a line of mountinfo: the first two count from its start, the others from its end. */
enum {
	MOUNT_TOP = 3,
	MOUNT_POINT = 4,
	MOUNT_TYPE_FROM_END = 3,
	MOUNT_OPTIONS_FROM_END = 1,
	MOUNT_FEWEST_FIELDS = 10
};

static bool lists_controller(const char *list)
{
	CLEANUP(string_vector_deinit) string_vector items = { 0 };

	parse_split(list, ",", &items);
	vector_for_each (item, &items) {
		if (!strcmp(*item, CONTROLLER))
			return true;
	}
	return false;
}

/* mountinfo writes a space as \040. */
static char *unescaped(const char *field)
{
	char *text = string_copy(field);
	char *next = text;

	for (; *field; field++) {
		if (*field == '\\' && strspn(field + 1, "01234567") >= 3) {
			*next++ =
				(char)((field[1] & 7) << 6 | (field[2] & 7) << 3 | (field[3] & 7));
			field += 3;
		} else {
			*next++ = *field;
		}
	}
	*next = '\0';
	return text;
}

/* A controller that v1 has is missing from v2. Of a hierarchy's mounts, the widest is best. */
static void consider_mount(struct cgroup_tree *tree, const char *line)
{
	CLEANUP(string_vector_deinit) string_vector fields = { 0 };
	int version;

	parse_split(line, " ", &fields);
	if (fields.count < MOUNT_FEWEST_FIELDS)
		return;

	const char *type = fields.items[fields.count - MOUNT_TYPE_FROM_END];
	const char *top = fields.items[MOUNT_TOP];

	if (!strcmp(type, "cgroup2"))
		version = 2;
	else if (!strcmp(type, "cgroup") &&
		 lists_controller(fields.items[fields.count - MOUNT_OPTIONS_FROM_END]))
		version = 1;
	else
		return;
	if (tree->mount &&
	    (version == tree->version ? strlen(top) >= strlen(tree->top) : version > tree->version))
		return;
	cgroup_tree_deinit(tree);
	*tree = (struct cgroup_tree){ unescaped(fields.items[MOUNT_POINT]), unescaped(top),
				      version };
}

bool cgroup_tree_find(struct cgroup_tree *tree, struct error *error)
{
	AUTO_FREE char *mounts = file_read_text("/proc/self/mountinfo");
	char *rest;

	*tree = (struct cgroup_tree){ 0 };
	if (!mounts)
		return error_set(error, "cannot read /proc/self/mountinfo: %m");
	for (char *line = strtok_r(mounts, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		if (strstr(line, " - cgroup"))
			consider_mount(tree, line);
	}
	return tree->mount ||
	       error_set(error, "neither cgroup v2 nor v1's " CONTROLLER " controller is mounted; "
				"as root: mount -t cgroup2 none /sys/fs/cgroup");
}

void cgroup_tree_deinit(struct cgroup_tree *tree)
{
	free(tree->mount);
	free(tree->top);
	*tree = (struct cgroup_tree){ 0 };
}

bool cgroup_ids_may_be_wrong(void)
{
	CLEANUP(cgroup_tree_deinit) struct cgroup_tree tree = { 0 };
	AUTO_FREE char *hierarchies = file_read_text("/proc/self/cgroup");
	struct error ignored;

	if (!hierarchies || strchr(hierarchies, '\n') || !cgroup_tree_find(&tree, &ignored))
		return false;

	AUTO_FREE char *enabled = file_read_text("%s/cgroup.subtree_control", tree.mount);
	/* Only the true root has no type, whatever a container calls its root. */
	AUTO_FREE char *type = file_read_text("%s/cgroup.type", tree.mount);

	return enabled && !*enabled && !type;
}

/* The rest of `path` below `ancestor`: empty, or starting with a slash. NULL if it is elsewhere. */
static const char *part_below(const char *path, const char *ancestor)
{
	size_t length = strcmp(ancestor, "/") ? strlen(ancestor) : 0;

	if (strncmp(path, ancestor, length) != 0 || (path[length] && path[length] != '/'))
		return NULL;
	return strcmp(path, "/") ? path + length : "";
}

static char *joined(const char *parent, const char *rest)
{
	return string_format("%s%s", *rest && !strcmp(parent, "/") ? "" : parent, rest);
}

bool cgroup_is_within(const char *path, const char *ancestor)
{
	return part_below(path, ancestor) != NULL;
}

char *cgroup_folder(const struct cgroup_tree *tree, const char *path)
{
	const char *rest = part_below(path, tree->top);

	return rest ? joined(tree->mount, rest) : NULL;
}

int cgroup_open(const struct cgroup_tree *tree, const char *path)
{
	AUTO_FREE char *folder = cgroup_folder(tree, path);

	errno = ENOENT;
	return folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

uint64_t cgroup_id(const struct cgroup_tree *tree, const char *path)
{
	AUTO_FREE char *folder = cgroup_folder(tree, path);
	struct stat status;

	return folder && !stat(folder, &status) && S_ISDIR(status.st_mode) ? status.st_ino : 0;
}

/* The path of the cgroup whose folder this is, however it is spelt. */
static char *path_of_folder(const struct cgroup_tree *tree, const char *folder)
{
	AUTO_FREE char *real = folder ? realpath(folder, NULL) : NULL;
	const char *rest = real ? part_below(real, tree->mount) : NULL;

	return rest ? joined(tree->top, rest) : NULL;
}

static char *path_of_word(const struct cgroup_tree *tree, const char *word)
{
	AUTO_FREE char *from_root = string_format("/%s", word + strspn(word, "/"));
	AUTO_FREE char *folder = cgroup_folder(tree, from_root);
	AUTO_FREE char *from_mount = joined(tree->mount, from_root);
	const char *const readings[] = { folder, from_mount, word };
	char *path = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(readings) && !path; i++)
		path = path_of_folder(tree, readings[i]);
	return path;
}

bool cgroup_resolve(const struct cgroup_tree *tree, const char *word, cgroup_list *cgroups,
		    struct error *error)
{
	AUTO_FREE char *path = path_of_word(tree, word);
	uint64_t id = path ? cgroup_id(tree, path) : 0;

	if (!id)
		return error_set(error,
				 "there is no cgroup '%s' in %s, the hierarchy that perf events "
				 "use; /proc/PID/cgroup names a process's cgroup",
				 word, tree->mount);
	vector_for_each (known, cgroups) {
		if (known->id == id)
			return true;
	}
	vector_push(cgroups, { string_copy(path), id });
	return true;
}

static void add_children(const struct cgroup_tree *tree, const char *path, cgroup_list *cgroups)
{
	AUTO_FREE char *folder = cgroup_folder(tree, path);
	DIR *entries = folder ? opendir(folder) : NULL;

	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") ||
		    !strcmp(entry->d_name, ".."))
			continue;

		AUTO_FREE char *rest = string_format("/%s", entry->d_name);

		vector_push(cgroups, { joined(path, rest), entry->d_ino });
	}
	closedir(entries);
}

void cgroup_list_descendants(const struct cgroup_tree *tree, const char *path, cgroup_list *cgroups)
{
	uint64_t id = cgroup_id(tree, path);
	size_t next = cgroups->count;

	if (id)
		vector_push(cgroups, { string_copy(path), id });
	for (; next < cgroups->count; next++)
		add_children(tree, cgroups->items[next].path, cgroups);
}

void cgroup_list_deinit(cgroup_list *cgroups)
{
	vector_for_each (cgroup, cgroups)
		free(cgroup->path);
	vector_deinit(cgroups);
}

/* Lines are `NUMBER:CONTROLLERS:PATH`, and v2 has the number 0. */
char *cgroup_of_thread(uint32_t tid)
{
	AUTO_FREE char *text = file_read_text("/proc/%" PRIu32 "/cgroup", tid);
	const char *unified = NULL;
	char *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		const char *number = strsep(&line, ":");
		const char *controllers = strsep(&line, ":");

		if (line && lists_controller(controllers))
			return string_copy(line);
		if (line && !strcmp(number, "0"))
			unified = line;
	}
	return unified ? string_copy(unified) : NULL;
}
