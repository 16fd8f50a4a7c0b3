#include "sampler/drainer.h"

#include "base/clock.h"
#include "sampler/tracker_feed.h"
#include "sampler/tracker_follow.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

enum {
    HOLDER_PATIENCE_MS = 20,
    FEW_RECORDS = 64,
    STACK_START_MARGIN = 128, /* a loader that is run as a command drops arguments */
};

/* Where the drainer is in one ring. */
struct reading {
    size_t ring;
    uint64_t head;
    struct ring_record next;
};

/* Returns where to put the sample's bytes, or NULL if it is lost. */
static void *queue_sample(struct drainer *drainer, const struct sample *sample)
{
    const struct tracked_process *process = map_pointer(&drainer->tracker->processes, sample->pid);
    bool understood =
        sample->flags & SAMPLE_ANONYMOUS ||
        (process && process->told && (process->admitted || sample->flags & SAMPLE_OF_OUTSIDER));
    void *room = understood ? queue_add(drainer->queue, FEED_SAMPLE, sample_size(sample)) : NULL;
    drainer->lost.in_queue += !room;
    return room;
}

static void decide_hold(struct drainer *drainer, struct hold *hold, bool complete)
{
    struct sample *sample = hold->sample;
    if (complete && hold_was_exact(hold)) {
        sample->stack_bytes += hold->deep_bytes;
        sample->far_bytes = hold->far_bytes;
        sample->far_start = hold->far_start;
        sample->capture_bytes = hold->capture_bytes;
    }
    void *room = queue_sample(drainer, sample);
    if (room)
        memcpy(room, sample, sample_size(sample));
    hold_free(hold);
}

/* Decides the holds that ended before `time_ns`, and gives up on those of `changing_pid`. */
static void decide_holds(struct drainer *drainer, uint64_t time_ns, pid_t changing_pid)
{
    size_t kept = 0;
    ARRAY_EACH (hold, &drainer->undecided) {
        bool complete = (*hold)->end_ns < time_ns;
        if (complete || (*hold)->sample->pid == changing_pid)
            decide_hold(drainer, *hold, complete);
        else
            drainer->undecided.items[kept++] = *hold;
    }
    drainer->undecided.count = kept;
}

static bool admit(struct drainer *drainer, struct sample *sample)
{
    if (sample->kernel_depth && sample->kernel_depth >= drainer->events->allowed.kernel_depth)
        sample->flags |= SAMPLE_KERNEL_CUT;
    if (!tracker_admit_sample(drainer->tracker, sample))
        return false;
    if (drainer->holders && holders_want_memory(drainer->holders, sample))
        tracker_open_memory(drainer->tracker, tracker_find(drainer->tracker, sample->pid));
    /* Other stacks have neighbours, so their copies are often full anyway. */
    drainer->met_deep_stack |= sample->tid == sample->pid &&
                               sample->stack_bytes == SAMPLE_STACK_BYTES &&
                               sample->user.value[REGISTER_SP] >= FIRST_STACK_LOWEST_ADDRESS;
    return true;
}

uint32_t drainer_keep(struct drainer *drainer, struct sample *sample)
{
    drainer->last_kept = drainer->last_kept % UINT32_MAX + 1;
    sample->weight = 0;
    return sample->kept = drainer->last_kept;
}

uint32_t drainer_keep_own(struct drainer *drainer, struct sample *sample)
{
    if (!admit(drainer, sample))
        return 0;
    drainer_keep(drainer, sample);
    void *room = queue_sample(drainer, sample);
    if (room)
        memcpy(room, sample, sample_size(sample));
    return room ? sample->kept : 0;
}

/* The worker must have a sample before it hears more of it. */
static void hurry_hold(struct drainer *drainer, uint32_t kept)
{
    ARRAY_EACH (hold, &drainer->undecided) {
        if ((*hold)->sample->kept == kept) {
            decide_hold(drainer, *hold, false);
            *hold = drainer->undecided.items[--drainer->undecided.count];
            return;
        }
    }
}

void drainer_charge(struct drainer *drainer, struct feed_charge charge)
{
    if (!charge.kept)
        return;
    hurry_hold(drainer, charge.kept);
    drainer->lost.in_queue +=
        !queue_put(drainer->queue, FEED_CHARGE, &charge, sizeof(charge), NULL);
}

void drainer_discard(struct drainer *drainer, uint32_t kept)
{
    if (!kept)
        return;
    hurry_hold(drainer, kept);
    queue_put(drainer->queue, FEED_DISCARD, &kept, sizeof(kept), NULL);
}

static bool is_within_job(const struct drainer *drainer, uint64_t time_ns)
{
    return time_ns >= drainer->start_ns && time_ns < drainer->end_ns;
}

/* The facts of the event that wrote the record, or NULL if another event has written it too. */
static const struct event_facts *original_event(struct drainer *drainer,
                                                const struct reading *reading)
{
    const struct events *events = drainer->events;
    const struct event_facts *event = events_facts(events, reading->next.by.event_id);
    if (event && event->is_listed)
        return event;
    if (!event || event->source == PLAN_MAX_SOURCES || !events_stand_by(events, &reading->next))
        return NULL;
    drainer->tracker->threads.retired_id = events->retired_id;
    size_t stream = event->source * events->ring_count + reading->ring;
    return tracker_is_original(drainer->tracker, &reading->next, stream) ? event : NULL;
}

/* Returns whether the worker is to have it. */
static bool take_sample(struct drainer *drainer, const struct reading *reading, bool held,
                        struct ring_sample *out)
{
    const struct ring_record *record = &reading->next;
    const struct event_facts *event =
        is_within_job(drainer, record->by.time_ns) ? original_event(drainer, reading) : NULL;
    if (!event)
        return false;
    if (!ring_read_sample(&drainer->events->rings[reading->ring], record, event->sample_type,
                          out)) {
        drainer->lost.in_rings++;
        return false;
    }
    if (event->is_listed)
        return drainer->kind->listed_sample(drainer->kind_state,
                                            &(struct taken){ out, event, reading->ring, held });
    out->sample.flags |= event->at_switch ? SAMPLE_AT_SWITCH : 0;
    /* The idle task is 0 as well, but has no user mode. */
    drainer->foreign += !record->by.pid && out->sample.user.known;
    if (!(event->sample_type & PERF_SAMPLE_PERIOD))
        out->sample.weight = event->period;
    return admit(drainer, &out->sample) &&
           (!drainer->kind->sample ||
            drainer->kind->sample(drainer->kind_state,
                                  &(struct taken){ out, event, reading->ring, held }));
}

static void weigh_sample_after_end(struct drainer *drainer, const struct reading *reading)
{
    const struct event_facts *event = original_event(drainer, reading);
    struct ring_sample read;
    if (event && ring_read_sample(&drainer->events->rings[reading->ring], &reading->next,
                                  event->sample_type, &read))
        drainer->weight_after_end +=
            event->sample_type & PERF_SAMPLE_PERIOD ? read.sample.weight : event->period;
}

/* The kernel's copy of a first stack goes on through the environment, and a random gap before it:
 * often several times the frames themselves. */
static void trim_stack(const struct drainer *drainer, struct sample *sample)
{
    const struct tracked_process *process = tracker_find(drainer->tracker, sample->pid);
    uint64_t used = process ? process->stack_start - sample->user.value[REGISTER_SP] : UINT64_MAX;
    if (used < sample->stack_bytes)
        sample->stack_bytes = MIN(sample->stack_bytes, roundup(used, 8) + STACK_START_MARGIN);
}

static void handle_sample(struct drainer *drainer, const struct reading *reading)
{
    const struct ring *ring = &drainer->events->rings[reading->ring];
    struct hold *hold = drainer->holders
                            ? holders_take(drainer->holders, reading->ring, reading->next.position)
                            : NULL;
    if (reading->next.by.time_ns >= drainer->end_ns)
        weigh_sample_after_end(drainer, reading);
    struct ring_sample taken;
    bool wanted = take_sample(drainer, reading, hold, &taken);
    if (wanted && hold && hold->room_bytes == sample_size(&taken.sample)) {
        ring_copy_sample(ring, &taken, hold->sample);
        *ARRAY_PUSH(&drainer->undecided) = hold;
        return;
    }
    hold_free(hold);
    if (!wanted)
        return;
    trim_stack(drainer, &taken.sample);
    void *room = queue_sample(drainer, &taken.sample);
    if (room)
        ring_copy_sample(ring, &taken, room);
}

static void handle_throttling(struct drainer *drainer, const struct ring_record *record,
                              struct cursor body)
{
    cursor_bytes(&body, 16); /* the time and the original event */
    uint64_t event = cursor_u64(&body), since = map_number(&drainer->throttled_since, event);
    bool begins = record->header.type == PERF_RECORD_THROTTLE;
    map_set_number(&drainer->throttled_since, event, begins ? record->by.time_ns : 0);
    /* The kernel relents at its next tick, but says so only when the thread next runs. */
    if (!begins && since)
        drainer->lost.throttled +=
            MIN(record->by.time_ns - since, 10 * NS_PER_MS) / drainer->events->plan->period_ns;
}

double drainer_sample_share(const struct drainer *drainer)
{
    return drainer->recent.records > 0 ? drainer->recent.samples / drainer->recent.records : 1;
}

void drainer_lose_records(struct drainer *drainer, uint64_t records)
{
    double share = drainer_sample_share(drainer);
    drainer->lost.records += records;
    if (!drainer->losses_are_estimated)
        drainer->lost.in_rings += MAX((uint64_t)llround((double)records * share), records > 0);
}

static void handle_other(struct drainer *drainer, const struct reading *reading)
{
    const struct ring_record *record = &reading->next;
    uint64_t space[(PATH_MAX + 128) / 8];
    struct cursor body =
        ring_body(&drainer->events->rings[reading->ring], record, space, sizeof(space));
    struct cursor whole_body = body;
    bool is_news = record->header.type == PERF_RECORD_LOST || original_event(drainer, reading);
    switch (record->header.type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        ARRAY_EACH (hold, &drainer->undecided)
            hold_note_switch(*hold, record);
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&body); /* the event */
        drainer_lose_records(drainer,
                             record->by.time_ns >= drainer->start_ns ? cursor_u64(&body) : 0);
        drainer->tracker->records_lost = true;
        /* The switch that would prove a hold late may be among them. */
        ARRAY_EACH (hold, &drainer->undecided)
            (*hold)->ran_again = true;
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        handle_throttling(drainer, record, body);
        break;
    default:
        if (record->header.type == PERF_RECORD_COMM &&
            record->header.misc & PERF_RECORD_MISC_COMM_EXEC)
            decide_holds(drainer, record->by.time_ns, record->by.pid);
        if (is_news)
            tracker_follow(drainer->tracker, record, body);
        drainer->exits += is_news && record->header.type == PERF_RECORD_EXIT;
    }
    if (is_news && drainer->kind->record && is_within_job(drainer, record->by.time_ns))
        drainer->kind->record(drainer->kind_state, record, whole_body, reading->ring);
}

/* Restores a heap of readings, earliest on top, after the one at `at` has changed. */
static void sift_down(struct reading *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].next.by.time_ns < heap[child].next.by.time_ns;
        if (heap[at].next.by.time_ns <= heap[child].next.by.time_ns)
            break;
        struct reading parent = heap[at];
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static size_t begin_readings(struct drainer *drainer, struct reading *heap)
{
    size_t count = 0;
    drainer->fullest_percent = 0;
    for (size_t i = 0; i < drainer->events->ring_count; i++) {
        const struct ring *ring = &drainer->events->rings[i];
        uint64_t tail = ring_tail(ring), head = ring_head(ring);
        heap[count] = (struct reading){ .ring = i, .head = head };
        count += ring_peek(ring, tail, head, &heap[count].next);
        drainer->fullest_percent = MAX(drainer->fullest_percent, (head - tail) * 100 / ring->size);
    }
    for (size_t at = count; at--;)
        sift_down(heap, count, at);
    return count;
}

static bool must_wait_for_holder(const struct drainer *drainer, const struct reading *reading,
                                 uint64_t now)
{
    return reading->next.header.type == PERF_RECORD_SAMPLE && drainer->holders &&
           holders_busy_with(drainer->holders, reading->ring, reading->next.position) &&
           now - reading->next.by.time_ns < HOLDER_PATIENCE_MS * NS_PER_MS;
}

static void advance(struct drainer *drainer, uint64_t time_ns)
{
    decide_holds(drainer, time_ns, -1);
    if (drainer->kind->advance && time_ns >= drainer->start_ns)
        drainer->kind->advance(drainer->kind_state, MIN(time_ns, drainer->end_ns));
}

/* Most records of a job that holds threads are such. */
static bool is_needless_switch(const struct drainer *drainer, const struct ring_record *record)
{
    return ring_is_switch(record) && !drainer->undecided.count &&
           (!drainer->kind->record || drainer->kind->has_rate);
}

static void handle_record(struct drainer *drainer, const struct reading *reading)
{
    ring_prefetch_after(&drainer->events->rings[reading->ring], &reading->next, reading->head);
    advance(drainer, reading->next.by.time_ns);
    if (reading->next.header.type == PERF_RECORD_SAMPLE)
        handle_sample(drainer, reading);
    else
        handle_other(drainer, reading);
}

void drainer_drain(struct drainer *drainer)
{
    /* Whatever led to a record from before now was written before now, on any CPU. */
    uint64_t now = clock_monotonic_ns(), horizon = now;
    if (!drainer->readings)
        drainer->readings = xcalloc(drainer->events->ring_count, sizeof(*drainer->readings));
    struct reading *heap = drainer->readings;
    if (drainer->recent.records > FEW_RECORDS) {
        drainer->recent.records /= 2;
        drainer->recent.samples /= 2;
    }
    for (size_t count = begin_readings(drainer, heap); count && heap->next.by.time_ns <= now;) {
        if (must_wait_for_holder(drainer, heap, now)) {
            horizon = heap->next.by.time_ns;
            break;
        }
        struct ring *ring = &drainer->events->rings[heap->ring];
        drainer->recent.records += heap->next.header.type != PERF_RECORD_LOST;
        drainer->recent.samples += heap->next.header.type == PERF_RECORD_SAMPLE;
        if (!is_needless_switch(drainer, &heap->next))
            handle_record(drainer, heap);

        uint64_t position = heap->next.position + heap->next.header.size;
        ring_release(ring, position);
        if (!ring_peek(ring, position, heap->head, &heap->next))
            *heap = heap[--count];
        sift_down(heap, count, 0);
    }
    advance(drainer, horizon);
    if (horizon == now)
        events_forget_closed(drainer->events);
    ARRAY_EACH (hold, &drainer->undecided)
        horizon = MIN(horizon, (*hold)->sample->time_ns);
    drainer->drained_ns = horizon;
}

void drainer_finish(struct drainer *drainer)
{
    drainer_drain(drainer);
    decide_holds(drainer, UINT64_MAX, -1);
}

void drainer_release(struct drainer *drainer)
{
    ARRAY_EACH (hold, &drainer->undecided)
        hold_free(*hold);
    free(drainer->undecided.items);
    free(drainer->readings);
    map_release(&drainer->throttled_since);
}
