#include "targets/maps.h"

#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/sysmacros.h>

enum {
    MAX_MAPS_BYTES = 256 << 20
};

void maps_tidy_path(struct mapped_range *range)
{
    static const char deleted[] = " (deleted)";
    if (text_ends_with(range->path, deleted))
        range->path[strlen(range->path) - strlen(deleted)] = '\0';
    if (text_equal(range->path, "//anon") || text_equal(range->path, "/dev/zero") ||
        text_equal(range->path, "/anon_hugepage")) {
        range->path[0] = '\0';
        range->inode = 0;
    }
}

bool maps_may_be_copy(const char *path)
{
    return !*path || text_starts_with(path, "[anon:") || text_starts_with(path, "/memfd:") ||
           text_starts_with(text_basename(path), "libhugetlbfs.tmp.");
}

static bool is_executable(const char *line)
{
    const char *permissions = strchr(line, ' ');
    return permissions && strnlen(permissions, 4) == 4 && permissions[3] == 'x';
}

struct reading {
    const char *root;
    ssize_t root_length;
};

static bool parse_line(const struct reading *reading, char *line, struct mapped_range *range)
{
    unsigned major, minor;
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n", &range->start,
               &range->end, &range->offset, &major, &minor, &range->inode, &path_at) != 6)
        return false;
    range->device = makedev(major, minor);
    range->path = line + path_at;
    maps_tidy_path(range);
    /* Paths are written from our root, so those of a chrooted process begin with its own. */
    ssize_t length = reading->root_length;
    if (length > 1 && strncmp(range->path, reading->root, length) == 0 &&
        range->path[length] == '/')
        range->path += length;
    return true;
}

static struct error *visit_lines(struct maps_file file, bool with_originals,
                                 void (*visit)(void *context, struct mapped_range *range),
                                 void *context)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    AUTO(close) int fd = file.fd;
    TRY(file_read_open(fd, "maps", MAX_MAPS_BYTES, &text));
    struct reading reading = { file.root, file.root ? (ssize_t)strlen(file.root) : 0 };
    char *previous = NULL;
    uint64_t last_code_inode = 0;
    bool follows_copy = false;
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n")); previous = line) {
        /* Most lines are not executable, and sscanf() is slow. */
        struct mapped_range range, data;
        bool is_code = is_executable(line) && parse_line(&reading, line, &range);
        bool is_copy = is_code && with_originals && maps_may_be_copy(range.path);
        char *beside = is_copy ? previous : follows_copy ? line : NULL;
        follows_copy = is_copy;
        if (is_code)
            visit(context, &range);
        if (is_code && !is_copy)
            last_code_inode = range.inode;
        /* A file's first page comes before its code, and the rest after. */
        if (beside && !is_executable(beside) && parse_line(&reading, beside, &data) && data.inode &&
            data.inode != last_code_inode && !maps_may_be_copy(data.path) &&
            (is_copy ? data.end == range.start : data.offset > 0)) {
            data.end = data.start;
            visit(context, &data);
        }
    }
    return NULL;
}

struct error *maps_each(struct maps_file file,
                        void (*visit)(void *context, struct mapped_range *range), void *context)
{
    return visit_lines(file, false, visit, context);
}

struct error *maps_each_with_originals(struct maps_file file,
                                       void (*visit)(void *context, struct mapped_range *range),
                                       void *context)
{
    return visit_lines(file, true, visit, context);
}
