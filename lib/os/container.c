#include "os/container.h"

#include "base/memory.h"
#include "base/text.h"
#include <ctype.h>
#include <stdio.h>

/* Runtimes wrap the id in their own ways: docker/ID, docker-ID.scope, cri-containerd-ID.scope,
 * crio-ID.scope, libpod-ID.scope, POD.slice:cri-containerd:ID. Their monitors are in conmon-ID. */
const char *cgroup_container_id(const char *path)
{
    const char *innermost = NULL;
    for (const char *at = path; *at;) {
        size_t digits = strspn(at, "0123456789abcdef");
        bool monitor = at - path >= 7 && text_starts_with(at - 7, "conmon-");
        if (digits == CONTAINER_ID_LENGTH && !monitor)
            innermost = at;
        at += digits ? digits : 1;
    }
    return innermost;
}

bool cgroup_has_container_id(const char *path, const char *word)
{
    const char *id = cgroup_container_id(path);
    return id && strlen(word) >= 4 && text_starts_with(id, word);
}

/* A static pod's has no dashes, and systemd's cgroup driver writes them as underscores. */
bool pod_uid_parse(const char *text, char uid[POD_UID_BYTES])
{
    char digits[POD_UID_BYTES] = "";
    size_t count = 0;
    for (; count < POD_UID_BYTES - 1; text++) {
        if (isxdigit((unsigned char)*text))
            digits[count++] = *text;
        else if (!count || (*text != '-' && *text != '_'))
            return false;
    }
    if (isxdigit((unsigned char)*text))
        return false;
    memcpy(uid, digits, POD_UID_BYTES);
    return true;
}

/* podUID, or kubepods-burstable-podUID.slice. */
static bool find_pod_uid(const char *part, char uid[POD_UID_BYTES])
{
    const char *mark = text_starts_with(part, "pod") ? part : strstr(part, "-pod");
    return mark && pod_uid_parse(mark + (*mark == '-') + strlen("pod"), uid);
}

static const char *after(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* systemd writes a dash within a name as \x2d. */
static void copy_unit_name(const char *unit, char out[CONTAINER_NAME_BYTES])
{
    const char *name = after(unit, "machine-") ?: after(unit, "systemd-nspawn@") ?: unit;
    const char *end = strrchr(name, '.') ?: name;
    size_t length = 0;
    while (name < end && length < CONTAINER_NAME_BYTES - 1) {
        const char *past_dash = after(name, "\\x2d");
        out[length++] = *(past_dash ? "-" : name);
        name = past_dash ?: name + 1;
    }
    out[length] = '\0';
}

/* LXC has lxc.payload.NAME, and lxc/NAME under Proxmox. systemd-nspawn has payload below a unit. */
static bool find_name(const char *parent, const char *part, char out[CONTAINER_NAME_BYTES])
{
    const char *name = text_equal(parent, "lxc") ? part : after(part, "lxc.payload.");
    if (name)
        snprintf(out, CONTAINER_NAME_BYTES, "%s", name);
    else if (text_equal(part, "payload") &&
             (text_ends_with(parent, ".scope") || after(parent, "systemd-nspawn@")))
        copy_unit_name(parent, out);
    else
        return false;
    return true;
}

struct cgroup_owners cgroup_owners_of(const char *path)
{
    struct cgroup_owners owners = { 0 };
    AUTO(free) char *copy = xstrdup(path);
    const char *parent = "";
    for (char *rest = copy, *part; (part = strsep(&rest, "/")); parent = part) {
        size_t end = part - copy + strlen(part);
        if (find_pod_uid(part, owners.pod_uid)) {
            owners.pod_length = end;
            owners.pod_is_nested |= owners.container_length > 0;
            owners.container_length = 0;
            owners.container[0] = '\0';
            owners.has_id = false;
        }
        const char *id = cgroup_container_id(part);
        if (id)
            snprintf(owners.container, CONTAINER_SHORT_ID_LENGTH + 1, "%.12s", id);
        if (id || find_name(parent, part, owners.container)) {
            owners.container_length = end;
            owners.has_id = id;
        }
    }
    return owners;
}

static void copy_part(char *out, size_t size, const char *text)
{
    snprintf(out, size, "%.*s", (int)strcspn(text, "/"), text);
}

struct container_labels container_labels_of(const char *cgroup, const char *full_name)
{
    struct container_labels labels = { 0 };
    const char *name = full_name ? text_basename(full_name) : "";
    const char *pod = full_name ? strchr(full_name, '/') : NULL;
    if (pod) {
        copy_part(labels.namespace, sizeof(labels.namespace), full_name);
        copy_part(labels.pod, sizeof(labels.pod), pod + 1);
    }
    struct cgroup_owners owners = *name ? (struct cgroup_owners){ 0 } : cgroup_owners_of(cgroup);
    copy_part(labels.container, sizeof(labels.container), *name ? name : owners.container);
    return labels;
}
