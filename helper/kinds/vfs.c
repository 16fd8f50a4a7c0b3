/* kind=vfs and vfs-latency: the bytes and the time of the system calls that read and write.
 *
 * Every call is counted by events that take no stack. Stacks are taken as calls return: of all, for
 * as long as the allowance lasts, and beyond it at hz=. */
#include "base/spell.h"
#include "kinds/calls/timing.h"
#include "kinds/pace.h"
#include "perf/tracefs.h"
#include "sampler/sampler.h"

#include <inttypes.h>
#include <sys/syscall.h>

/* These two serve every call, and do not need CONFIG_FTRACE_SYSCALLS. */
#define ENTRY_EVENT "raw_syscalls:sys_enter"
#define EXIT_EVENT "raw_syscalls:sys_exit"

enum {
    SOURCE_STACK,
    SOURCE_EXIT,
    SOURCE_ENTRY,
};

enum direction {
    READ,
    WRITE,
    COPY, /* within the kernel: both a read and a write */
    DIRECTIONS
};

static const struct {
    const char *verb;
    enum charge_reason reason;
    enum request_io left_out_by;
} directions[] = {
    [READ] = { "Read", CHARGE_READ, IO_WRITE },
    [WRITE] = { "Wrote", CHARGE_WRITE, IO_READ },
    [COPY] = { "Copied", CHARGE_COPY, IO_BOTH },
};

static const struct system_call {
    unsigned number;
    enum direction direction;
} system_calls[] = {
    { SYS_read, READ },
    { SYS_pread64, READ },
    { SYS_readv, READ },
    { SYS_preadv, READ },
    { SYS_preadv2, READ },
    { SYS_write, WRITE },
    { SYS_pwrite64, WRITE },
    { SYS_writev, WRITE },
    { SYS_pwritev, WRITE },
    { SYS_pwritev2, WRITE },
    { SYS_sendfile, COPY },
    { SYS_splice, COPY },
    { SYS_copy_file_range, COPY },
};

struct transfers {
    struct sampler *sampler;
    bool timed;
    char *filter, *stack_filter;
    unsigned entry_number_at, number_at, result_at;
    struct pace pace;
    struct call_weights call_weights;
    struct timing timing;
    struct {
        uint64_t calls, failed, bytes;
    } totals[DIRECTIONS];
    bool met_32_bit;
};

static bool is_wanted(const struct request *request, enum direction direction)
{
    return request->io == IO_BOTH || directions[direction].left_out_by != request->io;
}

static void make_filters(struct transfers *transfers)
{
    struct buffer filter = { 0 };
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (is_wanted(transfers->sampler->request, system_calls[i].direction))
            buffer_printf(&filter, "%sid == %u", filter.size ? " || " : "", system_calls[i].number);
    transfers->filter = buffer_take_text(&filter);
    transfers->stack_filter =
        xasprintf(transfers->timed ? "%s" : "ret > 0 && (%s)", transfers->filter);
}

static struct error *add_sources(struct transfers *transfers, int tracefs)
{
    struct sampler *sampler = transfers->sampler;
    /* The registers tell 32-bit code, whose calls have other numbers. */
    struct event_source exit = { "the ends of reads and writes",
                                 PERF_TYPE_TRACEPOINT,
                                 .filter = transfers->filter,
                                 .period = 1,
                                 .registers = true,
                                 .raw = true,
                                 .both_modes = true };
    TRY(tracefs_id(tracefs, EXIT_EVENT, &exit.config));
    TRY(tracefs_field(tracefs, EXIT_EVENT, "id", &transfers->number_at));
    TRY(tracefs_field(tracefs, EXIT_EVENT, "ret", &transfers->result_at));
    struct event_source stack = exit, entry = exit;
    stack.name = "the callers of reads and writes";
    stack.filter = transfers->stack_filter;
    stack.stack = true;
    TRY(pace_plan(&transfers->pace, sampler, stack, true));
    plan_add(&sampler->plan, exit);
    if (!transfers->timed)
        return NULL;
    entry.name = "the starts of reads and writes";
    TRY(tracefs_id(tracefs, ENTRY_EVENT, &entry.config));
    TRY(tracefs_field(tracefs, ENTRY_EVENT, "id", &transfers->entry_number_at));
    plan_add(&sampler->plan, entry);
    return NULL;
}

static struct error *plan_transfers(struct sampler *sampler, void **state)
{
    static const char *const subjects[] = {
        [IO_BOTH] = "reads and writes", [IO_READ] = "reads", [IO_WRITE] = "writes"
    };
    struct transfers *transfers = *state = xcalloc(1, sizeof(*transfers));
    transfers->sampler = sampler;
    transfers->timed = sampler->request->kind->unit == UNIT_NANOSECONDS;
    transfers->call_weights.drainer = &sampler->drainer;
    snprintf(transfers->timing.latency.subject, LATENCY_SUBJECT_BYTES, "%s",
             subjects[sampler->request->io]);
    /* The kernel's frames would show only the way out of a system call. */
    sampler->plan.stacks = sampler->request->stacks = STACKS_USER;
    make_filters(transfers);
    AUTO(close) int tracefs = -1;
    TRY(tracefs_open(&tracefs));
    return add_sources(transfers, tracefs);
}

static void release(void *state)
{
    struct transfers *transfers = state;
    call_weights_release(&transfers->call_weights);
    timing_release(&transfers->timing);
    free(transfers->filter);
    free(transfers->stack_filter);
    free(transfers);
}

static const char *describe(const void *state)
{
    const struct transfers *transfers = state;
    return transfers->pace.adapts
               ? "every call is counted; when they come too fast, stacks are taken only at hz="
               : NULL;
}

static void advance(void *state, uint64_t time_ns)
{
    struct transfers *transfers = state;
    if (transfers->timed)
        timing_advance(&transfers->timing, transfers->sampler->queue, time_ns);
}

static enum direction direction_of(uint64_t number)
{
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (system_calls[i].number == number)
            return system_calls[i].direction;
    return DIRECTIONS;
}

static bool take_end(struct transfers *transfers, const struct taken *taken, struct cursor raw)
{
    const struct sample *sample = &taken->data->sample;
    bool has_stack = taken->event->source == SOURCE_STACK;
    uint64_t number = tracefs_value(raw, transfers->number_at);
    int64_t result = (int64_t)tracefs_value(raw, transfers->result_at);
    enum direction direction = direction_of(number);
    if (direction == DIRECTIONS)
        return false;
    struct ended_call call = { MAX(result, 0), directions[direction].reason, 0 };
    if (!has_stack) {
        transfers->totals[direction].calls++;
        transfers->totals[direction].failed += result < 0;
        transfers->totals[direction].bytes += call.weight;
    }
    if (transfers->timed)
        return timing_end(&transfers->timing, &transfers->call_weights, taken,
                          (struct call_mark){ sample->tid, number }, call.reason,
                          has_stack) != ENDING_UNKNOWN &&
               has_stack;
    if (call.weight && has_stack)
        call_weights_witness(&transfers->call_weights, taken, call);
    else if (call.weight)
        call_weights_count(&transfers->call_weights, sample, call);
    return call.weight && has_stack;
}

static bool take_call(void *state, const struct taken *taken)
{
    struct transfers *transfers = state;
    const struct sample *sample = &taken->data->sample;
    struct cursor raw = cursor_over(taken->data->raw, taken->data->raw_bytes);
    if (taken->event->source == SOURCE_STACK)
        pace_spend(&transfers->pace, sample);
    transfers->met_32_bit |= (sample->flags & SAMPLE_32_BIT) != 0;
    if (sample->flags & SAMPLE_32_BIT)
        return false;
    if (taken->event->source != SOURCE_ENTRY)
        return take_end(transfers, taken, raw);
    timing_begin(&transfers->timing, sample,
                 (struct call_mark){ sample->tid, tracefs_value(raw, transfers->entry_number_at) },
                 false);
    return false;
}

static void follow(void *state, const struct ring_record *record, struct cursor body, size_t ring)
{
    (void)body, (void)ring;
    struct transfers *transfers = state;
    pace_follow(&transfers->pace, record);
    timing_follow(&transfers->timing, record);
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    (void)next_ns;
    struct transfers *transfers = state;
    call_weights_settle(&transfers->call_weights);
    return pace_keep(&transfers->pace, now);
}

static void note_totals(const struct transfers *transfers, enum direction direction)
{
    AUTO(buffer_release) struct buffer note = { 0 };
    uint64_t calls = transfers->totals[direction].calls, bytes = transfers->totals[direction].bytes;
    buffer_printf(&note, "%s ", directions[direction].verb);
    spell_grouped(&note, (double)bytes);
    buffer_add_text(&note, bytes == 1 ? " byte in " : " bytes in ");
    spell_grouped(&note, (double)calls);
    buffer_add_text(&note, calls == 1 ? " call" : " calls");
    if (transfers->totals[direction].failed) {
        buffer_add_text(&note, ", of which ");
        spell_grouped(&note, (double)transfers->totals[direction].failed);
        buffer_add_text(&note, " failed");
    }
    if (calls)
        queue_note(transfers->sampler->queue, "%s.", buffer_text(&note));
}

static void finish(void *state, uint64_t end_ns)
{
    struct transfers *transfers = state;
    struct queue *queue = transfers->sampler->queue;
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        note_totals(transfers, direction);
    call_weights_close(&transfers->call_weights);
    if (transfers->timed)
        timing_finish(&transfers->timing, queue, end_ns);
    if (transfers->timing.latency.unpaired)
        queue_note(queue, "Calls that had not returned by the end have no time here; kind=offcpu "
                          "shows them.");
    if (transfers->sampler->drainer.lost.in_rings)
        queue_note(queue, "Records were lost, so the totals may be too low.%s",
                   transfers->pace.adapts
                       ? " With period=101, stacks are sampled from the start and leave them room."
                       : "");
    if (transfers->met_32_bit)
        queue_note(queue, "The calls of 32-bit programs are left out.");
}

#define TRANSFER_KIND(name)                                                                        \
    {                                                                                              \
        name, plan_transfers, release, describe, .advance = advance, .sample = take_call,          \
                                                 .record = follow, .tick = tick, .finish = finish  \
    }

const struct kind vfs_kind = TRANSFER_KIND("vfs");
const struct kind vfs_latency_kind = TRANSFER_KIND("vfs-latency");
