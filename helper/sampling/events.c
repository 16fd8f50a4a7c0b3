#include "sampling/events.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    SMALLEST_RING_BYTES = 64 << 10, /* holds one sample */
    USUAL_RING_BYTES = 512 << 10,   /* within the default kernel.perf_event_mlock_kb */
    LARGEST_RING_BYTES = 8 << 20,
    ALL_RINGS_BYTES = 128 << 20,
    RING_SPAN_MS = 100,

    MAX_TASK_EVENTS = 65536,
    SPARE_DESCRIPTORS = 64,
    FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, which older headers lack */
};

size_t events_ring_bytes(uint64_t period_ns, size_t cpu_count)
{
    /* A sample takes the whole room for its stack, however little of it is used. */
    size_t wanted = RING_SPAN_MS * NS_PER_MS / period_ns * (SAMPLE_STACK_BYTES + 1024);
    size_t bytes = USUAL_RING_BYTES;
    while (bytes < wanted && bytes < LARGEST_RING_BYTES && 2 * bytes * cpu_count <= ALL_RINGS_BYTES)
        bytes *= 2;
    return bytes;
}

size_t events_task_limit(size_t cpu_count)
{
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    /* Holding takes as many again, and a third is left for mapped files. */
    size_t events = (files.rlim_cur - MIN(files.rlim_cur, SPARE_DESCRIPTORS)) / 3;
    return MIN(events, MAX_TASK_EVENTS) / cpu_count;
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
    return syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

static struct perf_event_attr silent_event(void)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = RING_COMMON_SAMPLE_TYPE,
        .sample_id_all = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

static struct perf_event_attr sampling_event(const struct events *events)
{
    const struct event_plan *plan = &events->plan;
    struct perf_event_attr attr = silent_event();
    attr.config = PERF_COUNT_SW_CPU_CLOCK;
    attr.sample_period = plan->period_ns;
    attr.sample_type = RING_FULL_SAMPLE_TYPE;
    attr.read_format = events->reads_lost ? FORMAT_LOST : 0;
    attr.sample_regs_user = REGISTERS_SAMPLED;
    attr.sample_stack_user = plan->stacks == STACKS_KERNEL ? 0 : SAMPLE_STACK_BYTES;
    attr.sample_max_stack = events->kernel_depth_limit;
    attr.exclude_kernel = plan->stacks == STACKS_USER || !events->kernel_allowed;
    attr.exclude_user = plan->stacks == STACKS_KERNEL;
    attr.exclude_idle = 1;
    attr.exclude_callchain_user = 1;
    attr.exclude_callchain_kernel = attr.exclude_kernel || !plan->kernel_frames;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    attr.disabled = attr.enable_on_exec = plan->from_exec;
    /* Nobody waits for this wake-up until threads are held, but it cannot be turned on later. */
    attr.wakeup_events = 1;
    return attr;
}

static struct perf_event_attr attr_of(const struct events *events, enum event_role role)
{
    if (role == EVENT_SAMPLES)
        return sampling_event(events);
    struct perf_event_attr attr = silent_event();
    attr.context_switch = 1;
    return attr;
}

static struct error *explain_refusal(const char *what)
{
    int number = errno;
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    switch (number) {
    case EACCES:
    case EPERM:
        return error_new(ERROR_DENIED,
                         "no permission to sample %s: run as root or with CAP_PERFMON, or as its "
                         "owner with kernel.perf_event_paranoid at 2 or less (it is %ld); in a "
                         "container, seccomp must allow perf_event_open",
                         what, file_read_number("/proc/sys/kernel/perf_event_paranoid", 2));
    case EMFILE:
        return error_new(ERROR_BUSY,
                         "cannot sample %s: each thread takes a descriptor per CPU, and the limit "
                         "on open files (RLIMIT_NOFILE, ulimit -Hn) is %lu; raise it, or run as "
                         "root with attach=cpu",
                         what, files.rlim_cur);
    case ESRCH:
        return error_new(ERROR_NOT_FOUND, "no such process: %s has exited", what);
    case ENOSYS:
        return error_new(ERROR_UNSUPPORTED, "this kernel or sandbox has no perf_event_open: "
                                            "it needs CONFIG_PERF_EVENTS");
    default:
        return error_new(ERROR_FAILED, "cannot sample %s: perf_event_open: %s", what,
                         strerror(number));
    }
}

/* Whether the kernel takes such an event, tried on ourselves and never enabled. */
static bool kernel_accepts(struct perf_event_attr attr)
{
    attr.disabled = 1;
    AUTO(close) int fd = open_event(&attr, 0, -1, 0);
    return fd >= 0;
}

static struct error *probe_kernel(struct events *events)
{
    struct perf_event_attr with_kernel = silent_event(), with_lost = silent_event();
    with_kernel.exclude_kernel = 0;
    with_lost.read_format = FORMAT_LOST;
    events->kernel_allowed = events->plan.stacks == STACKS_USER || kernel_accepts(with_kernel);
    events->reads_lost = kernel_accepts(with_lost);
    long depth = file_read_number("/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH);
    events->kernel_depth_limit = MIN(depth, SAMPLE_MAX_KERNEL_DEPTH);
    if (events->plan.stacks == STACKS_KERNEL &&
        !(events->kernel_allowed && events->plan.kernel_frames))
        return error_new(ERROR_DENIED, "no permission for stacks=kernel: run as root, or set "
                                       "kernel.perf_event_paranoid to 1");
    return NULL;
}

static void unmap_rings(struct events *events)
{
    for (struct ring *ring = events->rings; ring < events->rings + events->ring_count; ring++) {
        if (ring->control)
            munmap(ring->control, ring->size + getpagesize());
        ring->control = NULL;
    }
}

static bool map_rings(struct events *events, size_t bytes)
{
    for (struct ring *ring = events->rings; ring < events->rings + events->ring_count; ring++) {
        void *memory =
            mmap(NULL, bytes + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
        if (memory == MAP_FAILED) {
            unmap_rings(events);
            return false;
        }
        ring->control = memory;
        ring->data = (uint8_t *)memory + getpagesize();
        ring->size = bytes;
    }
    return true;
}

static struct error *open_rings(struct events *events, const cpu_list *cpus)
{
    /* A ring belongs to an event of our own, so that it outlives any thread of the target. */
    events->rings = xcalloc(cpus->count, sizeof(*events->rings));
    ARRAY_EACH (cpu, cpus) {
        struct perf_event_attr attr = silent_event();
        int fd = open_event(&attr, 0, cpu->number, 0);
        if (fd < 0)
            return explain_refusal("the target");
        events->rings[events->ring_count++] = (struct ring){ .cpu = *cpu, .fd = fd };
    }

    struct rlimit locked = { 0 };
    getrlimit(RLIMIT_MEMLOCK, &locked);
    locked.rlim_cur = locked.rlim_max;
    setrlimit(RLIMIT_MEMLOCK, &locked);
    size_t bytes = events_ring_bytes(events->plan.period_ns, cpus->count);
    for (; bytes >= SMALLEST_RING_BYTES; bytes /= 2)
        if (map_rings(events, bytes))
            return NULL;
    return error_new(ERROR_BUSY,
                     "cannot lock even %d KB for each of %zu CPUs: kernel.perf_event_mlock_kb "
                     "(%ld KB a CPU, for all of this user's profilers) and RLIMIT_MEMLOCK "
                     "(ulimit -l, %lu KB) are used up; raise either, or wait for other jobs",
                     SMALLEST_RING_BYTES >> 10, cpus->count,
                     file_read_number("/proc/sys/kernel/perf_event_mlock_kb", 0),
                     locked.rlim_cur >> 10);
}

struct error *events_new(const struct event_plan *plan, const cpu_list *cpus, struct events **out)
{
    AUTO(events_free) struct events *events = xcalloc(1, sizeof(*events));
    events->plan = *plan;
    TRY(open_rings(events, cpus));
    TRY(probe_kernel(events));
    *out = take(&events);
    return NULL;
}

static void close_from(struct events *events, size_t first)
{
    while (events->open.count > first)
        close(events->open.items[--events->open.count].fd);
}

void events_free(struct events *events)
{
    if (!events)
        return;
    close_from(events, 0);
    unmap_rings(events);
    for (size_t i = 0; i < events->ring_count; i++)
        close(events->rings[i].fd);
    free(events->rings);
    free(events->open.items);
    free(events);
}

static struct error *attach(struct events *events, enum event_role role,
                            struct perf_event_attr attr, int subject, unsigned long flags,
                            const char *what)
{
    size_t first = events->open.count;
    for (struct ring *ring = events->rings; ring < events->rings + events->ring_count; ring++) {
        int fd = open_event(&attr, subject, ring->cpu.number, flags);
        if (fd >= 0)
            *ARRAY_PUSH(&events->open) = (struct event){ fd, role };
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0) {
            struct error *err = explain_refusal(what);
            close_from(events, first);
            return err;
        }
    }
    return NULL;
}

struct error *events_attach_thread(struct events *events, enum event_role role, pid_t tid)
{
    char what[32];
    snprintf(what, sizeof(what), "thread %d", tid);
    struct perf_event_attr attr = attr_of(events, role);
    attr.inherit = events->plan.inherit;
    return attach(events, role, attr, tid, 0, what);
}

void events_undo_attach(struct events *events)
{
    close_from(events, events->open.count - events->ring_count);
}

struct error *events_attach_cpus(struct events *events, enum event_role role, const char *cgroup)
{
    if (!cgroup)
        return attach(events, role, attr_of(events, role), -1, 0, "the host");
    AUTO(close) int dir = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_errno("cannot open %s", cgroup);
    struct error *err =
        attach(events, role, attr_of(events, role), dir, PERF_FLAG_PID_CGROUP, cgroup);
    if (err && err->kind == ERROR_FAILED)
        return error_prefix(err, "the kernel may lack CONFIG_CGROUP_PERF; try attach=task");
    return err;
}

static void add_totals(const struct event *event, struct event_totals *totals)
{
    struct event_totals own = { 0 };
    if (event->role == EVENT_SAMPLES && read(event->fd, &own, sizeof(own)) > 0) {
        totals->counted += own.counted;
        totals->lost += own.lost;
    }
}

void events_close_finished(struct events *events)
{
    size_t kept = 0;
    ARRAY_EACH (event, &events->open) {
        struct pollfd state = { .fd = event->fd };
        if (poll(&state, 1, 0) > 0 && state.revents & POLLHUP) {
            add_totals(event, &events->of_closed);
            close(event->fd);
        } else {
            events->open.items[kept++] = *event;
        }
    }
    events->open.count = kept;
}

void events_disable(struct events *events)
{
    ARRAY_EACH (event, &events->open)
        if (event->role == EVENT_SAMPLES)
            ioctl(event->fd, PERF_EVENT_IOC_DISABLE, 0);
}

struct event_totals events_totals(const struct events *events)
{
    struct event_totals totals = events->of_closed;
    ARRAY_EACH (event, &events->open)
        add_totals(event, &totals);
    return totals;
}
