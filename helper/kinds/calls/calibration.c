#include "kinds/calls/calibration.h"

#include "base/clock.h"
#include "base/file.h"
#include "perf/attributes.h"
#include "unwind/code/flow.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#define ENTRY_EVENT "trial_entry"
#define EXIT_EVENT "trial_exit"

enum {
    CALLS = 501,
    WARM_UP_CALLS = 20,
    COLD_CALLS = 7,
    COLD_PAUSE_US = 1000,
    STUB_ROOM = 64,
    RING_BYTES = 64 << 10,
    LEAST_NOISE_PERCENT = 25,
};

struct trial {
    int file, exit;
    uint8_t *code;    /* or MAP_FAILED */
    struct ring ring; /* of the entry's event */
};

static void trial_release(struct trial *trial)
{
    if (trial->ring.control)
        munmap(trial->ring.control, RING_BYTES + getpagesize());
    if (trial->code != MAP_FAILED)
        munmap(trial->code, getpagesize());
    const int descriptors[] = { trial->exit, trial->ring.fd, trial->file };
    for (size_t i = 0; i < COUNT_OF(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}
DEFINE_AUTO_VALUE(trial_release, struct trial)

static struct error *make_code(struct trial *trial)
{
    char page[COUNT_OF(flow_stubs) * STUB_ROOM] = "";
    for (size_t i = 0; i < COUNT_OF(flow_stubs); i++)
        memcpy(page + i * STUB_ROOM, flow_stubs[i].code, flow_stubs[i].bytes);
    trial->file = memfd_create("probe-trial", MFD_CLOEXEC);
    void *code = trial->file >= 0 && file_write_all(trial->file, page, sizeof(page))
                     ? mmap(NULL, getpagesize(), PROT_READ | PROT_EXEC, MAP_PRIVATE, trial->file, 0)
                     : MAP_FAILED;
    if (code == MAP_FAILED)
        return error_errno("cannot map code from a memfd, to measure what a probe costs");
    trial->code = code;
    for (size_t i = 0; i < COUNT_OF(flow_stubs); i++) {
        TRY(uprobes_add(ENTRY_EVENT, trial->file, i * STUB_ROOM, 0));
        TRY(uprobes_add(EXIT_EVENT, trial->file, i * STUB_ROOM + flow_stubs[i].return_at, 0));
    }
    return NULL;
}

static struct error *open_event(const struct uprobes *uprobes, const char *name, int *fd)
{
    struct uprobe_event event;
    TRY(uprobes_event(uprobes, name, &event));
    struct event_source source = { name, PERF_TYPE_TRACEPOINT, event.id, .period = 1, .raw = true };
    struct perf_event_attr attr = attributes_of(&source, &(struct event_plan){ 0 },
                                                &(struct allowances){ .kernel_mode = true });
    *fd = attributes_open_own(&attr);
    return *fd < 0 ? attributes_explain("a probe") : NULL;
}

static struct error *open_events(struct trial *trial, const struct uprobes *uprobes)
{
    struct ring *ring = &trial->ring;
    TRY(open_event(uprobes, ENTRY_EVENT, &ring->fd));
    TRY(open_event(uprobes, EXIT_EVENT, &trial->exit));
    void *memory =
        mmap(NULL, RING_BYTES + getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return error_errno("cannot map a ring buffer");
    ring->control = memory;
    ring->data = (uint8_t *)memory + getpagesize();
    ring->size = RING_BYTES;
    return ioctl(trial->exit, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0
               ? error_errno("cannot share a ring buffer")
               : NULL;
}

/* The time between the two records of one call. */
static bool read_call(struct ring *ring, uint64_t *ns)
{
    struct ring_record entry, exit;
    uint64_t head = ring_head(ring);
    bool found = ring_peek(ring, ring_tail(ring), head, &entry) &&
                 ring_peek(ring, entry.position + entry.header.size, head, &exit);
    ring_release(ring, head);
    *ns = found ? exit.by.time_ns - entry.by.time_ns : 0;
    return found;
}

static int by_size(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* A call after a pause finds the caches cold, and costs more. */
static uint64_t cold_cost_ns(struct trial *trial, void (*function)(void))
{
    uint64_t inside[COLD_CALLS];
    for (size_t i = 0; i < COLD_CALLS; i++) {
        usleep(COLD_PAUSE_US);
        function();
        read_call(&trial->ring, &inside[i]);
    }
    qsort(inside, COLD_CALLS, sizeof(*inside), by_size);
    return inside[COLD_CALLS / 2];
}

static struct error *measure(struct trial *trial, size_t stub, struct probe_cost *out)
{
    void (*function)(void) = (void (*)(void))(trial->code + stub * STUB_ROOM);
    uint64_t inside[CALLS], whole[CALLS];
    for (int i = -WARM_UP_CALLS; i < CALLS; i++) {
        uint64_t before = clock_monotonic_ns();
        function();
        whole[MAX(i, 0)] = clock_monotonic_ns() - before;
        if (!read_call(&trial->ring, &inside[MAX(i, 0)]))
            return error_new(ERROR_UNSUPPORTED, "this kernel accepts probes, but they do not fire");
    }
    qsort(inside, CALLS, sizeof(*inside), by_size);
    qsort(whole, CALLS, sizeof(*whole), by_size);
    uint64_t cost_ns = inside[CALLS / 2], cold_ns = cold_cost_ns(trial, function);
    uint64_t spread_ns = MAX(inside[CALLS * 9 / 10], cold_ns) - inside[CALLS / 10];
    *out = (struct probe_cost){ cost_ns, MAX(spread_ns, cost_ns * LEAST_NOISE_PERCENT / 100),
                                whole[CALLS / 2] };
    return NULL;
}

struct error *calibration_run(struct uprobes *uprobes, struct probe_cost costs[2])
{
    AUTO(trial_release)
    struct trial trial = { .file = -1, .exit = -1, .code = MAP_FAILED, .ring.fd = -1 };
    TRY(make_code(&trial));
    TRY(open_events(&trial, uprobes));
    for (size_t i = 0; i < COUNT_OF(flow_stubs); i++)
        TRY(measure(&trial, i, &costs[i]));
    return NULL;
}
