#include "targets/scope.h"

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "os/procfs.h"
#include "request/rules.h"

#include <fcntl.h>

enum {
    MAX_THREADS_ASKED = 256 /* for their children; past that, all of /proc is read as quickly */
};

static void list_numbers(int parent, const char *path, pid_list *numbers)
{
    int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(closedir) DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    uint64_t number;
    for (struct dirent *entry; dir && (entry = readdir(dir));)
        if (text_to_u64(entry->d_name, &number))
            *ARRAY_PUSH(numbers) = number;
}

void scope_threads(const struct scope *scope, int process_dir, pid_list *tids)
{
    if (scope->only_tid)
        *ARRAY_PUSH(tids) = scope->only_tid;
    else
        list_numbers(process_dir, "task", tids);
}

pid_t scope_parent_of(pid_t pid)
{
    static const char field[] = "\nPPid:";
    char path[32], start[256];
    snprintf(path, sizeof(path), "/proc/%d/status", pid);
    const char *parent =
        file_read_text(AT_FDCWD, path, start, sizeof(start)) ? strstr(start, field) : NULL;
    return parent ? (pid_t)strtol(parent + strlen(field), NULL, 10) : 0;
}

bool scope_wants_name(const struct scope *scope, const char *comm)
{
    /* The kernel keeps only the start of a long name. */
    return !scope->comm || strncmp(scope->comm, comm, COMM_BYTES - 1) == 0;
}

void scope_members(const struct scope *scope, pid_list *pids)
{
    if (scope_chooses_pods(scope))
        pods_processes(&scope->pods, scope->container_names, &scope->cgroup, pids);
    else
        cgroup_processes(&scope->cgroup, pids);
}

void scope_processes(const struct scope *scope, pid_list *pids)
{
    pid_list candidates = { 0 };
    ARRAY_EACH (process, &scope->named)
        *ARRAY_PUSH(&candidates) = process->pid;
    ARRAY_EACH (descendant, &scope->descendants)
        if (!descendant->refused)
            *ARRAY_PUSH(&candidates) = descendant->pid;
    if (!scope->named.count && scope->cgroup.directory)
        scope_members(scope, &candidates);
    else if (!scope->named.count)
        list_numbers(AT_FDCWD, "/proc", &candidates);

    ARRAY_EACH (pid, &candidates) {
        char path[32], comm[COMM_BYTES + 1] = "";
        snprintf(path, sizeof(path), "/proc/%d/comm", *pid);
        if (scope->comm)
            file_read_text(AT_FDCWD, path, comm, sizeof(comm));
        if (scope_wants_name(scope, comm))
            *ARRAY_PUSH(pids) = *pid;
    }
    free(candidates.items);
}

/* Every process but this collector, which may be a descendant of its own target. A stranger that is
 * stuck in an exec would block the reading of any more than its parent. */
static struct descendant *list_candidates(size_t *count)
{
    pid_list pids = { 0 };
    list_numbers(AT_FDCWD, "/proc", &pids);
    ARRAY(struct descendant) all = { 0 };
    pid_t self = getpid();
    ARRAY_EACH (pid, &pids) {
        pid_t parent = *pid == self ? 0 : scope_parent_of(*pid);
        if (parent)
            *ARRAY_PUSH(&all) = (struct descendant){ .pid = *pid, .parent = parent };
    }
    free(pids.items);
    *count = all.count;
    return all.items;
}

/* Whether the kernel says that no thread of the named processes has a child. */
static bool are_childless(const struct scope *scope)
{
    bool childless = true;
    ARRAY_EACH (process, &scope->named) {
        char path[64], first;
        pid_list tids = { 0 };
        snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
        list_numbers(AT_FDCWD, path, &tids);
        childless &= tids.count <= MAX_THREADS_ASKED;
        for (size_t i = 0; childless && i < tids.count; i++) {
            snprintf(path, sizeof(path), "/proc/%d/task/%d/children", process->pid, tids.items[i]);
            AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
            childless = fd >= 0 && read(fd, &first, 1) == 0;
        }
        free(tids.items);
    }
    return childless;
}

/* A list of children can skip one while another exits, and not every kernel has such lists. So
 * unless there are none, this reads each process's parent. */
size_t scope_find_descendants(struct scope *scope)
{
    if (!scope->wants_descendants || (!scope->descendants.count && are_childless(scope)))
        return 0;
    size_t count, listed = scope->descendants.count;
    AUTO(free) struct descendant *all = list_candidates(&count);
    /* Start times, plus 1, tell a member from a later process with its pid. */
    AUTO(map_release) struct map starts = { 0 }, members = { 0 };
    ARRAY_EACH (process, &scope->named)
        map_set_number(&starts, process->pid, process->start_ticks + 1);
    ARRAY_EACH (descendant, &scope->descendants)
        map_set_number(&starts, descendant->pid, descendant->start_ticks + 1);
    for (size_t before = SIZE_MAX; members.count != before;) {
        before = members.count;
        for (struct descendant *one = all; one < all + count; one++) {
            struct process_facts facts;
            if (map_number(&members, one->pid) ||
                !(map_number(&starts, one->pid) || map_number(&members, one->parent)) ||
                !procfs_stat(one->pid, &facts) || facts.ended)
                continue;
            one->start_ticks = facts.start_ticks;
            memcpy(one->comm, facts.comm, COMM_BYTES);
            bool known = map_number(&starts, one->pid) == one->start_ticks + 1;
            if (!known && !map_number(&members, facts.parent))
                continue;
            map_set_number(&members, one->pid, 1);
            if (!known)
                *ARRAY_PUSH(&scope->descendants) = *one;
        }
    }
    return scope->descendants.count - listed;
}

struct descendant *scope_descendant(const struct scope *scope, pid_t pid)
{
    for (size_t i = scope->descendants.count; i--;)
        if (scope->descendants.items[i].pid == pid)
            return &scope->descendants.items[i];
    return NULL;
}

static struct error *has_exited(pid_t pid)
{
    return error_new(ERROR_NOT_FOUND, "no such process: %d exited before sampling began", pid);
}

static struct error *open_with_facts(pid_t pid, int *out, struct process_facts *facts)
{
    AUTO(close) int dir = -1;
    TRY(procfs_open(pid, &dir));
    AUTO(error_free) struct error *err = procfs_facts(dir, facts);
    if (err || facts->ended)
        return has_exited(pid);
    *out = take_fd(&dir);
    return NULL;
}

struct error *scope_open_process(const struct scope *scope, pid_t pid, int *dir)
{
    AUTO(close) int opened = -1;
    struct process_facts facts = { 0 };
    TRY(open_with_facts(pid, &opened, &facts));
    ARRAY_EACH (process, &scope->named)
        if (process->pid == pid && process->start_ticks != facts.start_ticks)
            return has_exited(pid);
    const struct descendant *descendant = scope_descendant(scope, pid);
    if (descendant && descendant->start_ticks != facts.start_ticks)
        return has_exited(pid);
    TRY(deny_list_check(&scope->deny, opened, &facts));
    *dir = take_fd(&opened);
    return NULL;
}

static struct error *facts_of(pid_t pid, struct process_facts *facts)
{
    AUTO(close) int dir = -1;
    return open_with_facts(pid, &dir, facts);
}

/* Turns an id of a container's PID namespace into ours. */
static struct error *find_in_container(const struct scope *scope, pid_t inner, pid_t *outer)
{
    pid_list pids = { 0 }, tids = { 0 };
    scope_members(scope, &pids);
    ARRAY_EACH (pid, &pids) {
        char path[32];
        snprintf(path, sizeof(path), "/proc/%d/task", *pid);
        list_numbers(AT_FDCWD, path, &tids);
    }
    size_t matches = 0;
    ARRAY_EACH (tid, &tids) {
        struct process_facts facts = { 0 };
        AUTO(error_free) struct error *err = facts_of(*tid, &facts);
        if (!err && facts.inner_pid == inner) {
            *outer = *tid;
            matches++;
        }
    }
    free(pids.items);
    free(tids.items);
    if (matches > 1)
        return error_new(ERROR_USAGE,
                         "the container has several PID namespaces with a process %d: leave out "
                         "container= and give the host's pid",
                         inner);
    return matches ? NULL
                   : error_new(ERROR_NOT_FOUND,
                               "no such process in the container: %d; give the pid that ps shows "
                               "inside it",
                               inner);
}

/* `id` is a process's or any of its threads'. */
static struct error *add_named(struct scope *scope, const struct request *request,
                               const struct collector_arguments *arguments, pid_t id,
                               struct buffer *words)
{
    struct process_facts facts = { 0 };
    if (request->container)
        TRY(find_in_container(scope, id, &id));
    TRY(facts_of(id, &facts));
    ARRAY_EACH (expected, &arguments->expected)
        if (expected->pid == id && expected->start_ticks < facts.start_ticks)
            return has_exited(id);
    if (request->tid) {
        scope->only_tid = id;
        buffer_printf(words, "thread %s (tid %d) of ", facts.comm, id);
    }
    if (facts.tgid != id)
        TRY(facts_of(facts.tgid, &facts));
    ARRAY_EACH (known, &scope->named)
        if (known->pid == facts.tgid)
            return NULL;
    *ARRAY_PUSH(&scope->named) = (struct expected_process){ facts.tgid, facts.start_ticks };
    if (scope->named.count <= 3)
        buffer_printf(words, "%s%s (pid %d)", scope->named.count > 1 ? ", " : "", facts.comm,
                      facts.tgid);
    return NULL;
}

static struct error *find_container(const struct request *request, struct scope *scope,
                                    char **place)
{
    AUTO(error_free) struct error *err = cgroup_by_container(request->container, &scope->cgroup);
    if (!err) {
        const char *path = scope->cgroup.path;
        const char *full = container_names_find(scope->container_names, path, 0).full;
        *place = xasprintf("container %s", container_labels_of(path, full).container);
    }
    if (!err || err->kind != ERROR_NOT_FOUND)
        return take(&err);
    /* The names that Kubernetes, LXC and systemd-nspawn give. */
    AUTO(error_free)
    struct error *later =
        pods_find(request, scope->container_names, &scope->cgroup, &scope->pods, place);
    return later && later->kind == ERROR_NOT_FOUND ? take(&err) : take(&later);
}

static struct error *find_cgroup(const struct request *request, struct scope *scope, char **place)
{
    if (request->cgroup) {
        *place = xasprintf("cgroup %s", request->cgroup);
        return cgroup_by_path(request->cgroup, &scope->cgroup);
    }
    if (request->unit) {
        *place = xasprintf("unit %s", request->unit);
        return cgroup_by_unit(request->unit, &scope->cgroup);
    }
    if (request->pod || request->namespace)
        return pods_find(request, scope->container_names, &scope->cgroup, &scope->pods, place);
    return request->container ? find_container(request, scope, place) : NULL;
}

static struct error *find_target(const struct request *request,
                                 const struct collector_arguments *arguments, struct scope *scope)
{
    AUTO(buffer_release) struct buffer words = { 0 };
    AUTO(free) char *place = NULL;
    TRY(find_cgroup(request, scope, &place));
    ARRAY_EACH (pid, &request->pids)
        TRY(add_named(scope, request, arguments, *pid, &words));
    if (request->tid)
        TRY(add_named(scope, request, arguments, request->tid, &words));
    if (scope->named.count > 3)
        buffer_printf(&words, " and %zu more", scope->named.count - 3);
    scope->wants_descendants = request->pids.count && request->children && !arguments->from_exec;
    size_t descendants = scope_find_descendants(scope);
    if (descendants)
        buffer_printf(&words, " with %zu descendant%s", descendants, descendants == 1 ? "" : "s");
    scope->comm = request->comm;
    if (request->comm)
        buffer_printf(&words, "processes named %s", request->comm);
    else if (request_has(request, KEY_SCOPE))
        buffer_add_text(&words, "all processes");
    if (place)
        buffer_printf(&words, "%s%s", words.size ? " in " : "", place);
    scope->description = buffer_take_text(&words);
    return NULL;
}

struct error *scope_resolve(const struct request *request,
                            const struct collector_arguments *arguments, struct scope *out)
{
    TRY(request_check_target(request));
    TRY(deny_list_parse(&out->deny, arguments->deny ?: ""));
    out->container_names = container_names_new();
    return find_target(request, arguments, out);
}

void scope_release(struct scope *scope)
{
    free(scope->description);
    deny_list_release(&scope->deny);
    free(scope->named.items);
    free(scope->descendants.items);
    cgroup_release(&scope->cgroup);
    pod_choice_release(&scope->pods);
    container_names_free(scope->container_names);
}
