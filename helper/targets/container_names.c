#include "targets/container_names.h"

#include "base/clock.h"
#include "base/names.h"
#include "base/text.h"
#include "os/pod_logs.h"
#include "os/procfs.h"
#include "targets/cgroup.h"
#include "targets/engine_names.h"
#include "targets/process_access.h"

#include <fcntl.h>
#include <sys/param.h>

enum {
    /* Between two searches for one name. A pod's pause container never gets one. */
    SHORTEST_PAUSE_MS = 20,
    LONGEST_PAUSE_MS = 30000,
    MAX_ANCESTORS = 64,
};

struct entry {
    const char *full;           /* NULL while it is unknown */
    uint64_t first_ns, next_ns; /* when it was first sought, and when to search again */
    bool engines_were_asked;
};

struct container_names {
    struct names *keys; /* short ids, and pods' UIDs */
    struct names *texts;
    ARRAY(struct entry) entries; /* by key */
    uint64_t listed_ns;
};

struct container_names *container_names_new(void)
{
    struct container_names *names = xcalloc(1, sizeof(*names));
    names->keys = names_new();
    names->texts = names_new();
    return names;
}

void container_names_free(struct container_names *names)
{
    if (!names)
        return;
    names_free(names->keys);
    names_free(names->texts);
    free(names->entries.items);
    free(names);
}

/* Valid until the next call. */
static struct entry *entry_of(struct container_names *names, const char *key)
{
    name_id id = names_intern_text(names->keys, key);
    while (!names->entries.items || names->entries.count <= id)
        *ARRAY_PUSH(&names->entries) = (struct entry){ 0 };
    return &names->entries.items[id];
}

static void remember(struct container_names *names, const char *key, const char *full,
                     size_t length)
{
    struct entry *entry = entry_of(names, key);
    if (*key && !entry->full)
        entry->full = names_text(names->texts, names_intern(names->texts, full, length));
}

struct listing {
    struct container_names *names;
    const struct cgroup_owners *only; /* a nested node is believed only about its own pod */
};

static void remember_log(void *context, const struct pod_log *log)
{
    const struct listing *listing = context;
    const struct cgroup_owners *only = listing->only;
    const char *full = log->full_name;
    if (only && !text_equal(log->pod_uid, only->pod_uid))
        return;
    remember(listing->names, log->pod_uid, full, text_basename(full) - full);
    if (!only || text_equal(log->id, only->container))
        remember(listing->names, log->id, full, strlen(full));
}

static void remember_engine_name(void *names, const char *id, const char *name)
{
    AUTO(free) char *key = xstrndup(id, CONTAINER_SHORT_ID_LENGTH);
    remember(names, key, name, strlen(name));
}

/* The first ancestor outside the pod is the node's runtime. Returns its root directory, or -1. */
static int open_root_of_node(pid_t pid, const char *pod_uid)
{
    for (unsigned i = 0; i < MAX_ANCESTORS; i++) {
        AUTO(close) int dir = -1;
        struct process_facts facts = { 0 };
        AUTO(error_free) struct error *err = procfs_open(pid, &dir) ?: procfs_status(dir, &facts);
        AUTO(free) char *path = err ? NULL : cgroup_path_of_process(dir);
        if (!path)
            break;
        struct cgroup_owners owners = cgroup_owners_of(path);
        if (!text_equal(owners.pod_uid, pod_uid)) {
            struct monitor_result result;
            err = monitor_try(&(struct monitor_call){ MONITOR_OPEN_ROOT, .pid = pid }, NULL,
                              sampler_patience(pid), &result);
            return err ? -1 : result.fds.items[0];
        }
        pid = facts.parent;
    }
    return -1;
}

static bool is_due(struct entry *entry, uint64_t now_ns)
{
    if (entry->full || now_ns < entry->next_ns)
        return false;
    entry->first_ns = entry->first_ns ?: now_ns;
    entry->next_ns = now_ns + MIN(SHORTEST_PAUSE_MS * NS_PER_MS + (now_ns - entry->first_ns) / 4,
                                  LONGEST_PAUSE_MS * NS_PER_MS);
    return true;
}

static void search(struct container_names *names, const struct cgroup_owners *owners,
                   const char *key, pid_t member)
{
    uint64_t now_ns = clock_monotonic_ns();
    if (!is_due(entry_of(names, key), now_ns))
        return;
    if (now_ns >= names->listed_ns + SHORTEST_PAUSE_MS * NS_PER_MS) {
        pod_logs_each(AT_FDCWD, remember_log, &(struct listing){ names, NULL });
        names->listed_ns = clock_monotonic_ns();
    }
    if (entry_of(names, key)->full)
        return;
    AUTO(close) int root = owners->pod_is_nested ? open_root_of_node(member, owners->pod_uid) : -1;
    if (root >= 0)
        pod_logs_each(root, remember_log, &(struct listing){ names, owners });
    /* An engine writes a container's name down before it starts it. */
    if (!owners->pod_length && !entry_of(names, key)->engines_were_asked) {
        entry_of(names, key)->engines_were_asked = true;
        engine_names_each(key, remember_engine_name, names);
    }
}

struct container_name container_names_find(struct container_names *names, const char *cgroup,
                                           pid_t member)
{
    struct cgroup_owners owners = cgroup_owners_of(cgroup);
    if (!owners.has_id && !owners.pod_length)
        return (struct container_name){ .full = "" };
    const char *key = owners.has_id ? owners.container : owners.pod_uid;
    search(names, &owners, key, member);
    const char *own = entry_of(names, key)->full, *pod = entry_of(names, owners.pod_uid)->full;
    return (struct container_name){ own ?: pod ?: "", .is_pending = !own && owners.pod_length,
                                    .lacks_pod = !own && !pod && owners.pod_length };
}
