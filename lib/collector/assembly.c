#include "collector/assembly.h"

#include "analysis/describe.h"
#include "base/clock.h"
#include "base/text.h"
#include "blocks/reader.h"
#include "collector/slowdown.h"

#include <inttypes.h>
#include <sys/param.h>

struct assembly *assembly_new(const struct request *request, struct detail detail)
{
    struct assembly *assembly = xcalloc(1, sizeof(*assembly));
    assembly->until_ns = UINT64_MAX;
    assembly->profile = profile_new();
    profile_recording(assembly->profile)->detail = detail;
    assembly->profile->recording->max_bytes = ASSEMBLY_MAX_BYTES;
    struct profile_info *info = &assembly->profile->info;
    info->kind = request->kind;
    info->hz = request_rate(request);
    string_replace(&info->count_name, request->event);
    string_replace(&info->name, request->name);
    string_replace(&info->title, request->title);
    string_replace(&info->colors, request->colors);
    return assembly;
}

void assembly_free(struct assembly *assembly)
{
    if (!assembly)
        return;
    profile_free(assembly->profile);
    block_ring_release(&assembly->recent);
    frame_table_release(&assembly->origins);
    free(assembly);
}

/* Of too many, the first and the latest are kept. */
static void add_note(struct assembly *assembly, const char *text)
{
    AUTO(free) char *note = xstrndup(text, ASSEMBLY_MAX_NOTE_BYTES);
    struct profile *profile = assembly->profile;
    size_t before = profile->notes.count;
    profile_note(profile, note);
    if (profile->notes.count > MAX(before, ASSEMBLY_MAX_NOTES)) {
        char **dropped = &profile->notes.items[ASSEMBLY_MAX_NOTES / 2];
        free(*dropped);
        memmove(dropped, dropped + 1,
                (--profile->notes.count - ASSEMBLY_MAX_NOTES / 2) * sizeof(*dropped));
        assembly->dropped_notes++;
    }
}

static void add_origin(struct assembly *assembly, const struct message *message)
{
    struct frame frame = { .function = { message->origin.frame,
                                         .module = { message->origin.path,
                                                     message->origin.build_id } },
                           .address = message->origin.address,
                           .flags = FRAME_IS_UNNAMED };
    if (frame_table_bytes(&assembly->origins) < ASSEMBLY_MAX_BYTES / 4)
        frame_table_add(&assembly->origins, &frame);
}

/* Where two builds have a frame of one name, it is better left unnamed than named after the wrong
 * one. */
static void apply_origins(struct assembly *assembly)
{
    struct recording *recording = assembly->profile->recording;
    size_t count = recording->frames.all.count;
    AUTO(free) frame_id *placed = xcalloc(count + 1, sizeof(*placed));
    for (frame_id id = 1; id < assembly->origins.all.count; id++) {
        struct frame origin = *frame_table_get(&assembly->origins, id);
        frame_id bare = frame_table_find(
            &recording->frames,
            &(struct frame){ .function.name = origin.function.name, .flags = FRAME_IS_UNNAMED });
        if (!bare || bare >= count)
            continue;
        const char *known =
            placed[bare]
                ? frame_table_get(&recording->frames, placed[bare])->function.module.build_id
                : NULL;
        if (placed[bare] && !text_equal(known ?: "", origin.function.module.build_id ?: ""))
            origin.function.module.build_id = NULL;
        placed[bare] = frame_table_add(&recording->frames, &origin);
    }
    recording_replace_frames(recording, placed);
}

enum flaw {
    FLAW_TRUNCATED = 1,
    FLAW_UNNAMED = 2,
    FLAW_LATE = 4,
};

static uint8_t flaws_of(const struct frame *frame)
{
    const char *name = frame->function.name;
    if (*name != '[' || frame->flags & FRAME_IS_COVERED)
        return 0;
    if (frame->flags & FRAME_IS_UNNAMED)
        return FLAW_UNNAMED;
    if (text_equal(name, FRAME_LATE) || text_equal(name, FRAME_UNREADABLE))
        return FLAW_LATE;
    return text_equal(name, FRAME_TRUNCATED) ? FLAW_TRUNCATED : 0;
}

static void count_samples(const struct block *block, struct quality *counted)
{
    AUTO(free) uint8_t *flaws = xcalloc(block->nodes.count, sizeof(*flaws));
    for (node_id id = 1; id < block->nodes.count; id++)
        flaws[id] = flaws[block->nodes.items[id].parent] |
                    flaws_of(&block->frames.items[block->nodes.items[id].name]);
    ARRAY_EACH (entry, &block->entries) {
        counted->samples += entry->count;
        counted->truncated += flaws[entry->leaf] & FLAW_TRUNCATED ? entry->count : 0;
        counted->unnamed += flaws[entry->leaf] & FLAW_UNNAMED ? entry->count : 0;
        counted->late += flaws[entry->leaf] & FLAW_LATE ? entry->count : 0;
    }
}

static void add_entries(struct recording *recording, const struct block *block, const char *job,
                        const char *host)
{
    AUTO(free) bool *needed = xcalloc(block->nodes.count, sizeof(*needed));
    ARRAY_EACH (entry, &block->entries)
        needed[entry->leaf] = true;
    nodes_need_parents(block->nodes.items, block->nodes.count, needed);
    recording_check_size(recording);
    AUTO(free)
    node_id *places = recording_add_stacks(
        recording, (struct node_copy){ block->nodes.items, block->nodes.count, .needed = needed },
        block->frames.items, block->frames.count);

    AUTO(buffer_release) struct buffer set = { 0 };
    AUTO(free) struct {
        const struct block_entry *entry;
        name_id labels;
    } *of_thread = xcalloc(block->threads.count, sizeof(*of_thread));
    bool has_labels = recording->detail.everything || recording->detail.labels;
    ARRAY_EACH (entry, &block->entries) {
        __auto_type latest = &of_thread[entry->thread];
        if (has_labels && !block_same_labels(block, entry, latest->entry))
            latest->labels =
                recording_labels(recording, block_labels(block, entry, job, host, &set));
        latest->entry = entry;
        recording_add(recording,
                      (struct recorded_sample){ places[entry->leaf], latest->labels, entry->count,
                                                entry->weight, entry->second });
    }
}

void assembly_add_block(struct assembly *assembly, const struct block *block, const char *job,
                        const char *host, struct quality *counted)
{
    struct profile *profile = assembly->profile;
    uint64_t before = counted->samples;
    if (block->entries.count) {
        add_entries(profile->recording, block, job, host);
        count_samples(block, counted);
    }
    profile->info.quality.samples += counted->samples - before;
    ARRAY_EACH (note, &block->notes)
        add_note(assembly, *note);
}

static struct error *add_packed(struct assembly *assembly, const struct block_head *head,
                                const char *job, struct quality *counted)
{
    AUTO(block_release) struct block block = { 0 };
    TRY(block_decode(head, assembly_frames_for(assembly->profile->recording->detail), &block));
    block_cut(&block, assembly->from_ns, assembly->until_ns);
    assembly_add_block(assembly, &block, job, assembly->profile->info.host, counted);
    assembly->profile->info.end_ns = MAX(assembly->profile->info.end_ns, head->end_ns);
    return NULL;
}

static struct error *add_stacks(struct assembly *assembly, struct cursor bytes)
{
    struct block_head head;
    TRY(block_read_head(bytes, &head));
    return add_packed(assembly, &head, assembly->profile->info.job, &(struct quality){ 0 });
}

static struct error *keep_block(struct assembly *assembly, const struct message *message)
{
    TRY(block_ring_add(&assembly->recent, message->block.data, message->block.size));
    struct recording **recording = &assembly->profile->recording;
    size_t max_bytes = (*recording)->max_bytes;
    /* The blocks have the stacks that came before them too. */
    if ((*recording)->samples.count) {
        recording_free(*recording);
        *recording = recording_new();
        (*recording)->max_bytes = max_bytes;
    }
    assembly->from_ns = message->time_ns;
    block_ring_trim(&assembly->recent, message->time_ns, max_bytes);
    return NULL;
}

static void add_recent(struct assembly *assembly)
{
    struct profile_info *info = &assembly->profile->info;
    struct quality counted = { 0 };
    assembly->slowdown = 0;
    ARRAY_EACH (kept, &assembly->recent.blocks) {
        const struct block_head *head = &(*kept)->head;
        AUTO(error_free) struct error *err = add_packed(assembly, head, head->job.id, &counted);
        counted.lost += err ? head->after.samples - head->before.samples : 0;
        counted.lost += head->after.lost - head->before.lost;
        assembly->slowdown = MAX(assembly->slowdown, head->slowdown);
        info->end_ns = MAX(info->end_ns, head->end_ns);
    }
    info->quality = counted;
    if (assembly->from_ns <= info->start_ns)
        return;
    if (info->latency)
        profile_note(assembly->profile, "The histogram is of the whole job.");
    info->start_ns = MIN(assembly->from_ns, info->end_ns);
    profile_notef(assembly->profile,
                  "This is the job's last %llu s; what came before is only in pmlogger's archives.",
                  (info->end_ns - info->start_ns) / NS_PER_SECOND);
}

static void set_quality(struct profile_info *info, const struct quality *totals)
{
    /* What the profile holds is counted here, whatever the collector has sent. */
    uint64_t samples = info->quality.samples;
    info->quality = *totals;
    info->quality.samples = samples;
}

struct error *assembly_add(struct assembly *assembly, const struct message *message)
{
    struct profile_info *info = &assembly->profile->info;
    switch (message->type) {
    case MESSAGE_STARTED:
        assembly->started = true;
        string_replace(&info->target, message->started.target);
        info->weight_per_count = message->started.weight_per_count;
        info->start_ns = info->end_ns = message->time_ns;
        break;
    case MESSAGE_STACKS:
        return add_stacks(assembly, message->block);
    case MESSAGE_PROGRESS:
    case MESSAGE_FINISHED:
        assembly->finished = message->type == MESSAGE_FINISHED;
        set_quality(info, &message->quality);
        info->end_ns = message->time_ns;
        break;
    case MESSAGE_NOTE:
        add_note(assembly, message->text);
        break;
    case MESSAGE_ORIGIN:
        add_origin(assembly, message);
        break;
    case MESSAGE_SLOWDOWN:
        assembly->slowdown = MAX(assembly->slowdown, message->slowdown);
        break;
    case MESSAGE_LATENCY:
        string_replace(&info->latency, message->text);
        break;
    case MESSAGE_BLOCK:
        return keep_block(assembly, message);
    case MESSAGE_PLAN:
        break;
    case MESSAGE_FAILED:
        return error_new(message->failure.kind, "%s", message->failure.text);
    }
    return NULL;
}

struct profile *assembly_take(struct assembly *assembly)
{
    if (assembly->recent.blocks.count)
        add_recent(assembly);
    if (assembly->slowdown > 1) {
        AUTO(free) char *note = slowdown_note(assembly->slowdown);
        profile_note(assembly->profile, note);
    }
    describe_limits(assembly->profile);
    if (assembly->origins.all.count)
        apply_origins(assembly);
    profile_show_recording(assembly->profile, NULL);
    if (assembly->dropped_notes)
        profile_notef(assembly->profile, "%" PRIu64 " more notes are left out.",
                      assembly->dropped_notes);
    return take(&assembly->profile);
}
