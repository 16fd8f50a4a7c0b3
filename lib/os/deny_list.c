/* Reading and writing a deny list. The monitor needs only deny.c. */
#include "os/deny.h"

#include "base/text.h"
#include "os/users.h"

void deny_list_release(struct deny_list *list)
{
    ARRAY_EACH (path, &list->cgroups)
        free(*path);
    ARRAY_EACH (name, &list->units)
        free(*name);
    free(list->users.items);
    free(list->cgroups.items);
    free(list->units.items);
    *list = (struct deny_list){ 0 };
}

static struct error *add_user(struct deny_list *list, const char *name)
{
    uint64_t number = 0;
    bool numeric = text_to_u64(name, &number) && number < (uid_t)-1;
    struct identity user = { .uid = number };
    AUTO(error_free) struct error *unknown = numeric ? NULL : identity_of_user(name, &user);
    if (unknown)
        return error_new(ERROR_NOT_FOUND, "there is no user '%.40s': give a name or a uid", name);
    *ARRAY_PUSH(&list->users) = user.uid;
    return NULL;
}

/* What could never match is refused, as it would deny nothing without a word. */
static struct error *add_cgroup(struct deny_list *list, const char *path)
{
    if (*path != '/' || text_starts_with(path, "/sys/fs/cgroup") || strstr(path, "//") ||
        strchr(path, '*'))
        return error_new(ERROR_USAGE,
                         "cgroup:%.80s would match nothing: give a whole path as "
                         "/proc/PID/cgroup shows it, such as /system.slice",
                         path);
    *ARRAY_PUSH(&list->cgroups) = xstrndup(path, strlen(path) - text_ends_with(path, "/"));
    return NULL;
}

static struct error *add_unit(struct deny_list *list, const char *name)
{
    if (!*name || strpbrk(name, "/*"))
        return error_new(ERROR_USAGE,
                         "unit:%.80s would match nothing: give a name as systemctl "
                         "shows it",
                         name);
    bool whole = text_ends_with(name, ".service") || text_ends_with(name, ".scope") ||
                 text_ends_with(name, ".slice");
    *ARRAY_PUSH(&list->units) = xasprintf("%s%s", name, whole ? "" : ".service");
    return NULL;
}

struct error *deny_list_parse(struct deny_list *list, const char *text)
{
    AUTO(free) char *copy = xstrdup(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ", \t"));) {
        if (text_starts_with(word, "user:"))
            TRY(add_user(list, word + strlen("user:")));
        else if (text_starts_with(word, "cgroup:"))
            TRY(add_cgroup(list, word + strlen("cgroup:")));
        else if (text_starts_with(word, "unit:"))
            TRY(add_unit(list, word + strlen("unit:")));
        else if (*word)
            return error_new(ERROR_USAGE,
                             "'%.40s' cannot be denied: give user:NAME, cgroup:PATH or unit:NAME",
                             word);
    }
    return NULL;
}

char *deny_list_format(const struct deny_list *list)
{
    struct buffer text = { 0 };
    ARRAY_EACH (uid, &list->users)
        buffer_printf(&text, "user:%u,", *uid);
    ARRAY_EACH (path, &list->cgroups)
        buffer_printf(&text, "cgroup:%s/,", *path);
    ARRAY_EACH (name, &list->units)
        buffer_printf(&text, "unit:%s,", *name);
    return text.size ? buffer_take_text(&text) : NULL;
}
