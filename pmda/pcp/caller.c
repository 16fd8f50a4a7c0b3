#include "pcp/caller.h"

#include "base/file.h"
#include "base/text.h"

#include <pcp/pmda.h>
#include <sys/param.h>

enum {
    USUAL_SOCKET_BYTES = 212992
};

void caller_set_attribute(struct caller *caller, int attribute, const char *value)
{
    struct credentials *credentials = &caller->credentials;
    uint64_t number = 0;
    bool numeric = text_to_u64(value, &number) && number < UINT32_MAX;
    switch (attribute) {
    case PMDA_ATTR_USERID:
        credentials->has_uid = numeric;
        credentials->identity.uid = number;
        break;
    case PMDA_ATTR_GROUPID:
        credentials->has_gid = numeric;
        credentials->identity.gid = number;
        break;
    case PMDA_ATTR_PROCESSID:
        credentials->pid = numeric ? number : 0;
        break;
    case PMDA_ATTR_USERNAME:
        caller->used_sasl = true;
        break;
    case PMDA_ATTR_CONTAINER:
        string_replace(&caller->container, *value ? value : NULL);
        break;
    default:
        break;
    }
    /* After a SASL login, pmcd reports the ids of the local account that has the same name. The
     * attributes come in any order. */
    if (caller->used_sasl)
        *credentials = (struct credentials){ 0 };
}

/* pmcd serves nobody until a reply is written, so one that does not fit in the socket's buffer
 * lets a suspended reader stall it. pmlogger, which must keep up with a busy host, gets more all
 * the same. So do callers over TCP, who may be its remote kin; loopback's buffers are ample. */
size_t caller_reply_bytes(const struct caller *caller)
{
    static size_t socket_bytes;
    if (!caller->credentials.has_uid || caller->rights.is_pmlogger)
        return METRIC_CHUNK_BYTES;
    if (!socket_bytes)
        socket_bytes = file_read_number("/proc/sys/net/core/wmem_default", USUAL_SOCKET_BYTES);
    /* The kernel's overhead and other metrics need some of it. */
    return MIN(socket_bytes / 8 * 7, METRIC_CHUNK_BYTES);
}

char *caller_describe(const struct caller *caller)
{
    const struct credentials *credentials = &caller->credentials;
    struct buffer text = { 0 };
    if (credentials->has_uid)
        buffer_printf(&text, "uid %u", credentials->identity.uid);
    else
        buffer_add_text(&text, "a caller without a uid");
    if (credentials->pid)
        buffer_printf(&text, " (pid %d)", credentials->pid);
    if (caller->rights.token)
        buffer_printf(&text, " with %s", caller->rights.token);
    return buffer_take_text(&text);
}

void caller_free(struct caller *caller)
{
    free(caller->container);
    free(caller->receipt.error);
    free(caller);
}
