#include "analysis/conditions.h"

#include "base/text.h"
#include "os/container.h"
#include "os/procfs.h"

void conditions_release(struct conditions *conditions)
{
    ARRAY_EACH (condition, &conditions->all) {
        free(condition->label);
        free(condition->value);
    }
    free(conditions->all.items);
    *conditions = (struct conditions){ 0 };
}

void conditions_add(struct conditions *conditions, const char *label, const char *value)
{
    *ARRAY_PUSH(&conditions->all) = (struct condition){ xstrdup(label), xstrdup(value) };
}

struct error *conditions_parse(struct conditions *conditions, const char *text)
{
    AUTO(free) char *label = xstrdup(text);
    char *values = label;
    strsep(&values, "=");
    if (!values || !*label || !*values)
        return error_new(ERROR_USAGE,
                         "'%.100s' is not LABEL=VALUE, such as pid=1234 or thread=main", text);
    bool is_list = text_equal(label, LABEL_PID) || text_equal(label, LABEL_TID);
    for (char *value; (value = strsep(&values, is_list ? ", " : ""));)
        if (*value)
            conditions_add(conditions, label, value);
    return NULL;
}

/* Whether `path` is `start`, or goes on from it after a slash. */
static bool leads_with(const char *path, const char *start, size_t length)
{
    return strncmp(path, start, length) == 0 && (!path[length] || path[length] == '/');
}

static bool is_within_cgroup(const char *path, const char *cgroup)
{
    static const char mount_point[] = "/sys/fs/cgroup";
    if (leads_with(cgroup, mount_point, strlen(mount_point)))
        cgroup += strlen(mount_point);
    cgroup += strspn(cgroup, "/");
    size_t length = strlen(cgroup);
    while (length && cgroup[length - 1] == '/')
        length--;
    return !length || leads_with(path + strspn(path, "/"), cgroup, length);
}

/* By its name or its id. A label that is a short id may have come without the cgroup. */
static bool is_container(const char *wanted, const char *value, const char *cgroup)
{
    bool is_id = strspn(value, "0123456789abcdef") == CONTAINER_SHORT_ID_LENGTH &&
                 !value[CONTAINER_SHORT_ID_LENGTH];
    return text_equal(value, wanted) || cgroup_has_container_id(cgroup ?: "", wanted) ||
           (is_id && strlen(wanted) >= 4 &&
            (text_starts_with(wanted, value) || text_starts_with(value, wanted)));
}

static bool is_pod(const char *wanted, const char *value, const char *namespace)
{
    const char *name = text_basename(wanted);
    return text_equal(value, name) &&
           (name == wanted || (namespace && leads_with(wanted, namespace, strlen(namespace))));
}

static bool is_met(const struct condition *condition, const char *value, struct cursor labels)
{
    const char *label = condition->label, *wanted = condition->value;
    if (text_equal(label, LABEL_CGROUP))
        return is_within_cgroup(value ?: "", wanted);
    if (!value)
        return false;
    if (text_equal(label, LABEL_UNIT) && text_starts_with(value, wanted))
        return !value[strlen(wanted)] || text_equal(value + strlen(wanted), ".service");
    if (text_equal(label, LABEL_CONTAINER))
        return is_container(wanted, value, labels_find(labels, LABEL_CGROUP));
    if (text_equal(label, LABEL_POD))
        return is_pod(wanted, value, labels_find(labels, LABEL_NAMESPACE));
    /* The kernel cuts names short. */
    if ((text_equal(label, LABEL_COMM) || text_equal(label, LABEL_THREAD)) &&
        strlen(value) == COMM_BYTES - 1)
        return text_starts_with(wanted, value);
    return text_equal(value, wanted);
}

unsigned conditions_labels(const struct conditions *conditions)
{
    unsigned bits = 0;
    ARRAY_EACH (condition, &conditions->all)
        bits |= label_bit(condition->label);
    return bits | (bits & label_bit(LABEL_CONTAINER) ? label_bit(LABEL_CGROUP) : 0) |
           (bits & label_bit(LABEL_POD) ? label_bit(LABEL_NAMESPACE) : 0);
}

bool conditions_admit(const struct conditions *conditions, struct cursor labels)
{
    ARRAY_EACH (condition, &conditions->all) {
        const char *value = labels_find(labels, condition->label);
        bool met = false;
        ARRAY_EACH (other, &conditions->all)
            if ((met = text_equal(other->label, condition->label) && is_met(other, value, labels)))
                break;
        if (!met)
            return false;
    }
    return true;
}
