#include "os/container.h"

#include "base/text.h"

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
