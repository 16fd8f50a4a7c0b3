/* The names of a Kubernetes node's pods and containers, from the links to their logs. The kubelet
 * makes those under every runtime, just after a container starts, and every user can list them. */
#pragma once

#include "os/container.h"

#define POD_LOGS_DIR "/var/log/containers"

struct pod_log {
    char pod_uid[POD_UID_BYTES];
    char id[CONTAINER_SHORT_ID_LENGTH + 1]; /* "" if long names have left no room for it */
    char full_name[3 * CONTAINER_NAME_BYTES];
};

/* A link POD_NAMESPACE_NAME-ID.log leads to .../NAMESPACE_POD_UID/NAME/N.log. */
bool pod_log_parse(const char *link, const char *target, struct pod_log *out);

/* `root` is the root directory of another node, or AT_FDCWD for this one. Returns false with errno
 * set if the links cannot be listed. */
bool pod_logs_each(int root, void (*visit)(void *context, const struct pod_log *log),
                   void *context);
