#include "perf/events.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    SMALLEST_RING_BYTES = 64 << 10, /* holds one sample */
    USUAL_RING_BYTES = 512 << 10,   /* within the default kernel.perf_event_mlock_kb */
    LARGEST_RING_BYTES = 8 << 20,
    ALL_RINGS_BYTES = 128 << 20,
    RING_SPAN_MS = 100,

    MAX_TASK_EVENTS = 65536,
    SPARE_DESCRIPTORS = 64,
    LISTED = PLAN_MAX_SOURCES + 1, /* for the index of a source */
    WAKE_AT_PART = 8,              /* of a ring, in a bursty plan */
    FEWEST_TO_WAKE = 4,            /* more than the switches that a wake-up itself causes */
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

static struct error *probe_kernel(struct events *events)
{
    const struct event_plan *plan = events->plan;
    events->allowed = allowances_probe();
    events->kernel_allowed = plan->stacks == STACKS_USER || events->allowed.kernel_mode;
    if (plan->stacks == STACKS_KERNEL && !(events->kernel_allowed && plan->kernel_frames))
        return error_new(ERROR_DENIED, "no permission for stacks=kernel: run as root, or set "
                                       "kernel.perf_event_paranoid to 1");
    return NULL;
}

static void close_rings(struct events *events)
{
    for (; events->ring_count; events->ring_count--) {
        struct ring *ring = &events->rings[events->ring_count - 1];
        if (ring->control)
            munmap(ring->control, ring->size + getpagesize());
        close(ring->fd);
    }
}

/* A ring belongs to an event of our own, so that it outlives any thread of the target. Returns
 * false with errno set, to ENOBUFS if that much memory cannot be locked. */
static bool try_rings(struct events *events, const cpu_list *cpus, size_t bytes)
{
    struct perf_event_attr attr = attributes_silent();
    struct event_subject own = { .cgroup = -1, .ring_bytes = bytes + getpagesize() };
    for (size_t *count = &events->ring_count; *count < cpus->count;) {
        struct packet_fds fds;
        if (!attributes_open_each(&attr, own, events->cpu_numbers + *count, cpus->count - *count,
                                  &fds))
            return false;
        struct ring *ring = &events->rings[*count];
        for (size_t i = 0; i < fds.count; i++, ++*count)
            ring[i] =
                (struct ring){ .cpu = cpus->items[*count], .fd = fds.items[i], .size = bytes };
        for (; ring < events->rings + *count; ring++) {
            void *memory =
                mmap(NULL, own.ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
            if (memory == MAP_FAILED) {
                errno = ENOBUFS;
                return false;
            }
            ring->control = memory;
            ring->data = (uint8_t *)memory + getpagesize();
        }
    }
    return true;
}

static struct error *open_rings(struct events *events, const cpu_list *cpus)
{
    events->rings = xcalloc(cpus->count, sizeof(*events->rings));
    events->cpu_numbers = xcalloc(cpus->count, sizeof(*events->cpu_numbers));
    for (size_t i = 0; i < cpus->count; i++)
        events->cpu_numbers[i] = cpus->items[i].number;
    size_t bytes = events_ring_bytes(events->plan->period_ns, cpus->count);
    for (; bytes >= SMALLEST_RING_BYTES; bytes /= 2) {
        if (try_rings(events, cpus, bytes))
            return NULL;
        if (errno != ENOBUFS)
            return attributes_explain("the target");
        close_rings(events);
    }
    struct rlimit locked = { 0 };
    getrlimit(RLIMIT_MEMLOCK, &locked);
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
    events->plan = plan;
    pthread_rwlock_init(&events->lock, NULL);
    TRY(open_rings(events, cpus));
    TRY(probe_kernel(events));
    *out = take(&events);
    return NULL;
}

static void add_totals(const struct event *event, struct event_totals *totals)
{
    struct event_totals own = { 0 };
    if (event->role == EVENT_SAMPLES && read(event->fd, &own, sizeof(own)) > 0) {
        totals->counted += event->counts ? own.counted : 0;
        totals->counters += event->counts;
        totals->lost += own.lost;
    }
}

static void close_event(struct events *events, const struct event *event)
{
    add_totals(event, &events->of_closed);
    close(event->fd);
    *ARRAY_PUSH(&events->closed_ids) = event->id;
}

static void close_from(struct events *events, size_t first)
{
    while (events->open.count > first)
        close_event(events, &events->open.items[--events->open.count]);
}

void events_forget_closed(struct events *events)
{
    if (!events->closed_ids.count)
        return;
    pthread_rwlock_wrlock(&events->lock);
    ARRAY_EACH (id, &events->closed_ids)
        free(map_remove(&events->facts, *id));
    pthread_rwlock_unlock(&events->lock);
    events->closed_ids.count = 0;
}

void events_free(struct events *events)
{
    if (!events)
        return;
    close_from(events, 0);
    events_forget_closed(events);
    close_rings(events);
    map_release(&events->facts);
    free(events->closed_ids.items);
    free(events->rings);
    free(events->cpu_numbers);
    free(events->open.items);
    free(events);
}

bool events_try_facts(struct events *events, uint64_t id, struct event_facts *out)
{
    if (pthread_rwlock_tryrdlock(&events->lock) != 0)
        return false;
    const struct event_facts *facts = events_facts(events, id);
    if (facts)
        *out = *facts;
    pthread_rwlock_unlock(&events->lock);
    return facts;
}

/* What events are put on. */
struct subject {
    struct event_subject of;
    bool inherit;
    const char *words;
};

static struct perf_event_attr attr_for(const struct events *events,
                                       const struct event_source *source, size_t index,
                                       struct subject subject)
{
    const struct event_plan *plan = events->plan;
    struct perf_event_attr attr = attributes_of(source, plan, &events->allowed);
    if (index == 0)
        attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
    attr.inherit = subject.inherit;
    attr.inherit_stat = subject.inherit && source->reports_exits;
    attr.enable_on_exec = plan->from_exec && index < PLAN_MAX_SOURCES;
    attr.disabled = attr.enable_on_exec || source->filter || source->limit || index == LISTED;
    /* Nobody may be waiting for this wake-up yet, but it cannot be turned on later. */
    size_t in_ring = events->rings[0].size / (SAMPLE_STACK_BYTES + 1024);
    /* A wake-up would lengthen one of the few waits that a limited source measures. */
    if (source->stack && (events->held || !source->limit))
        attr.wakeup_events =
            plan->bursty && !events->held ? MAX(in_ring / WAKE_AT_PART, FEWEST_TO_WAKE) : 1;
    return attr;
}

static void remember(struct events *events, struct event event, struct event_facts facts)
{
    ioctl(event.fd, PERF_EVENT_IOC_ID, &event.id);
    *ARRAY_PUSH(&events->open) = event;
    struct event_facts *kept = xmalloc(sizeof(*kept));
    *kept = facts;
    pthread_rwlock_wrlock(&events->lock);
    map_set_pointer(&events->facts, event.id, kept);
    pthread_rwlock_unlock(&events->lock);
}

static bool start_event(int fd, const struct ring *ring, const struct event_source *source,
                        bool stays_off)
{
    if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
        return false;
    if (source->limit)
        return ioctl(fd, PERF_EVENT_IOC_REFRESH, source->limit) == 0;
    return !source->filter || stays_off || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

static bool is_online(const struct cpu *cpu)
{
    int failure = errno;
    AUTO(free) char *online = cpus_online_text();
    errno = failure;
    return cpus_text_has(online, cpu->number);
}

/* From the ring `first` on, for as long as the CPUs are of one kind. */
static bool open_run(const struct events *events, struct perf_event_attr attr,
                     struct event_subject subject, size_t first, struct packet_fds *fds)
{
    const struct ring *rings = events->rings + first;
    const int *cpus = events->cpu_numbers + first;
    size_t count = 1;
    while (first + count < events->ring_count && rings[count].cpu.pmu == rings->cpu.pmu)
        count++;
    struct perf_event_attr own = attributes_for_cpu(attr, &rings->cpu);
    /* Before Linux 6.6, arm64 takes no PMU's type there, and finds the right one itself. */
    return attributes_open_each(&own, subject, cpus, count, fds) ||
           (own.config != attr.config && attributes_open_each(&attr, subject, cpus, count, fds));
}

static bool attach_source(struct events *events, const struct event_source *source, size_t index,
                          struct subject subject)
{
    struct perf_event_attr attr = attr_for(events, source, index, subject);
    struct event_facts facts = { attr.sample_type, source->period, index,
                                 source_is_software(source, PERF_COUNT_SW_CONTEXT_SWITCHES),
                                 index == LISTED };
    enum event_role role = index == PLAN_MAX_SOURCES ? EVENT_SWITCHES : EVENT_SAMPLES;
    subject.of.filter = source->filter;
    for (size_t at = 0; at < events->ring_count;) {
        struct packet_fds fds;
        if (!open_run(events, attr, subject.of, at, &fds)) {
            /* Only a thread's events can wait for a CPU that is offline. */
            if (errno != ENODEV || subject.of.tid >= 0 || is_online(&events->rings[at++].cpu))
                return false;
        }
        for (size_t i = 0; i < fds.count; i++)
            remember(events,
                     (struct event){ fds.items[i], .role = role, .counts = !index,
                                     .is_tracepoint = source->type == PERF_TYPE_TRACEPOINT },
                     facts);
        for (size_t i = 0; i < fds.count; i++)
            if (!start_event(fds.items[i], &events->rings[at++], source,
                             attr.enable_on_exec || index == LISTED))
                return false;
    }
    return true;
}

static struct error *attach(struct events *events, enum event_role role, struct subject subject)
{
    const struct event_plan *plan = events->plan;
    struct event_source switches = source_silent();
    switches.switches = switches.both_modes = true;
    bool attached = true, has_switches = false;
    events->last_attach = events->open.count;
    for (size_t i = 0; i < plan->source_count; i++) {
        has_switches |= plan->sources[i].switches;
        attached = attached &&
                   (role != EVENT_SAMPLES || attach_source(events, &plan->sources[i], i, subject));
    }
    if (role == EVENT_SWITCHES && !has_switches)
        attached = attach_source(events, &switches, PLAN_MAX_SOURCES, subject);
    if (attached)
        return NULL;
    struct error *err = attributes_explain(subject.words);
    events_undo_attach(events);
    return err;
}

struct error *events_attach_thread(struct events *events, enum event_role role, pid_t tid)
{
    char words[32];
    snprintf(words, sizeof(words), "thread %d", tid);
    return attach(events, role,
                  (struct subject){ { tid, .cgroup = -1 }, events->plan->inherit, words });
}

void events_undo_attach(struct events *events)
{
    close_from(events, events->last_attach);
}

struct error *events_attach_cpus(struct events *events, enum event_role role, const char *cgroup)
{
    if (!cgroup)
        return attach(events, role, (struct subject){ { -1, .cgroup = -1 }, .words = "the host" });
    AUTO(close) int dir = open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_errno("cannot open %s", cgroup);
    struct error *err =
        attach(events, role, (struct subject){ { -1, .cgroup = dir }, .words = cgroup });
    if (err && err->kind == ERROR_FAILED)
        return error_prefix(err, "the kernel may lack CONFIG_CGROUP_PERF; try attach=task");
    return err;
}

struct error *events_open_list(struct events *events, const struct event_source *source,
                               event_list *list)
{
    const struct event_plan *plan = events->plan;
    /* The kernel's frames tell an interrupt from the thread that it interrupted. */
    struct event_plan with_kernel = *plan;
    with_kernel.stacks = plan->stacks == STACKS_USER ? STACKS_BOTH : plan->stacks;
    size_t first = events->open.count;
    events->plan = &with_kernel;
    struct error *err =
        attach_source(events, source, LISTED, (struct subject){ .of = { -1, -1, NULL } })
            ? NULL
            : attributes_explain(source->name);
    events->plan = plan;
    for (size_t i = first; !err && i < events->open.count; i++)
        *ARRAY_PUSH(list) = events->open.items[i];
    events->open.count = err ? events->open.count : first;
    close_from(events, first);
    return err;
}

void events_switch_list(const event_list *list, bool on)
{
    ARRAY_EACH (event, list)
        ioctl(event->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void events_close_list(struct events *events, event_list *list)
{
    ARRAY_EACH (event, list)
        close_event(events, event);
    free(list->items);
    *list = (event_list){ 0 };
}

void events_close_finished(struct events *events)
{
    size_t kept = 0;
    ARRAY_EACH (event, &events->open) {
        struct pollfd state = { .fd = event->fd };
        if (poll(&state, 1, 0) > 0 && state.revents & POLLHUP)
            close_event(events, event);
        else
            events->open.items[kept++] = *event;
    }
    events->open.count = kept;
}

void events_retire(struct events *events, size_t count)
{
    if (!count)
        return;
    events->retired_ns = clock_monotonic_ns();
    events->retired_id = events->open.items[count - 1].id;
    /* Closing the last event of a tracepoint takes long, and the others would go on meanwhile. */
    for (size_t i = 0; i < count; i++)
        if (events->open.items[i].is_tracepoint)
            ioctl(events->open.items[i].fd, PERF_EVENT_IOC_DISABLE, 0);
    for (size_t i = 0; i < count; i++)
        close_event(events, &events->open.items[i]);
    events->open.count -= count;
    memmove(events->open.items, events->open.items + count,
            events->open.count * sizeof(struct event));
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
