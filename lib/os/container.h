/* Telling a container by its cgroup. */
#pragma once

enum {
    CONTAINER_ID_LENGTH = 64
};

/* Where a container's id lies in a cgroup's path or name, or NULL. The outermost one counts. */
const char *cgroup_container_id(const char *path);
