#include "kinds/waits/wake_events.h"

#include "base/file.h"
#include "kinds/allowance.h"
#include "kinds/waits/load.h"
#include "kinds/waits/tid_filter.h"
#include "monitor/client.h"
#include "perf/tracefs.h"
#include "sampler/tracker_outsiders.h"

#include <fcntl.h>

enum {
    UPDATE_MS = 500,
    SOONEST_UPDATE_MS = 10,
    BURST_MS = 250,
    QUIET_WAKES_A_SECOND = 5,
    /* Of other processes' new threads, in one period. Past it, the filter lists ours one by one. */
    MOST_STRANGE_WAKES = 200,

    /* In a tracepoint's common_flags. */
    FLAGS_AT = 2,
    IN_HARD_INTERRUPT = 0x08 | 0x40,
    IN_SOFT_INTERRUPT = 0x10,
};

enum group {
    ALWAYS,
    IN_TURN,
    IN_BURSTS,
    GROUPS
};

struct wake_group {
    event_list events;
    char *filter;
    struct allowance allowance;
    uint64_t on_since_ns; /* 0 while it is off */
};

struct watched_tid {
    enum group group;
    uint64_t since_ns;
};

struct wake_events {
    struct waits *waits;
    uint64_t id;
    unsigned woken_at;
    bool are_own, is_polling, were_held, lists_new_threads, has_news;
    struct wake_group groups[GROUPS];
    struct map watched; /* by tid */
    pid_t above;        /* the filter passes every later tid, unless this is 0 */
    uint64_t updated_ns, own_since_ns, rate;
    uint64_t burst_end_ns; /* of the latest; UINT64_MAX while it lasts */
    unsigned strange_wakes, random;
};

struct event_source wake_events_source(const struct wake_events *wakes)
{
    return (struct event_source){ "wake-ups",        PERF_TYPE_TRACEPOINT, wakes->id,
                                  .period = 1,       .stack = true,        .raw = true,
                                  .both_modes = true };
}

struct error *wake_events_new(struct waits *waits, struct wake_events **out)
{
    const struct sampler *sampler = waits->sampler;
    struct wake_events wakes = { waits, .are_own = sampler->arguments->restricted ||
                                                   !monitor_facts()->may_sample_cpus };
    TRY(tracefs_id(WAKING_TRACEPOINT, &wakes.id));
    TRY(tracefs_sized_field(WAKING_TRACEPOINT, "pid", sizeof(pid_t), &wakes.woken_at));
    TRY(tracefs_check_pids());
    struct event_source source = wake_events_source(&wakes);
    TRY(attributes_check(&source, &sampler->plan));
    *out = xmalloc(sizeof(wakes));
    **out = wakes;
    return NULL;
}

static void forget_watched(struct map *watched)
{
    MAP_EACH (entry, watched)
        free(entry->value.pointer);
    map_release(watched);
}

void wake_events_free(struct wake_events *wakes)
{
    if (!wakes)
        return;
    for (struct wake_group *group = wakes->groups; group < wakes->groups + GROUPS; group++) {
        events_close_list(wakes->waits->sampler->events, &group->events);
        free(group->filter);
    }
    forget_watched(&wakes->watched);
    free(wakes);
}

bool wake_events_are_own(const struct wake_events *wakes)
{
    return wakes->are_own;
}

bool wake_events_are_overdrawn(const struct wake_events *wakes)
{
    return !wakes->is_polling && wakes->groups[ALWAYS].allowance.overdrawn;
}

static void switch_group(struct wake_group *group, bool on)
{
    if (on != (group->on_since_ns != 0))
        events_switch_list(&group->events, on);
    group->on_since_ns = !on ? 0 : group->on_since_ns ?: clock_monotonic_ns();
}

void wake_events_set_burst(struct wake_events *wakes, bool under_way)
{
    if (under_way)
        wakes->own_since_ns = clock_monotonic_ns();
    /* Its last records are read after this, and need to know when it began. */
    struct wake_group *group = &wakes->groups[IN_BURSTS];
    events_switch_list(&group->events, under_way);
    group->on_since_ns = under_way ? clock_monotonic_ns() : group->on_since_ns;
    wakes->burst_end_ns = under_way ? UINT64_MAX : clock_monotonic_ns();
}

static void watch(struct map *watched, pid_t tid, struct watched_tid how)
{
    struct watched_tid *own = xmalloc(sizeof(*own));
    *own = how;
    free(map_remove(watched, tid));
    map_set_pointer(watched, tid, own);
}

/* The last number that the kernel has given to a thread. */
static pid_t last_tid(void)
{
    char text[128];
    const char *last =
        file_read_text(AT_FDCWD, "/proc/loadavg", text, sizeof(text)) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static void list_all(const struct sampler *sampler, pid_list *tids)
{
    pid_list own = { 0 };
    MAP_EACH (entry, &sampler->tracker->processes) {
        const struct tracked_process *process = tracker_find(sampler->tracker, (pid_t)entry->key);
        struct process_facts facts;
        AUTO(close)
        int dir = process && !sampler_owns(sampler, process->pid)
                      ? tracked_open_proc(process, process->pid, &facts)
                      : -1;
        own.count = 0;
        if (dir >= 0)
            scope_threads(&sampler->scope, dir, &own);
        ARRAY_EACH (tid, &own)
            *ARRAY_PUSH(tids) = *tid;
    }
    free(own.items);
}

static void group_polled(struct wake_events *wakes, const struct thread_table *table,
                         pid_list tids[GROUPS])
{
    ARRAY(const struct watched *) threads = { 0 };
    MAP_EACH (entry, &table->threads) {
        *ARRAY_PUSH(&threads) = entry->value.pointer;
        size_t other = rand_r(&wakes->random) % threads.count;
        threads.items[threads.count - 1] = threads.items[other];
        threads.items[other] = entry->value.pointer;
    }
    double spent[GROUPS] = { 0 }, most = (double)wakes->rate / 2;
    ARRAY_EACH (each, &threads) {
        double rate = (*each)->switches_a_second;
        enum group group =
            (*each)->is_measured && rate <= QUIET_WAKES_A_SECOND && spent[ALWAYS] + rate <= most
                ? ALWAYS
            : spent[IN_TURN] + rate <= most || (!tids[IN_TURN].count && rate <= 4 * most)
                ? IN_TURN
                : IN_BURSTS;
        spent[group] += rate;
        *ARRAY_PUSH(&tids[group]) = (*each)->files.tid;
    }
    free(threads.items);
}

/* The new events are on before the old ones go, so that no wake-up falls between them. */
static struct error *open_group(struct wake_events *wakes, enum group which, pid_list *tids,
                                const pid_list *unwanted)
{
    struct events *events = wakes->waits->sampler->events;
    struct wake_group *group = &wakes->groups[which];
    struct event_source source = wake_events_source(wakes);
    AUTO(free) char *filter = tids->count ? tid_filter_of(tids, unwanted, wakes->above) : NULL;
    bool is_same = filter && group->filter && !strcmp(filter, group->filter) &&
                   wakes->were_held == events->held;
    if (!is_same) {
        event_list opened = { 0 };
        source.filter = filter;
        if (filter)
            TRY(events_open_list(events, &source, &opened));
        events_switch_list(&opened, which != IN_BURSTS && group->on_since_ns);
        events_close_list(events, &group->events);
        group->events = opened;
        string_replace(&group->filter, filter);
    }
    if (which != IN_BURSTS)
        switch_group(group, true);
    group->allowance.burst_ns = BURST_MS * NS_PER_MS;
    return NULL;
}

static void renew_watched(struct wake_events *wakes, const pid_list tids[GROUPS])
{
    struct map watched = { 0 };
    uint64_t now = clock_monotonic_ns();
    for (enum group group = 0; group < GROUPS; group++) {
        ARRAY_EACH (tid, &tids[group]) {
            const struct watched_tid *old = map_pointer(&wakes->watched, *tid);
            bool goes_on = old && old->group != IN_BURSTS;
            watch(&watched, *tid, (struct watched_tid){ group, goes_on ? old->since_ns : now });
        }
    }
    forget_watched(&wakes->watched);
    wakes->watched = watched;
}

static struct error *reopen(struct wake_events *wakes, const struct thread_table *polled)
{
    struct sampler *sampler = wakes->waits->sampler;
    pid_list tids[GROUPS] = { 0 }, unwanted = { 0 };
    wakes->lists_new_threads |= wakes->strange_wakes > MOST_STRANGE_WAKES;
    /* First, as threads start while they are being listed. */
    wakes->above = polled || wakes->lists_new_threads ? 0 : last_tid();
    if (polled)
        group_polled(wakes, polled, tids);
    else
        list_all(sampler, &tids[ALWAYS]);
    *ARRAY_PUSH(&unwanted) = getpid();
    *ARRAY_PUSH(&unwanted) = sampler->worker;
    struct error *err = NULL;
    for (enum group group = GROUPS; group-- && !err;) {
        err = open_group(wakes, group, &tids[group], &unwanted);
        ARRAY_EACH (tid, &tids[group])
            *ARRAY_PUSH(&unwanted) = *tid;
    }
    /* The records of the old events are judged by the old list. */
    drainer_drain(&sampler->drainer);
    renew_watched(wakes, tids);
    for (enum group group = 0; group < GROUPS; group++)
        free(tids[group].items);
    free(unwanted.items);
    return err;
}

struct error *wake_events_update(struct wake_events *wakes, const struct thread_table *polled,
                                 uint64_t now)
{
    const struct events *events = wakes->waits->sampler->events;
    bool changes_way = wakes->is_polling != (polled != NULL);
    wakes->is_polling = polled;
    wakes->rate = MAX(load_allowed_switches(wakes->waits, 0), 1);
    if (changes_way || !wakes->own_since_ns)
        wakes->own_since_ns = now;
    for (enum group which = ALWAYS; which < IN_BURSTS; which++) {
        struct wake_group *group = &wakes->groups[which];
        if (polled && group->allowance.overdrawn && !changes_way)
            switch_group(group, false);
    }
    bool is_urgent = wakes->has_news || wakes->were_held != events->held ||
                     wakes->strange_wakes > MOST_STRANGE_WAKES;
    uint64_t pause_ms = changes_way ? 0 : is_urgent ? SOONEST_UPDATE_MS : UPDATE_MS;
    if (wakes->are_own || now < wakes->updated_ns + pause_ms * NS_PER_MS)
        return NULL;
    for (enum group which = ALWAYS; which < IN_BURSTS; which++)
        wakes->groups[which].allowance = (struct allowance){ .burst_ns = BURST_MS * NS_PER_MS };
    wakes->has_news = false;
    TRY(reopen(wakes, polled));
    wakes->were_held = events->held;
    wakes->strange_wakes = 0;
    wakes->updated_ns = now;
    return NULL;
}

void wake_events_follow(struct wake_events *wakes, const struct ring_record *record,
                        struct cursor body)
{
    if (record->header.type != PERF_RECORD_FORK || wakes->are_own || wakes->is_polling)
        return;
    pid_t pid = cursor_u32(&body);
    cursor_u32(&body); /* the parent */
    pid_t tid = cursor_u32(&body);
    if (!proc_scan_wants(&wakes->waits->proc_scan, pid, tid) || map_pointer(&wakes->watched, tid))
        return;
    if (wakes->above && tid > wakes->above)
        watch(&wakes->watched, tid, (struct watched_tid){ ALWAYS, record->by.time_ns });
    else
        wakes->has_news = true;
}

static uint64_t watched_since(const struct wake_events *wakes, const struct watched_tid *watched,
                              uint64_t time_ns)
{
    return MAX(watched->since_ns, wakes->groups[watched->group].on_since_ns ?: time_ns);
}

/* A waker outside the target is never watched, and is taken not to wait for the same locks. */
static uint64_t waker_watched_since(const struct wake_events *wakes, const struct sample *sample)
{
    const struct watched_tid *waker = map_pointer(&wakes->watched, sample->tid);
    if (!waker)
        return sample->watched_ns;
    return waker->group == IN_BURSTS && sample->time_ns > wakes->burst_end_ns
               ? sample->time_ns
               : watched_since(wakes, waker, sample->time_ns);
}

/* Returns false if the woken thread is none of the job's. */
static bool note_woken(struct wake_events *wakes, struct sample *sample)
{
    const struct watched_tid *watched = map_pointer(&wakes->watched, sample->woken);
    wakes->strange_wakes += !watched && wakes->above && sample->woken > wakes->above;
    struct wake_group *group = &wakes->groups[watched ? watched->group : ALWAYS];
    allowance_spend(&group->allowance, sample->time_ns, wakes->rate);
    if (watched)
        sample->watched_ns = watched_since(wakes, watched, sample->time_ns);
    if (watched && watched->group != ALWAYS)
        sample->waker_watched_ns = waker_watched_since(wakes, sample);
    return watched;
}

bool wake_events_sample(struct wake_events *wakes, const struct taken *taken)
{
    struct sampler *sampler = wakes->waits->sampler;
    struct sample *sample = &taken->data->sample;
    struct cursor raw = cursor_over(taken->data->raw, taken->data->raw_bytes);
    cursor_seek(&raw, FLAGS_AT);
    uint8_t flags = cursor_u8(&raw);
    cursor_seek(&raw, wakes->woken_at);
    sample->woken = (pid_t)cursor_u32(&raw);
    sample->weight = 0;
    sample->flags |= (flags & IN_HARD_INTERRUPT ? SAMPLE_IN_INTERRUPT : 0) |
                     (flags & IN_SOFT_INTERRUPT ? SAMPLE_IN_SOFT_INTERRUPT : 0);
    if (sample->woken <= 0)
        return false;
    if (wakes->are_own) {
        sample->watched_ns = wakes->own_since_ns;
        sample->waker_watched_ns = wakes->is_polling ? wakes->own_since_ns : 0;
        return !(flags & IN_HARD_INTERRUPT);
    }
    if (!note_woken(wakes, sample))
        return false;
    if (!(flags & IN_HARD_INTERRUPT) && !sampler_owns(sampler, sample->pid) &&
        tracker_admit_waker(sampler->tracker, sample))
        return true;
    /* The kernel's frames stay only to tell an interrupt by. */
    sample->flags |= SAMPLE_ANONYMOUS;
    sample->pid = sample->tid = 0;
    sample->user = (struct registers){ 0 };
    sample->stack_bytes = 0;
    if (!(flags & (IN_HARD_INTERRUPT | IN_SOFT_INTERRUPT)))
        sample->kernel_depth = 0;
    return true;
}
