/* Telling a container by its cgroup. */
#pragma once

enum {
    CONTAINER_ID_LENGTH = 64
};

/* Where a container's id lies in a cgroup's path or name, or NULL. Of nested containers, it is the
 * innermost one's. */
const char *cgroup_container_id(const char *path);
