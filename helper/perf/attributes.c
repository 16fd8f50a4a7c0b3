#include "perf/attributes.h"

#include "base/clock.h"
#include "base/file.h"
#include "monitor/client.h"
#include "perf/ring.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/resource.h>

enum {
    FORMAT_LOST = 1 << 4, /* PERF_FORMAT_LOST, which older headers lack */
    PMU_TYPE_SHIFT = 32,  /* PERF_PMU_TYPE_SHIFT, likewise */
};

bool attributes_open_each(const struct perf_event_attr *attr, struct event_subject subject,
                          const int *cpus, size_t count, struct packet_fds *fds)
{
    struct monitor_call call = { MONITOR_OPEN_EVENTS, .pid = subject.tid,
                                 .number = subject.ring_bytes,
                                 .events = { *attr, .cpu_count = MIN(count, PACKET_MAX_FDS) } };
    for (size_t i = 0; i < count && i < PACKET_MAX_FDS; i++)
        call.events.cpus[i] = (int16_t)cpus[i];
    struct monitor_result result;
    monitor_set_text(&call, subject.filter ?: "");
    AUTO(error_free)
    struct error *err =
        monitor_call(&call, subject.cgroup < 0 ? NULL : PASSING(subject.cgroup), &result);
    *fds = err ? (struct packet_fds){ 0 } : result.fds;
    return !err;
}

int attributes_open_own(const struct perf_event_attr *attr)
{
    struct packet_fds fds;
    return attributes_open_each(attr, (struct event_subject){ .cgroup = -1 }, (int[]){ -1 }, 1,
                                &fds)
               ? fds.items[0]
               : -1;
}

struct perf_event_attr attributes_silent(void)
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

static uint64_t sample_type_of(const struct event_source *source)
{
    uint64_t type = RING_COMMON_SAMPLE_TYPE;
    /* Asked for the period of a fixed software event, the kernel samples every one. */
    /* A tracepoint may count many at once, and would then be sampled as many times without it. */
    if (source->hz || source_is_clock(source) ||
        (source->type == PERF_TYPE_TRACEPOINT && source->period == 1))
        type |= PERF_SAMPLE_PERIOD;
    if (source->address)
        type |= PERF_SAMPLE_ADDR;
    if (source->stack)
        type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    if (source->stack || source->registers)
        type |= PERF_SAMPLE_REGS_USER;
    return source->raw ? type | PERF_SAMPLE_RAW : type;
}

struct perf_event_attr attributes_of(const struct event_source *source,
                                     const struct event_plan *plan,
                                     const struct allowances *allowed)
{
    struct perf_event_attr attr = attributes_silent();
    attr.type = source->type;
    attr.config = source->config;
    attr.freq = source->hz != 0;
    attr.sample_period = source->hz ? source->hz : source->period;
    attr.sample_type = sample_type_of(source);
    attr.read_format = allowed->reads_lost ? FORMAT_LOST : 0;
    attr.sample_regs_user = source->stack || source->registers ? REGISTERS_SAMPLED : 0;
    attr.sample_stack_user =
        source->stack && plan->stacks != STACKS_KERNEL ? SAMPLE_STACK_BYTES : 0;
    attr.sample_max_stack = allowed->kernel_depth;
    attr.exclude_kernel =
        !allowed->kernel_mode || (plan->stacks == STACKS_USER && !source->both_modes);
    attr.exclude_user = plan->stacks == STACKS_KERNEL && !source->both_modes;
    /* Processors' counters cannot leave out the idle task; the drainer does. */
    attr.exclude_idle = source->type == PERF_TYPE_SOFTWARE;
    attr.exclude_hv = source->type == PERF_TYPE_SOFTWARE || attr.exclude_kernel;
    attr.exclude_callchain_user = 1;
    attr.exclude_callchain_kernel =
        attr.exclude_kernel || !plan->kernel_frames || plan->stacks == STACKS_USER;
    attr.context_switch = source->switches;
    return attr;
}

struct perf_event_attr attributes_for_cpu(struct perf_event_attr attr, const struct cpu *cpu)
{
    if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE)
        attr.config |= (uint64_t)cpu->pmu << PMU_TYPE_SHIFT;
    else if (attr.type == PERF_TYPE_RAW && cpu->pmu)
        attr.type = cpu->pmu;
    return attr;
}

struct error *attributes_explain(const char *what)
{
    int number = errno;
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    long paranoid = file_read_number("/proc/sys/kernel/perf_event_paranoid", 2);
    switch (number) {
    case EACCES:
    case EPERM:
        /* The levels above 2 are distributions' own, and do not honour CAP_PERFMON. */
        return error_new(ERROR_DENIED,
                         "no permission to sample %s: run as root or with %s, or as its "
                         "owner with kernel.perf_event_paranoid at 2 or less (it is %ld); in a "
                         "container, seccomp must allow perf_event_open",
                         what, paranoid > 2 ? "CAP_SYS_ADMIN" : "CAP_PERFMON", paranoid);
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

/* Whether the kernel takes such an event, tried on ourselves and never enabled. Sets errno. */
static bool kernel_accepts(struct perf_event_attr attr)
{
    attr.disabled = 1;
    int fd = attributes_open_own(&attr);
    return fd >= 0 && close(fd) == 0;
}

struct allowances allowances_probe(void)
{
    struct perf_event_attr with_kernel = attributes_silent(), with_lost = attributes_silent();
    with_kernel.exclude_kernel = 0;
    with_lost.read_format = FORMAT_LOST;
    long depth = file_read_number("/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH);
    return (struct allowances){ kernel_accepts(with_kernel), kernel_accepts(with_lost),
                                MIN(depth, SAMPLE_MAX_KERNEL_DEPTH) };
}

static bool has_pmu(void)
{
    struct perf_event_attr cycles = { .size = sizeof(cycles),
                                      .type = PERF_TYPE_HARDWARE,
                                      .config = PERF_COUNT_HW_CPU_CYCLES,
                                      .exclude_kernel = 1 };
    return kernel_accepts(cycles);
}

struct error *attributes_check(const struct event_source *source, const struct event_plan *plan)
{
    struct allowances allowed = allowances_probe();
    if (kernel_accepts(attributes_of(source, plan, &allowed)))
        return NULL;
    int number = errno;
    if (number != ENOENT && number != ENODEV && number != EOPNOTSUPP && number != EINVAL)
        return attributes_explain(source->name);
    long most_hz = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", REQUEST_MAX_HZ);
    if (number == EINVAL && source->hz > most_hz)
        return error_new(
            ERROR_LIMIT,
            "cannot sample %s at %u Hz: kernel.perf_event_max_sample_rate is %ld; lower hz=",
            source->name, source->hz, most_hz);
    if (source->type == PERF_TYPE_SOFTWARE || source->type == PERF_TYPE_TRACEPOINT)
        return error_new(ERROR_UNSUPPORTED, "this kernel cannot sample %s: perf_event_open: %s",
                         source->name, strerror(number));
    if (!has_pmu())
        return error_new(ERROR_UNSUPPORTED,
                         "cannot count %s: this machine has no PMU (hardware performance "
                         "counters), as is usual in a virtual machine; have the hypervisor offer "
                         "one, or use kind=cpu or a software event",
                         source->name);
    return error_new(ERROR_UNSUPPORTED,
                     "this processor's PMU cannot sample %s (%s); perf list shows what it has",
                     source->name, strerror(number));
}
