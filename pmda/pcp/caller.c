#include "pcp/caller.h"

#include "base/file.h"
#include "base/text.h"
#include "loop/log.h"
#include "monitor/client.h"

#include <pcp/pmda.h>
#include <sys/param.h>

enum {
    USUAL_SOCKET_BYTES = 212992,
    LEAST_TCP_BYTES = 16384,
    OTHER_AGENTS_BYTES = 256 << 10, /* of the same reply */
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
        caller->peer = credentials->pid = numeric ? number : 0;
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

/* The kernel's overhead and other metrics need some of it. */
static size_t local_socket_bytes(void)
{
    static size_t bytes;
    if (!bytes)
        bytes = file_read_number("/proc/sys/net/core/wmem_default", USUAL_SOCKET_BYTES) / 8 * 7;
    return bytes;
}

/* pmlogger must keep up with a busy host, and callers over TCP may be its remote kin. The others
 * get what fits even where a socket cannot be enlarged. */
size_t caller_reply_bytes(const struct caller *caller)
{
    return !caller->credentials.has_uid || caller->rights.is_pmlogger
               ? METRIC_CHUNK_BYTES
               : MIN(local_socket_bytes(), METRIC_CHUNK_BYTES);
}

void caller_make_room(struct caller *caller, size_t bytes)
{
    static bool has_warned;
    if (bytes <= (caller->room_bytes ?: caller->peer ? local_socket_bytes() / 2 : LEAST_TCP_BYTES))
        return;
    caller->room_bytes = 2 * bytes;
    struct monitor_call call = { MONITOR_WIDEN_SOCKETS, .pid = caller->peer,
                                 .number = caller->room_bytes + OTHER_AGENTS_BYTES };
    AUTO(error_free) struct error *err = monitor_call(&call, NULL, NULL);
    if (err && !has_warned)
        log_line(LOG_WARNING,
                 "%s, so a client that is suspended during a large fetch stalls pmcd; "
                 "net.core.wmem_default = 8388608 prevents that too",
                 err->message);
    has_warned |= err != NULL;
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
