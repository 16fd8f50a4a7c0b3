/* The sampler's calls to the monitor, answered within this process. */
#include "fuzz/harness/fuzz.h"

#include "calls.h"
#include "monitor/client.h"

#include <errno.h>
#include <stddef.h>

static struct error *answer(const struct monitor_call *call, const struct packet_fds *fds,
                            bool in_fork, struct monitor_result *result)
{
    static const struct policy policy;
    struct monitor monitor = { &policy, FROM_SAMPLER, in_fork, .member_dirs = { -1, -1, -1 } };
    struct monitor_result unused;
    result = result ?: &unused;
    /* It would signal this process. */
    HOLDS(call->type != MONITOR_ATTACH || call->pid == getpid());
    size_t size = call->type == MONITOR_ATTACH
                      ? 0
                      : offsetof(struct monitor_call, text) + strlen(call->text) + 1;
    calls_answer(&monitor, call, size, fds ?: &(struct packet_fds){ 0 }, &result->reply,
                 &result->fds);
    struct error *err = result->reply.failure
                            ? error_new(result->reply.error_kind, "%s", result->reply.text)
                            : NULL;
    errno = result->reply.failure;
    return err;
}

struct error *__wrap_monitor_call(const struct monitor_call *call, const struct packet_fds *fds,
                                  struct monitor_result *result)
{
    return answer(call, fds, false, result);
}

struct error *__wrap_monitor_try(const struct monitor_call *call, const struct packet_fds *fds,
                                 struct monitor_patience patience, struct monitor_result *result)
{
    return answer(call, fds, true, result);
}

int __wrap_monitor_open(const struct monitor_call *call, const struct packet_fds *fds)
{
    struct monitor_result result;
    AUTO(error_free) struct error *err = answer(call, fds, false, &result);
    return err ? -1 : result.fds.items[0];
}
