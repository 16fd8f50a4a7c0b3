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

static bool parse_line(char *line, struct mapped_range *range)
{
    /* Most lines are not executable, and sscanf() is slow. */
    const char *permissions = strchr(line, ' ');
    unsigned major, minor;
    int path_at = 0;
    if (!permissions || strnlen(permissions, 4) < 4 || permissions[3] != 'x' ||
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n", &range->start,
               &range->end, &range->offset, &major, &minor, &range->inode, &path_at) != 6)
        return false;
    range->device = makedev(major, minor);
    range->path = line + path_at;
    maps_tidy_path(range);
    return true;
}

struct error *maps_each(int process_dir, void (*visit)(void *context, struct mapped_range *range),
                        void *context)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    TRY(file_read(process_dir, "maps", MAX_MAPS_BYTES, &text));
    /* Paths are written from our root, so those of a chrooted process begin with its own. */
    char root[PATH_MAX];
    ssize_t root_length = readlinkat(process_dir, "root", root, sizeof(root));
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        struct mapped_range range;
        if (!parse_line(line, &range))
            continue;
        if (root_length > 1 && strncmp(range.path, root, root_length) == 0 &&
            range.path[root_length] == '/')
            range.path += root_length;
        visit(context, &range);
    }
    return NULL;
}
