#include "os/deny.h"

#include "base/file.h"
#include "base/text.h"

enum {
    MAX_MEMBERSHIP_BYTES = 256 * 1024
};

bool deny_list_is_empty(const struct deny_list *list)
{
    return !list->users.count && !list->cgroups.count && !list->units.count;
}

/* Takes the path apart. */
static bool has_cgroup(const struct deny_list *list, char *path)
{
    ARRAY_EACH (denied, &list->cgroups)
        if (text_starts_with(path, *denied) && strchr("/", path[strlen(*denied)]))
            return true;
    for (char *name; (name = strsep(&path, "/"));)
        ARRAY_EACH (unit, &list->units)
            if (text_equal(name, *unit))
                return true;
    return false;
}

static struct error *refuse(const struct process_facts *facts, const char *what)
{
    return error_new(ERROR_DENIED,
                     "no permission: the %s of process %d is on the deny list; root can change "
                     "'deny' under [access] in flamegraph.conf",
                     what, facts->tgid);
}

struct error *deny_list_check(const struct deny_list *list, int dir,
                              const struct process_facts *facts)
{
    ARRAY_EACH (uid, &list->users)
        if (*uid == facts->user.uid || *uid == facts->real_uid)
            return refuse(facts, "user");
    if (!list->cgroups.count && !list->units.count)
        return NULL;
    /* A line for each hierarchy, as in "4:memory:/a/b". */
    AUTO(buffer_release) struct buffer lines = { 0 };
    TRY(file_read(dir, "cgroup", MAX_MEMBERSHIP_BYTES, &lines));
    for (char *rest = (char *)buffer_text(&lines), *line; (line = strsep(&rest, "\n"));) {
        char *path = strstr(line, ":/");
        /* A path that leads out of our cgroup namespace hides some of its parts. */
        if (path && (text_starts_with(path + 1, "/..") || has_cgroup(list, path + 1)))
            return refuse(facts, "cgroup");
    }
    return NULL;
}
