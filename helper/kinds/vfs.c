/* kind=vfs and vfs-latency: the bytes and the time of the system calls that read and write.
 *
 * Calls are counted by events that take no stack. Stacks are taken as calls return: of all, for
 * as long as the allowance lasts, and beyond it at hz=. When even counting costs too much, calls
 * are taken in bursts. */
#include "base/spell.h"
#include "kinds/calls/call_bursts.h"
#include "kinds/calls/record_cost.h"
#include "kinds/calls/timing.h"
#include "kinds/pace.h"
#include "perf/tracefs.h"
#include "sampler/sampler.h"

#include <math.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* These two serve every call, and do not need CONFIG_FTRACE_SYSCALLS. */
#define ENTRY_EVENT "raw_syscalls:sys_enter"
#define EXIT_EVENT "raw_syscalls:sys_exit"

enum {
    SOURCE_STACK,
    SOURCE_EXIT,
    SOURCE_ENTRY,
};

enum {
    MAX_MESSAGES = 1024, /* of one call: the kernel's UIO_MAXIOV */
    MAX_MESSAGE_BYTES = 1 << 20,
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
    bool of_sockets;      /* which /proc/PID/io leaves out */
    bool counts_messages; /* its result is their number, and not their bytes */
} system_calls[] = {
    { SYS_read, .direction = READ },
    { SYS_pread64, .direction = READ },
    { SYS_readv, .direction = READ },
    { SYS_preadv, .direction = READ },
    { SYS_preadv2, .direction = READ },
    { SYS_recvfrom, READ, .of_sockets = true },
    { SYS_recvmsg, READ, .of_sockets = true },
    { SYS_recvmmsg, READ, .of_sockets = true, .counts_messages = true },
    { SYS_write, .direction = WRITE },
    { SYS_pwrite64, .direction = WRITE },
    { SYS_writev, .direction = WRITE },
    { SYS_pwritev, .direction = WRITE },
    { SYS_pwritev2, .direction = WRITE },
    { SYS_sendto, WRITE, .of_sockets = true },
    { SYS_sendmsg, WRITE, .of_sockets = true },
    { SYS_sendmmsg, WRITE, .of_sockets = true, .counts_messages = true },
    { SYS_sendfile, .direction = COPY },
    { SYS_splice, .direction = COPY },
    { SYS_tee, .direction = COPY },
    { SYS_vmsplice, .direction = COPY },
    { SYS_copy_file_range, .direction = COPY },
};

struct transfer_totals {
    double calls, failed, bytes;
};

struct transfers {
    struct sampler *sampler;
    bool timed;
    char *filter, *stack_filter;
    unsigned entry_number_at, number_at, result_at;
    struct pace pace;
    struct call_weights call_weights;
    struct timing timing;
    struct call_bursts bursts;
    struct record_cost record_cost;
    struct transfer_totals totals[DIRECTIONS], in_burst[DIRECTIONS];
    uint64_t messages; /* of the calls that count those */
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

static struct error *add_sources(struct transfers *transfers)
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
    TRY(tracefs_id(EXIT_EVENT, &exit.config));
    TRY(tracefs_field(EXIT_EVENT, "id", &transfers->number_at));
    TRY(tracefs_field(EXIT_EVENT, "ret", &transfers->result_at));
    struct event_source stack = exit, entry = exit;
    stack.name = "the callers of reads and writes";
    stack.filter = transfers->stack_filter;
    stack.stack = true;
    TRY(pace_plan(&transfers->pace, sampler, stack, true));
    plan_add(&sampler->plan, exit);
    if (!transfers->timed)
        return NULL;
    entry.name = "the starts of reads and writes";
    TRY(tracefs_id(ENTRY_EVENT, &entry.config));
    TRY(tracefs_field(ENTRY_EVENT, "id", &transfers->entry_number_at));
    plan_add(&sampler->plan, entry);
    return NULL;
}

static void repeat(void *state, double times)
{
    struct transfers *transfers = state;
    timing_repeat(&transfers->timing, times);
    call_weights_repeat(&transfers->call_weights, times);
    for (enum direction direction = 0; direction < DIRECTIONS; direction++) {
        transfers->totals[direction].calls += transfers->in_burst[direction].calls * times;
        transfers->totals[direction].failed += transfers->in_burst[direction].failed * times;
        transfers->totals[direction].bytes += transfers->in_burst[direction].bytes * times;
    }
}

static void reset(void *state, bool in_bursts)
{
    struct transfers *transfers = state;
    timing_reset(&transfers->timing, in_bursts);
    call_weights_reset(&transfers->call_weights, in_bursts);
    memset(transfers->in_burst, 0, sizeof(transfers->in_burst));
}

static bool is_waiting(const void *state)
{
    const struct transfers *transfers = state;
    return transfers->timing.open.count;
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
    call_bursts_init(&transfers->bursts, (struct call_bursts_setup){ sampler, transfers, repeat,
                                                                     reset, is_waiting, 0 });
    transfers->bursts.rate.only_reads = sampler->request->io == IO_READ;
    transfers->bursts.rate.only_writes = sampler->request->io == IO_WRITE;
    snprintf(transfers->timing.latency.subject, LATENCY_SUBJECT_BYTES, "%s",
             subjects[sampler->request->io]);
    /* The kernel's frames would show only the way out of a system call. */
    sampler->plan.stacks = sampler->request->stacks = STACKS_USER;
    make_filters(transfers);
    TRY(add_sources(transfers));
    if (!sampler->request->dry_run)
        record_cost_measure(&sampler->plan, sampler->request->io == IO_WRITE ? SYS_write : SYS_read,
                            &transfers->record_cost);
    transfers->bursts.setup.dormant_ns = transfers->record_cost.ns / OVERHEAD_DORMANT_ONE_IN;
    return NULL;
}

static void release(void *state)
{
    struct transfers *transfers = state;
    record_cost_close(&transfers->record_cost);
    call_weights_release(&transfers->call_weights);
    timing_release(&transfers->timing);
    call_bursts_release(&transfers->bursts);
    free(transfers->filter);
    free(transfers->stack_filter);
    free(transfers);
}

static const char *describe(const void *state)
{
    const struct transfers *transfers = state;
    return transfers->pace.adapts ? "when calls come too fast for overhead=, stacks are taken only "
                                    "at hz=, and beyond that calls only in bursts"
                                  : NULL;
}

static void advance(void *state, uint64_t time_ns)
{
    struct transfers *transfers = state;
    if (transfers->timed)
        timing_advance(&transfers->timing, transfers->sampler->queue, time_ns);
}

static const struct system_call *find_call(uint64_t number)
{
    for (size_t i = 0; i < COUNT_OF(system_calls); i++)
        if (system_calls[i].number == number)
            return &system_calls[i];
    return NULL;
}

static void count_call(struct transfers *transfers, const struct sample *sample,
                       const struct system_call *made, int64_t result)
{
    bool exact = transfers->bursts.stage == CALLS_EXACT;
    struct transfer_totals *totals =
        (exact ? transfers->totals : transfers->in_burst) + made->direction;
    totals->calls++;
    totals->failed += result < 0;
    totals->bytes += (double)MAX(result, 0);
    call_bursts_count(&transfers->bursts, sample, !made->of_sockets && made->direction != COPY);
}

/* The lengths are in the caller's array of struct mmsghdr, which by now may hold those of a later
 * call, or something else. */
static int64_t bytes_of_messages(struct tracker *tracker, const struct sample *sample,
                                 int64_t count)
{
    struct mmsghdr messages[MAX_MESSAGES];
    size_t size = MIN(count, MAX_MESSAGES) * sizeof(*messages);
    uintptr_t address = sample->user.value[registers_in_system_call[1]];
    tracker_open_memory(tracker, tracker_find(tracker, sample->pid));
    if (target_memory_read(&tracker->memory, sample->pid, address, messages, size) != size)
        return 0;
    int64_t bytes = 0;
    for (size_t i = 0; i < size / sizeof(*messages); i++)
        bytes += messages[i].msg_len <= MAX_MESSAGE_BYTES ? messages[i].msg_len : 0;
    return bytes;
}

static bool take_end(struct transfers *transfers, const struct taken *taken, struct cursor raw)
{
    const struct sample *sample = &taken->data->sample;
    bool has_stack = taken->event->source == SOURCE_STACK;
    uint64_t number = tracefs_value(raw, transfers->number_at);
    int64_t result = (int64_t)tracefs_value(raw, transfers->result_at);
    const struct system_call *made = find_call(number);
    bool wanted = call_bursts_wants(&transfers->bursts, sample->time_ns);
    if (!made || (!wanted && !transfers->timed))
        return false;
    if (made->counts_messages && result > 0) {
        transfers->messages += has_stack ? 0 : result;
        result = bytes_of_messages(transfers->sampler->tracker, sample, result);
    }
    struct ended_call call = { MAX(result, 0), directions[made->direction].reason, 0 };
    if (!has_stack && wanted)
        count_call(transfers, sample, made, result);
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
    bool has_stack = taken->event->source == SOURCE_STACK;
    if (has_stack)
        pace_spend(&transfers->pace, sample);
    call_bursts_spend(&transfers->bursts, sample,
                      transfers->record_cost.ns + (has_stack ? overhead_stack_ns(taken->held) : 0));
    transfers->met_32_bit |= (sample->flags & SAMPLE_32_BIT) != 0;
    if (sample->flags & SAMPLE_32_BIT)
        return false;
    if (taken->event->source != SOURCE_ENTRY)
        return take_end(transfers, taken, raw);
    if (call_bursts_wants(&transfers->bursts, sample->time_ns))
        timing_begin(
            &transfers->timing, sample,
            (struct call_mark){ sample->tid, tracefs_value(raw, transfers->entry_number_at) },
            false);
    return false;
}

static void follow(void *state, const struct ring_record *record, struct cursor body, size_t ring)
{
    (void)body, (void)ring;
    struct transfers *transfers = state;
    pace_follow(&transfers->pace, record);
    call_bursts_follow(&transfers->bursts, record);
    timing_follow(&transfers->timing, record);
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    struct transfers *transfers = state;
    struct call_bursts *bursts = &transfers->bursts;
    record_cost_close(&transfers->record_cost);
    call_weights_settle(&transfers->call_weights);
    if (bursts->stage != CALLS_EXACT)
        return call_bursts_tick(bursts, now, next_ns);
    /* Fewer stacks may be enough, and leave the counts exact. */
    if (overhead_is_exceeded(&bursts->overhead, now) && transfers->pace.adapts &&
        !transfers->sampler->plan.sources[SOURCE_STACK].hz) {
        transfers->pace.allowance.overdrawn = true;
        bursts->overhead.paid_until_ns = now + NS_PER_SECOND / 2;
    }
    TRY(pace_keep(&transfers->pace, now));
    return call_bursts_tick(bursts, now, next_ns);
}

static void note_totals(const struct transfers *transfers, enum direction direction)
{
    AUTO(buffer_release) struct buffer note = { 0 };
    const struct transfer_totals *totals = &transfers->totals[direction];
    uint64_t calls = llround(totals->calls), bytes = llround(totals->bytes);
    buffer_printf(&note, "%s %s", directions[direction].verb,
                  transfers->bursts.estimated_ns ? "about " : "");
    spell_grouped(&note, (double)bytes);
    buffer_add_text(&note, bytes == 1 ? " byte in " : " bytes in ");
    spell_grouped(&note, (double)calls);
    buffer_add_text(&note, calls == 1 ? " call" : " calls");
    if (totals->failed >= 1) {
        buffer_add_text(&note, ", of which ");
        spell_grouped(&note, round(totals->failed));
        buffer_add_text(&note, " failed");
    }
    if (calls)
        queue_note(transfers->sampler->queue, "%s.", buffer_text(&note));
}

static void finish(void *state, uint64_t end_ns)
{
    struct transfers *transfers = state;
    struct queue *queue = transfers->sampler->queue;
    call_bursts_finish(&transfers->bursts, end_ns);
    if (transfers->messages && !transfers->timed)
        queue_note(queue,
                   "The bytes of sendmmsg() and recvmmsg() are estimates: they are read from "
                   "the caller's memory a moment after each call.");
    for (enum direction direction = 0; direction < DIRECTIONS; direction++)
        note_totals(transfers, direction);
    call_weights_close(&transfers->call_weights);
    if (transfers->timed)
        timing_finish(&transfers->timing, queue, end_ns);
    if (transfers->timing.latency.unpaired)
        queue_note(queue, "Calls that had not returned by the end have no time here; kind=offcpu "
                          "shows them.");
    if (transfers->sampler->drainer.lost.in_rings && !transfers->bursts.estimated_ns)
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
