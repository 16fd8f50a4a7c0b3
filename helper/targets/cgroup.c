#include "targets/cgroup.h"

#include "base/file.h"
#include "base/text.h"
#include "os/procfs.h"
#include "targets/engine_names.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    MAX_FILE_BYTES = 64 << 20,
    MAX_CGROUPS = 200000,
    /* The fewest digits that are taken for the start of an id; more if the first is a letter. */
    SHORTEST_ID = 4,
    SHORTEST_WORDLIKE_ID = 8,
};

/* In order of preference. The perf_event controller belongs to the first that is mounted, unless
 * that is systemd's own. */
enum hierarchy_kind {
    HIERARCHY_PERF_V1,
    HIERARCHY_V2,
    HIERARCHY_SYSTEMD_V1,
    HIERARCHY_COUNT
};

struct hierarchies {
    char *mount_point[HIERARCHY_COUNT];
    char *mounted_path[HIERARCHY_COUNT]; /* the cgroup that the mount point shows */
};

static void hierarchies_release(struct hierarchies *all)
{
    for (size_t i = 0; i < HIERARCHY_COUNT; i++) {
        free(all->mount_point[i]);
        free(all->mounted_path[i]);
    }
}
DEFINE_AUTO_VALUE(hierarchies_release, struct hierarchies)

void cgroup_release(struct cgroup *cgroup)
{
    free(cgroup->directory);
    free(cgroup->path);
    *cgroup = (struct cgroup){ 0 };
}

static enum hierarchy_kind kind_of_controllers(const char *controllers)
{
    return strstr(controllers, "perf_event")     ? HIERARCHY_PERF_V1
           : strstr(controllers, "name=systemd") ? HIERARCHY_SYSTEMD_V1
                                                 : HIERARCHY_COUNT;
}

static struct error *find_hierarchies(struct hierarchies *all)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    TRY(file_read(AT_FDCWD, "/proc/self/mountinfo", MAX_FILE_BYTES, &text));
    bool any = false;
    for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
        const char *type = strstr(line, " - ");
        enum hierarchy_kind kind = !type                                   ? HIERARCHY_COUNT
                                   : text_starts_with(type, " - cgroup2 ") ? HIERARCHY_V2
                                   : text_starts_with(type, " - cgroup ")
                                       ? kind_of_controllers(type)
                                       : HIERARCHY_COUNT;
        AUTO(free) char *path = NULL, *point = NULL;
        if (kind == HIERARCHY_COUNT || sscanf(line, "%*s %*s %*s %ms %ms", &path, &point) != 2)
            continue;
        /* A later mount may hide an earlier one. */
        string_replace(&all->mounted_path[kind], path);
        string_replace(&all->mount_point[kind], point);
        any = true;
    }
    return any ? NULL
               : error_new(ERROR_UNSUPPORTED, "no cgroup file system is mounted: in a container, "
                                              "mount the host's /sys/fs/cgroup");
}

/* What follows `prefix` in `path`, if that ends at a whole component; else NULL. */
static const char *below(const char *path, const char *prefix)
{
    size_t length = text_equal(prefix, "/") ? 0 : strlen(prefix);
    bool inside = strncmp(path, prefix, length) == 0 && (!path[length] || path[length] == '/');
    return inside ? path + length : NULL;
}

/* Fills *out if `relative` is a cgroup below that hierarchy's mount point. */
static bool locate(const struct hierarchies *all, enum hierarchy_kind kind, const char *relative,
                   struct cgroup *out)
{
    if (!all->mount_point[kind] || !relative)
        return false;
    AUTO(free) char *wanted = xasprintf("%s/%s", all->mount_point[kind], relative);
    AUTO(free) char *directory = realpath(wanted, NULL);
    struct stat status;
    if (!directory || !below(directory, all->mount_point[kind]) || stat(directory, &status) < 0 ||
        !S_ISDIR(status.st_mode))
        return false;
    out->is_top = text_equal(directory, all->mount_point[kind]);
    out->limits_perf =
        kind == HIERARCHY_PERF_V1 || (kind == HIERARCHY_V2 && !all->mount_point[HIERARCHY_PERF_V1]);
    const char *mounted = all->mounted_path[kind];
    out->path = xasprintf("%s%s", text_equal(mounted, "/") ? "" : mounted,
                          below(directory, all->mount_point[kind]));
    out->hierarchy = kind;
    out->directory = take(&directory);
    return true;
}

struct error *cgroup_by_path(const char *path, struct cgroup *out)
{
    AUTO(hierarchies_release) struct hierarchies all = { 0 };
    TRY(find_hierarchies(&all));
    AUTO(free) char *absolute = xasprintf("%s%s", *path == '/' ? "" : "/", path);
    for (size_t kind = 0; kind < HIERARCHY_COUNT; kind++)
        if (all.mount_point[kind] && locate(&all, kind, below(path, all.mount_point[kind]), out))
            return NULL;
    for (size_t kind = 0; kind < HIERARCHY_COUNT; kind++)
        if (all.mount_point[kind] &&
            (locate(&all, kind, below(absolute, all.mounted_path[kind]), out) ||
             locate(&all, kind, absolute, out)))
            return NULL;
    return error_new(ERROR_NOT_FOUND,
                     "no such cgroup: %s; give a path as /proc/PID/cgroup shows it", path);
}

typedef ARRAY(char *) path_list;

static void path_list_release(path_list *list)
{
    ARRAY_EACH (path, list)
        free(*path);
    free(list->items);
}
DEFINE_AUTO_VALUE(path_list_release, path_list)

/* `top` and every directory below it, the shallowest first. */
static void list_tree(const char *top, path_list *tree)
{
    *ARRAY_PUSH(tree) = xstrdup(top);
    for (size_t i = 0; i < tree->count && tree->count < MAX_CGROUPS; i++) {
        const char *parent = tree->items[i];
        AUTO(closedir) DIR *dir = opendir(parent);
        for (struct dirent *entry; dir && (entry = readdir(dir));)
            if (entry->d_type == DT_DIR && !text_equal(entry->d_name, ".") &&
                !text_equal(entry->d_name, ".."))
                *ARRAY_PUSH(tree) = xasprintf("%s/%s", parent, entry->d_name);
    }
}

struct search {
    const char *wanted;
    bool (*matches)(const char *name, const char *wanted);
    /* Whether a later match makes the first one ambiguous. */
    bool (*rivals)(const char *first, const char *later);
};

/* Leaves *out empty if nothing matches. */
static struct error *search_hierarchies(const struct search *search, struct cgroup *out)
{
    AUTO(hierarchies_release) struct hierarchies all = { 0 };
    TRY(find_hierarchies(&all));
    for (size_t kind = 0; kind < HIERARCHY_COUNT; kind++) {
        AUTO(path_list_release) path_list tree = { 0 };
        const char *first = NULL;
        if (all.mount_point[kind])
            list_tree(all.mount_point[kind], &tree);
        ARRAY_EACH (path, &tree) {
            if (!search->matches(text_basename(*path), search->wanted))
                continue;
            if (first && search->rivals(first, *path))
                return error_new(ERROR_USAGE,
                                 "'%s' fits both %s and %s: give more of it, or one as cgroup=",
                                 search->wanted, first, *path);
            first = first ? first : *path;
        }
        if (first && locate(&all, kind, below(first, all.mount_point[kind]), out))
            break;
    }
    return NULL;
}

static size_t depth_of(const char *path)
{
    size_t depth = 0;
    for (; *path; path++)
        depth += *path == '/';
    return depth;
}

/* The system's unit lies above those of the same name in users' sessions and containers. */
static bool as_deep(const char *first, const char *later)
{
    return depth_of(first) == depth_of(later);
}

struct error *cgroup_by_unit(const char *unit, struct cgroup *out)
{
    static const char *const suffixes[] = { ".service", ".scope", ".slice", ".socket", ".mount" };
    bool has_suffix = false;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        has_suffix |= text_ends_with(unit, suffixes[i]);
    AUTO(free) char *name = xasprintf("%s%s", unit, has_suffix ? "" : ".service");
    TRY(search_hierarchies(&(struct search){ name, text_equal, as_deep }, out));
    return out->directory
               ? NULL
               : error_new(ERROR_NOT_FOUND, "no such unit is running: %s; see systemctl list-units",
                           name);
}

static bool is_container(const char *name, const char *prefix)
{
    const char *id = cgroup_container_id(name);
    return id && text_starts_with(id, prefix);
}

static bool another_container(const char *first, const char *later)
{
    return strncmp(cgroup_container_id(text_basename(first)),
                   cgroup_container_id(text_basename(later)), CONTAINER_ID_LENGTH) != 0;
}

static struct error *search_by_id(const char *prefix, struct cgroup *out)
{
    return search_hierarchies(&(struct search){ prefix, is_container, another_container }, out);
}

struct namesakes {
    const char *name;
    path_list ids;
};

static void add_namesake(void *context, const char *id, const char *name)
{
    struct namesakes *namesakes = context;
    if (text_equal(name, namesakes->name))
        *ARRAY_PUSH(&namesakes->ids) = xstrdup(id);
}

/* Leaves *out empty unless a container of that name runs. */
static struct error *search_by_name(const char *name, bool *known, struct cgroup *out)
{
    struct namesakes namesakes = { .name = name };
    engine_names_each(NULL, add_namesake, &namesakes);
    AUTO(path_list_release) path_list ids = namesakes.ids;
    *known = ids.count;
    for (size_t i = 0; i < ids.count && !out->directory; i++)
        TRY(search_by_id(ids.items[i], out));
    return NULL;
}

/* "db", "cafe01" and "2" are names, though some id may start with them. */
static bool looks_like_id(const char *word)
{
    size_t digits = strspn(word, "0123456789abcdef");
    return !word[digits] &&
           digits >= (isdigit((unsigned char)*word) ? SHORTEST_ID : SHORTEST_WORDLIKE_ID);
}

struct error *cgroup_by_container(const char *id, struct cgroup *out)
{
    /* Kubernetes shows ids as containerd://ID. */
    const char *scheme_end = strstr(id, "://"), *word = scheme_end ? scheme_end + 3 : id;
    bool is_name = false;
    TRY(search_by_name(id, &is_name, out));
    if (!is_name && looks_like_id(word))
        TRY(search_by_id(word, out));
    return out->directory
               ? NULL
               : error_new(ERROR_NOT_FOUND,
                           "no such container is running: %s; give its name, or the 12 "
                           "digits of its id that docker ps, podman ps or crictl ps shows",
                           id);
}

/* Points paths[] into `text`, which is a /proc/PID/cgroup. */
static void split_memberships(char *text, const char *paths[HIERARCHY_COUNT])
{
    for (char *line; (line = strsep(&text, "\n"));) {
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!controllers || !line)
            continue;
        enum hierarchy_kind kind = *controllers ? kind_of_controllers(controllers) : HIERARCHY_V2;
        if (kind != HIERARCHY_COUNT)
            paths[kind] = line;
    }
}

/* Version 1 shows an exiting process in the top cgroup. */
static bool is_exiting(int process_dir)
{
    struct process_facts facts;
    AUTO(error_free) struct error *gone = procfs_facts(process_dir, &facts);
    return gone || facts.exiting;
}

bool cgroup_was_left(const struct cgroup *cgroup, int process_dir)
{
    char text[16384];
    const char *paths[HIERARCHY_COUNT] = { 0 };
    file_read_text(process_dir, "cgroup", text, sizeof(text));
    split_memberships(text, paths);
    const char *path = paths[cgroup->hierarchy];
    /* Paths that lead out of our cgroup namespace cannot be compared. */
    return path && !text_starts_with(cgroup->path, "/..") && !below(path, cgroup->path) &&
           !is_exiting(process_dir);
}

char *cgroup_path_of_process(int process_dir)
{
    char text[16384];
    const char *paths[HIERARCHY_COUNT] = { 0 }, *best = "";
    if (!file_read_text(process_dir, "cgroup", text, sizeof(text)))
        return NULL;
    split_memberships(text, paths);
    for (size_t kind = 0; kind < HIERARCHY_COUNT; kind++)
        if (paths[kind] && strlen(paths[kind]) > strlen(best))
            best = paths[kind];
    return text_equal(best, "/") && is_exiting(process_dir) ? NULL : xstrdup(best);
}

void cgroup_path_widen(char *path, const char *other)
{
    for (char *slash; !below(other, path) && (slash = strrchr(path, '/'));)
        *slash = '\0';
}

struct error *cgroup_around(const pid_list *pids, struct cgroup *out)
{
    AUTO(hierarchies_release) struct hierarchies all = { 0 };
    TRY(find_hierarchies(&all));
    size_t kind = all.mount_point[HIERARCHY_PERF_V1] ? HIERARCHY_PERF_V1 : HIERARCHY_V2;
    AUTO(free) char *common = NULL;
    ARRAY_EACH (pid, pids) {
        char name[32], text[16384];
        const char *paths[HIERARCHY_COUNT] = { 0 };
        snprintf(name, sizeof(name), "/proc/%d/cgroup", *pid);
        file_read_text(AT_FDCWD, name, text, sizeof(text));
        split_memberships(text, paths);
        if (paths[kind] && !common)
            common = xstrdup(paths[kind]);
        if (paths[kind])
            cgroup_path_widen(common, paths[kind]);
    }
    if (!common || !all.mount_point[kind] ||
        !locate(&all, kind, below(common, all.mounted_path[kind]), out))
        return error_new(ERROR_UNSUPPORTED, "the target's cgroup is not mounted here: in a "
                                            "container, mount the host's /sys/fs/cgroup");
    return NULL;
}

static void add_members(const char *directory, pid_list *pids)
{
    AUTO(free) char *path = xasprintf("%s/cgroup.procs", directory);
    AUTO(fclose) FILE *list = fopen(path, "re");
    /* Processes outside our PID namespace are listed as 0. */
    for (pid_t pid; list && fscanf(list, "%d", &pid) == 1;)
        if (pid > 0)
            *ARRAY_PUSH(pids) = pid;
}

void cgroup_processes(const struct cgroup *cgroup, pid_list *pids)
{
    AUTO(path_list_release) path_list tree = { 0 };
    list_tree(cgroup->directory, &tree);
    ARRAY_EACH (directory, &tree)
        add_members(*directory, pids);
}

bool cgroup_each_container(const struct cgroup *top, cgroup_visitor *visit, void *context)
{
    AUTO(path_list_release) path_list tree = { 0 };
    list_tree(top->directory, &tree);
    pid_list members = { 0 };
    bool found = false;
    ARRAY_EACH (directory, &tree) {
        AUTO(free) char *path = xasprintf("%s%s", top->path, *directory + strlen(top->directory));
        struct cgroup_owners owners = cgroup_owners_of(path);
        members.count = 0;
        if (owners.container_length || owners.pod_length)
            add_members(*directory, &members);
        found |= members.count && visit(context, path, &members);
    }
    free(members.items);
    return found;
}

struct error *cgroup_search_containers(cgroup_visitor *visit, void *context)
{
    AUTO(hierarchies_release) struct hierarchies all = { 0 };
    TRY(find_hierarchies(&all));
    for (size_t kind = 0; kind < HIERARCHY_COUNT; kind++) {
        AUTO(cgroup_release) struct cgroup top = { 0 };
        if (locate(&all, kind, "", &top) && cgroup_each_container(&top, visit, context))
            break;
    }
    return NULL;
}
