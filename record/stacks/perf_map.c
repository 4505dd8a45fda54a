#include "record/stacks/perf_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/file.h"
#include "common/log.h"
#include "format/trace.h"
#include "record/procfs.h"
#include "record/stacks/location.h"

#define MAX_HELD_SIZE (128 << 20)
#define MAX_BURST_SIZE (64 << 20)
#define SUSTAINED_BYTES_PER_MS 2048
#define TREE_NODE_SIZE 48
#define PIECE_SIZE (256 << 10)
#define REMEMBERED_BYTES 64
/* A file's time is that of the last timer tick, and a process's start is known to a tick. */
#define TICK_NS (10 * NS_PER_MS)

int perf_map_open(uint32_t pid)
{
	struct procfs_status process;
	struct procfs_stat times;
	struct stat status;

	/* The map of a process that has already gone can't be told from a stale or planted one. */
	if (!procfs_read_status(pid, &process) || !procfs_read_stat(pid, pid, &times))
		return -1;

	AUTO_FREE char *path = string_format("/proc/%" PRIu32 "/root/tmp/perf-%" PRIu32 ".map", pid,
					     process.own_pid);
	AUTO_CLOSE int fd = file_open_regular(path, O_NOFOLLOW, &status);
	uint64_t started_ns =
		clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) + times.start_ns;

	if (fd < 0)
		return -1;
	if (status.st_uid == process.uid && status.st_nlink == 1 &&
	    clock_ns_of(status.st_mtim) + TICK_NS >= started_ns)
		return memory_take_fd(&fd);
	log_debug("ignoring %s: the process has not written it", path);
	return -1;
}

/* Functions that overlap compare equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct jit_function *a = left;
	const struct jit_function *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct jit_function *find_overlap(void *const *tree, const struct jit_function *range)
{
	struct jit_function **found = tfind(range, tree, compare_ranges);

	return found ? *found : NULL;
}

static size_t size_of(const struct jit_function *function)
{
	return TREE_NODE_SIZE + sizeof(*function) + strlen(function->name);
}

static void forget_all(struct perf_map *map)
{
	tdestroy(map->settled, free);
	tdestroy(map->fresh, free);
	map->settled = map->fresh = NULL;
	map->held_size = 0;
}

static void insert(struct perf_map *map, void **tree, struct jit_function *function)
{
	for (struct jit_function *old; (old = find_overlap(tree, function));) {
		tdelete(old, tree, compare_ranges);
		map->held_size -= size_of(old);
		free(old);
	}
	if (!tsearch(function, tree, compare_ranges))
		free(function);
}

static void settle(struct perf_map *map)
{
	while (map->fresh) {
		struct jit_function *function = *(struct jit_function **)map->fresh;

		tdelete(function, &map->fresh, compare_ranges);
		insert(map, &map->settled, function);
	}
}

static void add_line(struct perf_map *map, const char *line)
{
	char *after_start;
	char *name;
	uint64_t start = strtoull(line, &after_start, 16) & LOCATION_ADDRESS_MASK;
	uint64_t size = strtoull(after_start, &name, 16);

	if (after_start == line || *after_start != ' ' || *name != ' ' || !size ||
	    size >= TRACE_MAX_OFFSET)
		return;
	name += strspn(name, " ");

	size_t length = MIN(strcspn(name, "\r"), TRACE_MAX_NAME);
	struct jit_function *function = memory_zeroed(1, sizeof(*function) + length + 1);

	function->start = start;
	function->end = start + size;
	function->step = map->step_count;
	memcpy(function->name, name, length);
	if (map->held_size >= MAX_HELD_SIZE)
		forget_all(map);
	map->held_size += size_of(function);
	insert(map, &map->fresh, function);
}

size_t perf_map_add_lines(struct perf_map *map, char *text, size_t size)
{
	char *line = text;

	for (char *end; (end = memchr(line, '\n', size - (size_t)(line - text))); line = end + 1) {
		*end = '\0';
		add_line(map, line);
	}
	return (size_t)(line - text);
}

static size_t read_last_bytes(const struct perf_map *map, uint8_t *bytes)
{
	size_t size = (size_t)MIN(map->size_read, REMEMBERED_BYTES);
	ssize_t got = pread(map->fd, bytes, size, (off_t)(map->size_read - size));

	return got < 0 ? 0 : (size_t)got;
}

/* Skips what there is no time for. Returns whether that has left it in the middle of a line. */
static bool skip_excess(struct perf_map *map, uint64_t size)
{
	uint64_t now = clock_now_ns();
	uint64_t unread = size - MIN(size, map->size_read);

	map->recent_size -=
		MIN(map->recent_size, (now - map->read_ns) / NS_PER_MS * SUSTAINED_BYTES_PER_MS);
	map->read_ns = now - now % NS_PER_MS;

	uint64_t allowed = MIN(unread, MAX_BURST_SIZE - map->recent_size);

	map->recent_size += allowed;
	if (allowed == unread)
		return false;
	forget_all(map);
	map->size_read = size - allowed;
	return true;
}

/* Returns how many bytes it has dealt with. */
static size_t add_piece(struct perf_map *map, char *piece, size_t size)
{
	const char *line_end = memchr(piece, '\n', size);

	/* A line that is still being written waits for the next step. */
	if (!line_end && size < PIECE_SIZE && !map->is_within_line)
		return 0;
	if (line_end && !map->is_within_line)
		return perf_map_add_lines(map, piece, size);
	map->is_within_line = !line_end;
	return line_end ? (size_t)(line_end - piece) + 1 : size;
}

void perf_map_read(struct perf_map *map, uint64_t size, uint64_t written_ns)
{
	AUTO_FREE char *piece = memory_resize(NULL, PIECE_SIZE, 1);
	uint8_t last[REMEMBERED_BYTES];

	settle(map);
	map->step_count++;
	map->written_ns = written_ns + TICK_NS;
	if (map->size_read && (read_last_bytes(map, last) != map->last_bytes.count ||
			       memcmp(last, map->last_bytes.items, map->last_bytes.count) != 0)) {
		map->size_read = 0;
		map->is_within_line = false;
	}
	map->is_within_line |= skip_excess(map, size);
	while (map->size_read < size) {
		ssize_t got = pread(map->fd, piece, (size_t)MIN(size - map->size_read, PIECE_SIZE),
				    (off_t)map->size_read);
		size_t used = got > 0 ? add_piece(map, piece, (size_t)got) : 0;

		if (!used)
			break;
		map->size_read += used;
	}
	vector_reserve(&map->last_bytes, REMEMBERED_BYTES);
	map->last_bytes.count = read_last_bytes(map, map->last_bytes.items);
}

bool perf_map_find(struct perf_map *map, uint64_t address, uint64_t time_ns,
		   struct jit_function **function)
{
	const struct jit_function point = { .start = address, .end = address + 1 };

	if (time_ns >= map->written_ns)
		settle(map);

	struct jit_function *old = find_overlap(&map->settled, &point);
	struct jit_function *new = find_overlap(&map->fresh, &point);

	*function = old ? old : new;
	if (old && new &&strcmp(old->name, new->name) != 0)
		*function = NULL;
	return old || new;
}

void perf_map_deinit(struct perf_map *map)
{
	forget_all(map);
	vector_deinit(&map->last_bytes);
	memory_close_at(&map->fd);
}
