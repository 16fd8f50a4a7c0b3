#include "monitor.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

enum {
    MAX_CHILDREN = 32
};

struct error *exchange_give(struct exchange *exchange, int fd, const char *what)
{
    if (fd < 0)
        return error_errno("cannot open %s", what);
    exchange->result->items[exchange->result->count++] = fd;
    return NULL;
}

struct error *exchange_refuse(void)
{
    errno = EPERM;
    return error_errno(MONITOR_PROGRAM " refuses the call");
}

static struct error *check_process(const struct exchange *exchange)
{
    const struct deny_list *deny = &exchange->monitor->policy->deny;
    struct process_facts facts = { 0 };
    if (!deny_list_is_empty(deny)) {
        TRY(procfs_status(exchange->process, &facts));
        TRY(deny_list_check(deny, exchange->process, &facts));
    }
    return exchange->owner
               ? procfs_check_readable(exchange->process, exchange->call->pid, *exchange->owner)
               : NULL;
}

struct error *exchange_check_process(const struct exchange *exchange)
{
    struct error *err = check_process(exchange);
    if (err && (err->kind == ERROR_DENIED || err->kind == ERROR_NOT_FOUND))
        errno = err->kind == ERROR_DENIED ? EACCES : ESRCH;
    return err;
}

void exchange_words(const struct exchange *exchange, char **words, size_t room)
{
    const char *text = exchange->call->text, *end = text + exchange->text_bytes;
    for (; room > 1 && text < end && *text; text += strlen(text) + 1, room--)
        *words++ = (char *)text;
    *words = NULL;
}

pid_t monitor_fork(struct monitor *monitor)
{
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) > 0; monitor->children--)
        monitor->latest_fork = ended == monitor->latest_fork ? 0 : monitor->latest_fork;
    errno = EAGAIN;
    pid_t pid = monitor->children < MAX_CHILDREN ? fork() : -1;
    monitor->children += pid > 0;
    return pid;
}
