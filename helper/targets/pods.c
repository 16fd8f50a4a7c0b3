#include "targets/pods.h"

#include "base/names.h"
#include "base/text.h"
#include "os/pod_logs.h"

#include <errno.h>
#include <fcntl.h>

enum {
    MAX_LISTED = 6
};

void pod_choice_release(struct pod_choice *choice)
{
    free(choice->namespace);
    free(choice->pod);
    free(choice->container);
    *choice = (struct pod_choice){ 0 };
}

static bool allows(const char *wanted, const char *name)
{
    return !wanted || text_equal(wanted, name);
}

enum pod_match pod_choice_match(const struct pod_choice *choice, const char *cgroup,
                                const char *full_name)
{
    struct container_labels labels = container_labels_of(cgroup, full_name);
    if (!allows(choice->namespace, labels.namespace) || !allows(choice->pod, labels.pod))
        return *labels.pod ? POD_MISMATCH : POD_MATCH_NOT_YET;
    if (allows(choice->container, labels.container) ||
        cgroup_has_container_id(cgroup, choice->container))
        return POD_MATCH;
    return *text_basename(full_name) ? POD_MISMATCH : POD_MATCH_NOT_YET;
}

struct search {
    struct pod_choice choice;
    struct container_names *names;
    struct names *found; /* each pod or container that matches, in words */
    struct names *near;  /* those that the user may have meant */
    struct names *roots; /* the cgroups of what was found */
    char *common;        /* the cgroup around those */
};

static void search_release(struct search *search)
{
    pod_choice_release(&search->choice);
    names_free(search->found);
    names_free(search->near);
    names_free(search->roots);
    free(search->common);
}
DEFINE_AUTO_VALUE(search_release, struct search)

static void add_words(struct names *list, const struct container_labels *labels,
                      bool with_container)
{
    AUTO(buffer_release) struct buffer words = { 0 };
    if (*labels->pod)
        buffer_printf(&words, "pod=%s/%s", labels->namespace, labels->pod);
    if (with_container)
        buffer_printf(&words, "%scontainer=%s", words.size ? " " : "", labels->container);
    names_intern_text(list, buffer_text(&words));
}

/* People give the name of a Deployment, which is the start of its pods' names. */
static void consider_near(struct search *search, const struct container_labels *labels)
{
    const struct pod_choice *choice = &search->choice;
    if (!*labels->pod)
        return;
    if (!choice->pod && choice->namespace && !choice->container) {
        AUTO(free) char *words = xasprintf("namespace=%s", labels->namespace);
        names_intern_text(search->near, words);
    } else if (choice->pod && strstr(labels->pod, choice->pod)) {
        add_words(search->near, labels, choice->container);
    }
}

static bool consider(void *context, const char *path, const pid_list *members)
{
    struct search *search = context;
    const struct pod_choice *choice = &search->choice;
    const char *full = container_names_find(search->names, path, members->items[0]).full;
    struct container_labels labels = container_labels_of(path, full);
    if (pod_choice_match(choice, path, full) != POD_MATCH) {
        consider_near(search, &labels);
        return false;
    }
    struct cgroup_owners owners = cgroup_owners_of(path);
    bool is_one_container = choice->container && (choice->pod || !choice->namespace);
    size_t length =
        is_one_container || !owners.pod_length ? owners.container_length : owners.pod_length;
    AUTO(free) char *root = xstrndup(path, length);
    add_words(search->found, &labels, is_one_container);
    names_intern_text(search->roots, root);
    if (!search->common)
        search->common = xstrdup(root);
    cgroup_path_widen(search->common, root);
    return true;
}

/* For the caller to free. */
static char *list_some(const struct names *list)
{
    struct buffer text = { 0 };
    size_t count = names_count(list) - 1;
    for (name_id id = 1; id <= count && id <= MAX_LISTED; id++)
        buffer_printf(&text, "%s%s", id > 1 ? ", " : "", names_text(list, id));
    if (count > MAX_LISTED)
        buffer_printf(&text, " and %zu more", count - MAX_LISTED);
    return buffer_take_text(&text);
}

static void ignore_log(void *context, const struct pod_log *log)
{
    (void)context, (void)log;
}

static struct error *explain_absence(const struct search *search, const char *words)
{
    AUTO(free) char *near = list_some(search->near);
    if (*near)
        return error_new(ERROR_NOT_FOUND, "no such pod is running on this node: %s; it has %s",
                         words, near);
    if (!pod_logs_each(AT_FDCWD, ignore_log, NULL))
        return error_new(ERROR_NOT_FOUND,
                         "no such pod is known: %s; pods' names come from " POD_LOGS_DIR
                         " (%s), so run on the pod's node, and in a container mount that directory",
                         words, strerror(errno));
    return error_new(ERROR_NOT_FOUND,
                     "no such pod is running on this node: %s; kubectl get pods -o wide shows "
                     "each pod's node",
                     words);
}

/* A namespace's later pods may be of any class of service, so it gets all pods' cgroup. A name with
 * colons is a single container's. */
static void widen_to_all_pods(char *path)
{
    char *top = NULL;
    for (char *part = path; (part = strchr(part, '/')); part++) {
        AUTO(free) char *name = xstrndup(part + 1, strcspn(part + 1, "/"));
        if (strstr(name, "kubepods") && strchr(name, ':'))
            top = part;
        else if (text_equal(name, "kubepods") || text_ends_with(name, "kubepods.slice"))
            top = part + 1 + strlen(name);
    }
    if (top)
        *top = '\0';
}

static struct pod_choice choice_of(const struct request *request)
{
    struct pod_choice choice = { 0 };
    const char *pod = request->pod, *slash = pod ? strchr(pod, '/') : NULL;
    string_replace(&choice.pod, slash ? slash + 1 : pod);
    string_replace(&choice.container, request->container);
    if (slash)
        choice.namespace = xstrndup(pod, slash - pod);
    else
        string_replace(&choice.namespace, request->namespace);
    return choice;
}

static char *describe(const struct pod_choice *choice)
{
    struct buffer words = { 0 };
    if (choice->container)
        buffer_printf(&words, "container %s%s", choice->container,
                      choice->pod || choice->namespace ? " of " : "");
    if (choice->pod)
        buffer_printf(&words, "pod %s%s%s", choice->namespace ?: "", choice->namespace ? "/" : "",
                      choice->pod);
    else if (choice->namespace)
        buffer_printf(&words, "namespace %s", choice->namespace);
    return buffer_take_text(&words);
}

struct error *pods_find(const struct request *request, struct container_names *names,
                        struct cgroup *out, struct pod_choice *filter, char **words)
{
    AUTO(search_release)
    struct search search = { choice_of(request), names, names_new(), names_new(),
                             .roots = names_new() };
    bool is_one = request->pod || !request->namespace;
    TRY(cgroup_search_containers(consider, &search));
    *words = describe(&search.choice);
    if (!search.common)
        return explain_absence(&search, *words);
    if (is_one && names_count(search.found) > 2) {
        AUTO(free) char *found = list_some(search.found);
        return error_new(ERROR_USAGE, "%s fits several: give one of %s", *words, found);
    }
    if (!is_one)
        widen_to_all_pods(search.common);
    if (!is_one || names_count(search.roots) > 2) {
        *filter = search.choice;
        search.choice = (struct pod_choice){ 0 };
    }
    return cgroup_by_path(search.common, out);
}

struct gathering {
    const struct pod_choice *filter;
    struct container_names *names;
    pid_list *pids;
};

static bool gather(void *context, const char *path, const pid_list *members)
{
    const struct gathering *gathering = context;
    const char *full = container_names_find(gathering->names, path, members->items[0]).full;
    if (pod_choice_match(gathering->filter, path, full) != POD_MATCH)
        return false;
    ARRAY_EACH (pid, members)
        *ARRAY_PUSH(gathering->pids) = *pid;
    return true;
}

void pods_processes(const struct pod_choice *filter, struct container_names *names,
                    const struct cgroup *top, pid_list *pids)
{
    cgroup_each_container(top, gather, &(struct gathering){ filter, names, pids });
}
