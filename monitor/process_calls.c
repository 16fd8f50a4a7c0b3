#include "process_calls.h"

#include "base/file.h"
#include "event_calls.h"
#include "os/capability.h"
#include "os/restrictions.h"

#include <fcntl.h>
#include <sys/stat.h>

struct opening {
    const struct exchange *exchange;
    const char *name;
    int flags;
};

static int open_entry(const void *context)
{
    const struct opening *opening = context;
    return openat(opening->exchange->process, opening->name, opening->flags | O_CLOEXEC);
}

static int read_entry(const void *context)
{
    const struct opening *opening = context;
    struct monitor_reply *reply = opening->exchange->reply;
    return file_read_text(opening->exchange->process, opening->name, reply->text,
                          sizeof(reply->text))
               ? 0
               : -1;
}

/* The process may have run a setuid program since it was checked. This way the kernel checks again.
 */
static int as_owner(int (*act)(const void *context), struct opening opening)
{
    const struct identity *owner = opening.exchange->owner;
    return owner ? identity_open_as(*owner, act, &opening) : act(&opening);
}

/* Yama would refuse these to the owner, as we are not the process's ancestor. So under it we act as
 * ourselves, and check again afterwards. */
static int read_memory(int (*act)(const void *context), struct opening opening)
{
    if (!opening.exchange->owner || restriction_yama() != YAMA_DESCENDANTS)
        return as_owner(act, opening);
    int result = act(&opening);
    AUTO(error_free)
    struct error *err = result < 0 ? NULL : exchange_check_process(opening.exchange);
    if (err && act == open_entry)
        close(result);
    return err ? -1 : result;
}

struct error *process_check_fully(struct exchange *exchange)
{
    pid_t pid = exchange->call->pid;
    struct process_facts facts = { 0 };
    TRY(procfs_open(pid, &exchange->process));
    AUTO(error_free) struct error *err = procfs_facts(exchange->process, &facts);
    if (err ? err->kind == ERROR_NOT_FOUND : facts.ended)
        return error_new(ERROR_NOT_FOUND, "no such process: %d has exited", pid);
    if (exchange->owner && facts.kernel_thread)
        return error_new(ERROR_DENIED, "no permission: %d is a thread of the kernel; run as root",
                         pid);
    exchange->reply->process.start_ticks = facts.start_ticks;
    return err ? take(&err) : exchange_check_process(exchange);
}

/* Whoever opens pagemap with CAP_SYS_ADMIN lets its readers see physical addresses. */
static int open_without_admin(const void *context)
{
    struct capabilities held = capabilities_get(), lowered = held;
    lowered.effective &= ~CAPABILITY_BIT(CAP_SYS_ADMIN);
    int fd = capabilities_set(lowered) ? open_entry(context) : -1;
    capabilities_set(held);
    return fd;
}

struct error *process_open_file(struct exchange *exchange)
{
    static const char *const names[] = { "mem", "maps", "status", "pagemap" };
    uint32_t which = exchange->call->which;
    if (which >= COUNT_OF(names))
        return exchange_refuse();
    int fd = read_memory(which == PROC_PAGEMAP ? open_without_admin : open_entry,
                         (struct opening){ exchange, names[which], O_RDONLY });
    return exchange_give(exchange, fd, names[which]);
}

/* The kernel checks these at each read, so a descriptor would be of no use. */
struct error *process_read_file(struct exchange *exchange)
{
    uint32_t which = exchange->call->which;
    struct opening opening = { exchange,
                               which == PROC_STACK ? "stack"
                               : which == PROC_IO  ? "io"
                                                   : "syscall",
                               0 };
    if (which == PROC_STACK && !event_may_show_kernel(exchange))
        return exchange_refuse();
    int status = which == PROC_STACK ? read_entry(&opening) : read_memory(read_entry, opening);
    return status < 0 ? error_errno("cannot read %s", opening.name) : NULL;
}

struct error *process_open_root(struct exchange *exchange)
{
    struct process_facts facts = { 0 };
    struct stat namespace;
    TRY(procfs_facts(exchange->process, &facts));
    if (fstatat(exchange->process, "ns/mnt", &namespace, 0) < 0)
        return error_errno("cannot find the process's mounts");
    exchange->reply->process.mount_namespace = namespace.st_ino;
    exchange->reply->process.stack_start = facts.stack_start;
    return exchange_give(
        exchange, as_owner(open_entry, (struct opening){ exchange, "root", O_PATH }), "root");
}

/* Reading the link touches no file system, as stat() would. */
struct error *process_name_program(struct exchange *exchange)
{
    char *path = exchange->reply->text;
    TRY(procfs_open(exchange->call->pid, &exchange->process));
    ssize_t length = readlinkat(exchange->process, "exe", path, MONITOR_TEXT_BYTES - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length < 0 ? error_errno("cannot find the process's program") : NULL;
}
