/* Telling a container and its pod by their cgroup. Of nested ones, it is the innermost. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    CONTAINER_ID_LENGTH = 64,
    CONTAINER_SHORT_ID_LENGTH = 12,
    CONTAINER_NAME_BYTES = 256,
    POD_UID_BYTES = 33,
};

/* Where a container's id lies in a cgroup's path or name, or NULL. */
const char *cgroup_container_id(const char *path);

/* Each length is that of the start of the path that is the thing's own cgroup, or 0 for none. */
struct cgroup_owners {
    size_t container_length, pod_length;
    char container[CONTAINER_NAME_BYTES]; /* a short id, or a name of LXC's or systemd-nspawn's */
    bool has_id;
    char pod_uid[POD_UID_BYTES];
    bool pod_is_nested; /* its node is itself a container, as under kind */
};

struct cgroup_owners cgroup_owners_of(const char *path);

/* Copies the digits of the UID that `text` starts with. Returns false if it starts with none. */
bool pod_uid_parse(const char *text, char uid[POD_UID_BYTES]);

/* The names under which a container is shown. Those that do not apply are "". */
struct container_labels {
    char namespace[64], pod[CONTAINER_NAME_BYTES], container[CONTAINER_NAME_BYTES];
};

/* A container's *full name* is NAME, or in a pod NAMESPACE/POD/NAME, where NAME may be empty. It is
 * NULL or "" if unknown. What it leaves open is taken from the cgroup. */
struct container_labels container_labels_of(const char *cgroup, const char *full_name);

/* Whether `word` is the id of the cgroup's container, or at least 4 digits of its start. */
bool cgroup_has_container_id(const char *path, const char *word);
