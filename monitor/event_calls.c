#include "event_calls.h"

#include "base/file.h"
#include "tracing_calls.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* Not physical addresses, the kernel's registers, or a processor's trace. */
static const uint64_t harmless_samples =
    PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_PERIOD |
    PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

/* The first setting gives users the kernel's addresses, and both its names. */
bool event_may_show_kernel(const struct exchange *exchange)
{
    return !exchange->owner || exchange->owner->uid == 0 ||
           (file_read_number("/proc/sys/kernel/perf_event_paranoid", 2) <= 1 &&
            file_read_number("/proc/sys/kernel/kptr_restrict", 1) == 0);
}

/* Only the fields that are known to be harmless. That leaves out a signal to the target, and the
 * addresses that breakpoints and the kernel's probe PMUs need. */
static struct perf_event_attr copy_harmless(const struct perf_event_attr *asked)
{
    struct perf_event_attr attr = { .size = sizeof(attr) };
#define COPY(field) attr.field = asked->field
    COPY(type), COPY(config), COPY(sample_period), COPY(freq), COPY(sample_type), COPY(read_format);
    COPY(disabled), COPY(inherit), COPY(inherit_stat), COPY(enable_on_exec), COPY(wakeup_events);
    COPY(exclude_user), COPY(exclude_kernel), COPY(exclude_hv), COPY(exclude_idle);
    COPY(exclude_callchain_user), COPY(exclude_callchain_kernel), COPY(sample_max_stack);
    COPY(mmap), COPY(mmap2), COPY(comm), COPY(comm_exec), COPY(task), COPY(context_switch);
    COPY(sample_id_all), COPY(use_clockid), COPY(clockid);
    COPY(sample_regs_user), COPY(sample_stack_user);
    return attr;
}

static bool is_allowed(const struct exchange *exchange, const struct perf_event_attr *attr)
{
    const struct monitor_call *call = exchange->call;
    bool traces = attr->type == PERF_TYPE_TRACEPOINT && tracing_allows(exchange, attr->config);
    bool shows_kernel =
        (attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_kernel) ||
        (attr->sample_type & PERF_SAMPLE_ADDR &&
         (!attr->exclude_kernel || attr->type != PERF_TYPE_SOFTWARE));
    return call->events.cpu_count <= PACKET_MAX_FDS && (call->pid >= 0 || !exchange->owner) &&
           !(attr->sample_type & ~(harmless_samples | (traces ? PERF_SAMPLE_RAW : 0))) &&
           (attr->type == PERF_TYPE_TRACEPOINT ? traces : !*call->text) &&
           (!shows_kernel || event_may_show_kernel(exchange));
}

/* Whoever maps a ring first must be allowed to lock its memory. The sampler maps it second, before
 * it asks for more events. */
static struct {
    void *at[PACKET_MAX_FDS];
    size_t count, bytes;
} rings;

static bool make_ring(int event)
{
    void *ring = mmap(NULL, rings.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring != MAP_FAILED)
        rings.at[rings.count++] = ring;
    return ring != MAP_FAILED;
}

struct error *event_open_each(struct exchange *exchange)
{
    while (rings.count)
        munmap(rings.at[--rings.count], rings.bytes);
    rings.bytes = exchange->call->number;
    const struct monitor_call *call = exchange->call;
    struct perf_event_attr attr = copy_harmless(&call->events.attr);
    if (!is_allowed(exchange, &attr) || rings.bytes > MONITOR_MAX_RING_BYTES)
        return exchange_refuse();
    if (call->pid > 0) {
        TRY(procfs_open(call->pid, &exchange->process));
        TRY(exchange_check_process(exchange));
    }
    bool of_cgroup = call->pid < 0 && exchange->given->count;
    int subject = of_cgroup       ? exchange->given->items[0]
                  : call->pid < 0 ? -1
                                  : call->pid ?: exchange->monitor->members[MEMBER_SAMPLER];
    for (uint32_t i = 0; i < call->events.cpu_count; i++) {
        int fd = syscall(SYS_perf_event_open, &attr, subject, call->events.cpus[i], -1,
                         PERF_FLAG_FD_CLOEXEC | (of_cgroup ? PERF_FLAG_PID_CGROUP : 0));
        if (fd < 0 && i)
            break;
        TRY(exchange_give(exchange, fd, "a perf event"));
        if (rings.bytes && !make_ring(fd)) {
            errno = ENOBUFS;
            return error_errno("cannot make a ring buffer");
        }
        /* Newer kernels take a filter only from those with privilege. */
        if (*call->text && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, call->text) < 0)
            return error_errno("cannot filter a tracepoint");
    }
    /* Meanwhile it may have run a setuid program, or left its number to another process. */
    return call->pid > 0 ? exchange_check_process(exchange) : NULL;
}
