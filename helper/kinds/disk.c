/* kind=disk: the bytes that go to and from block devices, and the time that the requests take.
 *
 * A read or a direct write has the stack that queued it. A buffered write reaches the device later,
 * mostly from a thread of the kernel, so it is counted as its pages are dirtied. */
#include "base/spell.h"
#include "base/text.h"
#include "kinds/allowance.h"
#include "kinds/disk/dirty_pages.h"
#include "kinds/disk/lower_devices.h"
#include "kinds/overhead.h"
#include "model/frame.h"
#include "perf/tracefs.h"

#include <ctype.h>
#include <math.h>

#define QUEUE_EVENT "block:block_bio_queue"
#define DIRTY_EVENT "writeback:writeback_dirty_folio"
#define OLD_DIRTY_EVENT "writeback:writeback_dirty_page" /* before Linux 5.15 */

/* The second is for devices without a queue of their own, such as those of LVM. */
static const char *const completion_events[] = { "block:block_rq_complete",
                                                 "block:block_bio_complete" };

enum source {
    SOURCE_QUEUE,
    SOURCE_DIRTY,
    SOURCES
};

enum {
    SECTOR_BYTES = 512,
    CHARGE_MS = 100,
    BURST_MS = 500,
    REVIEW_MS = 2000,
    LONGEST_REQUEST_SECONDS = 30,
    BLIND_MS = 200, /* without completions, when there are too many */
};

struct range_fields {
    uint16_t id;
    unsigned device, sector, sectors;
};

/* One source's stacks are taken at every event, or at one in its period. */
struct stack_pace {
    struct allowance allowance;
    uint64_t events, since_ns;
};

struct disk {
    struct sampler *sampler;
    struct range_fields queued, completed[COUNT_OF(completion_events)];
    unsigned operation_at, backing_at, inode_at, index_at;
    struct stack_pace paces[SOURCES];
    struct lower_devices lower;
    struct block_requests requests;
    struct dirty_pages dirty;

    event_list completions;
    struct overhead completion_cost;
    uint64_t blind_until_ns; /* 0 while completions are seen */

    uint64_t charged_ns, odd_ns, read_bytes;
    bool was_sampled;
    struct {
        double bytes, samples;
    } recent;
    unsigned random;
};

static struct error *find_range_fields(const char *event, struct range_fields *out)
{
    uint64_t id;
    TRY(tracefs_id(event, &id));
    out->id = id;
    TRY(tracefs_sized_field(event, "dev", sizeof(uint32_t), &out->device));
    TRY(tracefs_field(event, "sector", &out->sector));
    return tracefs_sized_field(event, "nr_sector", sizeof(uint32_t), &out->sectors);
}

static struct block_range read_range(struct cursor raw, const struct range_fields *fields)
{
    return (struct block_range){ tracefs_u32(raw, fields->device),
                                 tracefs_value(raw, fields->sector),
                                 tracefs_u32(raw, fields->sectors) };
}

static struct error *add_source(struct disk *disk, const char *name, uint64_t id)
{
    struct sampler *sampler = disk->sampler;
    struct event_source source = { name,
                                   PERF_TYPE_TRACEPOINT,
                                   id,
                                   .period = sampler->request->period ?: 1,
                                   .stack = true,
                                   .raw = true,
                                   .both_modes = true };
    TRY(attributes_check(&source, &sampler->plan));
    disk->paces[sampler->plan.source_count].allowance.burst_ns = BURST_MS * NS_PER_MS;
    plan_add(&sampler->plan, source);
    return NULL;
}

static struct error *add_dirty_source(struct disk *disk)
{
    uint64_t id;
    AUTO(error_free) struct error *old_err = tracefs_id(OLD_DIRTY_EVENT, &id);
    const char *event = old_err ? DIRTY_EVENT : OLD_DIRTY_EVENT;
    TRY(tracefs_id(event, &id));
    TRY(tracefs_sized_field(event, "name", 0, &disk->backing_at));
    TRY(tracefs_field(event, "ino", &disk->inode_at));
    TRY(tracefs_field(event, "index", &disk->index_at));
    return add_source(disk, "pages that become dirty", id);
}

static void charge_request(void *state, const struct block_request *request, uint64_t took_ns)
{
    struct disk *disk = state;
    uint64_t bytes = (uint64_t)request->range.sectors * SECTOR_BYTES * request->stands_for;
    uint64_t all_ns = took_ns * request->stands_for + disk->odd_ns,
             time_ns = request->queued_ns + took_ns;
    disk->odd_ns = all_ns % NS_PER_US;
    disk->read_bytes += request->writes ? 0 : bytes;
    enum charge_reason reason = !bytes ? CHARGE_SYNC : request->writes ? CHARGE_WRITE : CHARGE_READ;
    drainer_charge(&disk->sampler->drainer,
                   (struct feed_charge){ request->kept, reason, time_ns, time_ns, .weight = bytes,
                                         .second = all_ns - disk->odd_ns, .count = 1 });
    drainer_discard(&disk->sampler->drainer, request->kept);
}

static struct error *plan(struct sampler *sampler, void **state)
{
    struct disk *disk = *state = xmalloc(sizeof(*disk));
    *disk = (struct disk){ sampler, .lower.root = "/sys", .requests = { charge_request, disk },
                           .dirty.sampler = sampler,
                           .completion_cost = overhead_of(sampler->request->overhead) };
    struct event_plan *plan = &sampler->plan;
    /* The kernel's frames tell a direct write from the writing back of pages. */
    plan->stacks = plan->stacks == STACKS_USER ? STACKS_BOTH : plan->stacks;
    plan->bursty = true;
    plan->period_ns = MIN(plan->period_ns, NS_PER_SECOND / ALLOWED_PER_SECOND);
    TRY(find_range_fields(QUEUE_EVENT, &disk->queued));
    TRY(tracefs_sized_field(QUEUE_EVENT, "rwbs", 0, &disk->operation_at));
    for (size_t i = 0; i < COUNT_OF(completion_events); i++)
        TRY(find_range_fields(completion_events[i], &disk->completed[i]));
    TRY(add_source(disk, "requests to block devices", disk->queued.id));
    return sampler->request->io == IO_READ ? NULL : add_dirty_source(disk);
}

static void release(void *state)
{
    struct disk *disk = state;
    events_close_list(disk->sampler->events, &disk->completions);
    lower_devices_release(&disk->lower);
    block_requests_release(&disk->requests);
    dirty_pages_release(&disk->dirty);
    free(disk);
}

static const char *describe(const void *state)
{
    const struct disk *disk = state;
    return disk->sampler->request->period
               ? NULL
               : "when requests or pages come too fast, only one in so many is taken";
}

/* A request completes in an interrupt, whoever is running. */
static struct error *prepare(void *state)
{
    struct disk *disk = state;
    for (size_t i = 0; i < COUNT_OF(completion_events); i++)
        TRY(events_open_list(disk->sampler->events,
                             &(struct event_source){ "completions of requests",
                                                     PERF_TYPE_TRACEPOINT, disk->completed[i].id,
                                                     .period = 1, .raw = true, .both_modes = true },
                             &disk->completions));
    events_switch_list(&disk->completions, true);
    return NULL;
}

static bool take_completion(void *state, const struct taken *taken)
{
    struct disk *disk = state;
    struct cursor raw = cursor_over(taken->data->raw, taken->data->raw_bytes), head = raw;
    uint64_t time_ns = taken->data->sample.time_ns;
    const struct range_fields *fields =
        &disk->completed[cursor_u16(&head) != disk->completed[0].id];
    overhead_spend(&disk->completion_cost, time_ns, OVERHEAD_RECORD_NS);
    block_requests_complete(&disk->requests, read_range(raw, fields), time_ns);
    return false;
}

static void note_bytes(struct disk *disk, uint64_t bytes)
{
    disk->recent.bytes = disk->recent.bytes * 0.99 + (double)bytes;
    disk->recent.samples = disk->recent.samples * 0.99 + 1;
}

static bool take_request(struct disk *disk, struct sample *sample, struct cursor raw)
{
    struct block_request request = { read_range(raw, &disk->queued), .queued_ns = sample->time_ns,
                                     .stands_for = sample->weight };
    cursor_seek(&raw, disk->operation_at);
    const char *operation = cursor_string(&raw);
    /* An F before the operation's letter asks for a flush first. */
    operation += operation[0] == 'F' && operation[1] && strchr("RWF", operation[1]);
    request.writes = *operation != 'R';
    if (!*operation || !strchr("RWF", *operation) ||
        disk->sampler->request->io == (request.writes ? IO_READ : IO_WRITE) ||
        lower_devices_have(&disk->lower, request.range))
        return false;
    if (request.writes) {
        sample->flags |= SAMPLE_OF_DISK_WRITE;
        dirty_pages_note_other_write(&disk->dirty, sample->tid);
    }
    note_bytes(disk, (uint64_t)request.range.sectors * SECTOR_BYTES * request.stands_for);
    request.kept = drainer_keep(&disk->sampler->drainer, sample);
    block_requests_add(&disk->requests, request);
    return true;
}

/* The name is a device's numbers. File systems that have no one device of their own give a word,
 * or a first number of 0. */
static bool is_on_disk(const char *backing)
{
    return (isdigit((unsigned char)*backing) && *backing != '0' && strchr(backing, ':')) ||
           text_starts_with(backing, "btrfs") || text_starts_with(backing, "bcachefs");
}

static bool take_dirty(struct disk *disk, struct sample *sample, struct cursor raw)
{
    struct dirtied folios = { tracefs_value(raw, disk->inode_at),
                              tracefs_value(raw, disk->index_at), sample->weight };
    cursor_seek(&raw, disk->backing_at);
    if (!is_on_disk(cursor_string(&raw))) {
        dirty_pages_note_other_write(&disk->dirty, sample->tid);
        return false;
    }
    note_bytes(disk, folios.stands_for * getpagesize());
    dirty_pages_add(&disk->dirty, sample, folios);
    return true;
}

static uint64_t allowed_rate(const struct disk *disk)
{
    return MAX(allowance_rate(disk->sampler, disk->sampler->drainer.holders) / SOURCES, 1);
}

static bool take_sample(void *state, const struct taken *taken)
{
    struct disk *disk = state;
    struct sample *sample = &taken->data->sample;
    struct cursor raw = cursor_over(taken->data->raw, taken->data->raw_bytes);
    struct stack_pace *pace = &disk->paces[taken->event->source];
    allowance_spend(&pace->allowance, sample->time_ns, allowed_rate(disk));
    pace->events += sample->weight;
    disk->was_sampled |= sample->weight > 1;
    return taken->event->source == SOURCE_QUEUE ? take_request(disk, sample, raw)
                                                : take_dirty(disk, sample, raw);
}

/* The samples that found a ring full are taken to have been like those before. */
static void take_record(void *state, const struct ring_record *record, struct cursor body,
                        size_t ring)
{
    (void)ring;
    struct disk *disk = state;
    struct drainer *drainer = &disk->sampler->drainer;
    if (record->header.type != PERF_RECORD_LOST || disk->recent.samples <= 0)
        return;
    cursor_u64(&body); /* the event */
    double samples = (double)cursor_u64(&body) * drainer_sample_share(drainer);
    struct sample bare = { record->by.time_ns, .pid = (pid_t)record->by.pid,
                           .tid = (pid_t)record->by.tid };
    uint32_t kept = tracker_find(drainer->tracker, bare.pid) ? drainer_keep_own(drainer, &bare) : 0;
    uint64_t bytes = llround(samples * disk->recent.bytes / disk->recent.samples);
    drainer_charge(drainer, (struct feed_charge){ kept, CHARGE_STACKLESS, bare.time_ns,
                                                  bare.time_ns, .weight = bytes, .count = 1 });
    drainer_discard(drainer, kept);
    for (size_t i = 0; i < SOURCES; i++)
        disk->paces[i].allowance.overdrawn |= disk->paces[i].events > 0;
}

/* It is a prime and changes, so that it does not fall into step with a loop. */
static uint64_t period_near(struct disk *disk, double least)
{
    if (least <= 1)
        return 1;
    uint64_t period = (uint64_t)(least * (1 + rand_r(&disk->random) % 64 / 256.0)) | 1;
    for (uint64_t factor = 3; factor * factor <= period; factor += 2) {
        if (period % factor == 0) {
            period += 2;
            factor = 1;
        }
    }
    return MAX(period, 3);
}

/* Returns whether the source's period has changed. */
static bool keep_pace(struct disk *disk, enum source which, uint64_t now)
{
    struct stack_pace *pace = &disk->paces[which];
    struct event_source *source = &disk->sampler->plan.sources[which];
    pace->since_ns = pace->since_ns ?: disk->sampler->drainer.start_ns;
    if (!pace->allowance.overdrawn && now < pace->since_ns + REVIEW_MS * NS_PER_MS)
        return false;
    double rate = (double)pace->events * NS_PER_SECOND / (double)MAX(now - pace->since_ns, 1);
    double least = 1.5 * rate / (double)allowed_rate(disk), old = (double)source->period;
    bool changes = pace->allowance.overdrawn || (source->period > 1 && least < old / 2);
    if (changes)
        source->period =
            period_near(disk, pace->allowance.overdrawn ? fmax(least, 2 * old) : least);
    *pace = (struct stack_pace){ .allowance.burst_ns = BURST_MS * NS_PER_MS, .since_ns = now };
    return changes;
}

static void keep_completions_cheap(struct disk *disk, uint64_t now)
{
    if (disk->blind_until_ns) {
        block_requests_give_up(&disk->requests, now, UINT64_MAX);
        if (now < disk->blind_until_ns)
            return;
        disk->blind_until_ns = 0;
        events_switch_list(&disk->completions, true);
    } else if (overhead_is_exceeded(&disk->completion_cost, now)) {
        events_switch_list(&disk->completions, false);
        disk->blind_until_ns = MAX(disk->completion_cost.paid_until_ns - NS_PER_SECOND / 2,
                                   now + BLIND_MS * NS_PER_MS);
    }
}

static struct error *tick(void *state, uint64_t now, uint64_t *next_ns)
{
    (void)next_ns;
    struct disk *disk = state;
    struct sampler *sampler = disk->sampler;
    keep_completions_cheap(disk, now);
    if (now >= disk->charged_ns + CHARGE_MS * NS_PER_MS) {
        disk->charged_ns = now;
        dirty_pages_charge(&disk->dirty, now, false);
        block_requests_give_up(&disk->requests,
                               now - MIN(LONGEST_REQUEST_SECONDS * NS_PER_SECOND, now), now);
    }
    bool changes = false;
    for (enum source which = 0; which < sampler->plan.source_count; which++)
        changes |= !sampler->request->period && sampler->request->overhead < 1 &&
                   keep_pace(disk, which, now);
    return changes ? sampler_reattach(sampler) : NULL;
}

static void finish(void *state, uint64_t end_ns)
{
    struct disk *disk = state;
    struct queue *queue = disk->sampler->queue;
    dirty_pages_charge(&disk->dirty, end_ns, true);
    block_requests_give_up(&disk->requests, UINT64_MAX, end_ns);
    if (disk->was_sampled)
        queue_note(queue, "The figures are estimates: only one in so many requests or pages was "
                          "taken. overhead=100%% takes every one, at a higher cost.");
    if (disk->requests.estimated * 100 > disk->requests.timed)
        queue_note(queue,
                   "The times of %.0f%% of the requests are estimates: their completions "
                   "were not seen, so they count as long as others on their devices took.",
                   100.0 * (double)disk->requests.estimated /
                       (double)(disk->requests.estimated + disk->requests.timed));
    if (disk->dirty.bytes)
        queue_note(queue, "Bytes under " FRAME_BUFFERED " count as their pages are dirtied, and "
                          "have no time: the kernel writes them later, unless they are deleted.");
}

const struct kind disk_kind = { "disk",
                                plan,
                                release,
                                describe,
                                .prepare = prepare,
                                .sample = take_sample,
                                .listed_sample = take_completion,
                                .record = take_record,
                                .tick = tick,
                                .finish = finish };
