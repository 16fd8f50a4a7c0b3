#include "collector/assembly.h"

#include "base/clock.h"
#include "collector/slowdown.h"
#include "model/frame.h"

#include <inttypes.h>
#include <sys/param.h>

struct assembly *assembly_new(const struct request *request)
{
    struct assembly *assembly = xcalloc(1, sizeof(*assembly));
    assembly->max_bytes = ASSEMBLY_MAX_BYTES;
    assembly->profile = profile_new();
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
    free(assembly);
}

static bool is_full(const struct assembly *assembly)
{
    return profile_bytes(assembly->profile) > assembly->max_bytes;
}

/* Sets *node to the end of the longest known start of `stack`. Returns whether that is all of it.
 */
static bool follow_known(const struct profile *profile, const char *stack, node_id *node)
{
    for (*node = PROFILE_ROOT;; stack++) {
        size_t length = strcspn(stack, ";");
        name_id name = names_find(profile->names, stack, length);
        node_id child = name || !length ? profile_find_child(profile, *node, name) : PROFILE_ROOT;
        if (child == PROFILE_ROOT)
            return false;
        *node = child;
        stack += length;
        if (!*stack)
            return true;
    }
}

static void add_past_limit(struct assembly *assembly, const struct stack_message *stack)
{
    struct profile *profile = assembly->profile;
    node_id node;
    if (!follow_known(profile, stack->stack, &node)) {
        name_id overflow = names_intern_text(profile->names, FRAME_OVERFLOW);
        /* Never one under another, or stacks that name this frame could grow the tree for ever. */
        if (profile->nodes.items[node].name != overflow)
            node = profile_child(profile, node, overflow);
        assembly->overflowed_samples += stack->count;
    }
    profile->nodes.items[node].weight += stack->weight;
}

static void add_stack(struct assembly *assembly, const struct stack_message *stack)
{
    struct profile *profile = assembly->profile;
    if (is_full(assembly))
        add_past_limit(assembly, stack);
    else
        profile_add_stack(profile, PROFILE_ROOT, stack->stack, strlen(stack->stack), stack->weight);
    profile->info.quality.samples += stack->count;
}

static void add_note(struct assembly *assembly, const char *text)
{
    AUTO(free) char *note = xstrndup(text, ASSEMBLY_MAX_NOTE_BYTES);
    struct profile *profile = assembly->profile;
    size_t before = profile->notes.count;
    profile_note(profile, note);
    if (profile->notes.count > MAX(before, ASSEMBLY_MAX_NOTES)) {
        free(profile->notes.items[--profile->notes.count]);
        assembly->dropped_notes++;
    }
}

static void add_origin(struct assembly *assembly, struct block_origin origin)
{
    if (!is_full(assembly))
        profile_set_origin(assembly->profile, origin.frame, origin.path, origin.build_id,
                           origin.address);
}

static bool is_truncated(const char *frames)
{
    return strstr(frames, FRAME_TRUNCATED) != NULL;
}

static bool is_unnamed(const char *frames)
{
    for (const char *at = frames; (at = strstr(at, "+0x")); at++)
        if (at[3 + strspn(at + 3, "0123456789abcdef")] == ']')
            return true;
    return strstr(frames, FRAME_UNKNOWN) != NULL;
}

void assembly_count(const char *stack, uint64_t count, struct quality *counted)
{
    counted->samples += count;
    counted->truncated += is_truncated(stack) ? count : 0;
    counted->unnamed += is_unnamed(stack) ? count : 0;
}

/* A node or a name of a block, and what it is in the profile. */
struct twin {
    uint32_t id;
    bool wanted, truncated, unnamed;
    uint64_t count, weight;
};

static struct twin name_twin(struct profile *profile, const char *name)
{
    return (struct twin){ .id = names_intern_text(profile->names, name),
                          .wanted = true,
                          .truncated = is_truncated(name),
                          .unnamed = is_unnamed(name) };
}

/* Tree to tree: spelling out each stack and splitting it again would take ten times as long. */
static void graft(struct profile *profile, const struct block *block, struct twin *twins,
                  struct quality *counted)
{
    const struct block_node *nodes = block->nodes.items;
    for (size_t i = block->nodes.count; --i;)
        twins[nodes[i].parent].wanted |= twins[i].wanted;
    AUTO(free) struct twin *names = xcalloc(block->names.count + 1, sizeof(*names));
    for (size_t i = 1; i < block->nodes.count; i++) {
        struct twin *twin = &twins[i], *parent = &twins[nodes[i].parent];
        struct twin *name = &names[nodes[i].name];
        if (!twin->wanted)
            continue;
        if (!name->wanted)
            *name = name_twin(profile, block->names.items[nodes[i].name]);
        twin->id = profile_child(profile, parent->id, name->id);
        twin->truncated = parent->truncated || name->truncated;
        twin->unnamed = parent->unnamed || name->unnamed;
        profile->nodes.items[twin->id].weight += twin->weight;
        profile->info.quality.samples += twin->count;
        counted->samples += twin->count;
        counted->truncated += twin->truncated ? twin->count : 0;
        counted->unnamed += twin->unnamed ? twin->count : 0;
    }
}

static void add_one_by_one(struct assembly *assembly, const struct block *block,
                           const struct twin *twins, struct quality *counted)
{
    AUTO(buffer_release) struct buffer text = { 0 };
    for (size_t i = 1; i < block->nodes.count; i++) {
        if (!twins[i].wanted)
            continue;
        struct stack_message stack = { .stack = block_stack_text(block, i, &text),
                                       .count = twins[i].count,
                                       .weight = twins[i].weight };
        add_stack(assembly, &stack);
        assembly_count(stack.stack, stack.count, counted);
    }
}

void assembly_add_block(struct assembly *assembly, const struct block *block,
                        struct entry_filter filter, struct quality *counted)
{
    AUTO(free) struct twin *twins = xcalloc(block->nodes.count, sizeof(*twins));
    for (size_t i = 0; i < block->entries.count; i++) {
        const struct block_entry *entry = &block->entries.items[i];
        struct stack_message stack = block_stack(block, entry);
        if (!filter.keeps(filter.context, i, entry->time_ns, &stack))
            continue;
        twins[entry->leaf].wanted = true;
        twins[entry->leaf].count += stack.count;
        twins[entry->leaf].weight += stack.weight;
    }
    if (is_full(assembly))
        add_one_by_one(assembly, block, twins, counted);
    else
        graft(assembly->profile, block, twins, counted);
    ARRAY_EACH (origin, &block->origins)
        add_origin(assembly, *origin);
    ARRAY_EACH (note, &block->notes)
        add_note(assembly, *note);
}

static struct error *keep_block(struct assembly *assembly, const struct message *message)
{
    TRY(block_ring_add(&assembly->recent, message->block.data, message->block.size));
    /* The blocks have the stacks that came before them too. */
    if (assembly->recent.blocks.count == 1)
        free(profile_take_nodes(assembly->profile));
    assembly->recent_from_ns = message->time_ns;
    block_ring_trim(&assembly->recent, message->time_ns, assembly->max_bytes);
    return NULL;
}

static bool is_recent(void *context, size_t index, uint64_t time_ns, struct stack_message *stack)
{
    (void)index, (void)stack;
    const struct assembly *assembly = context;
    return time_ns >= assembly->recent_from_ns;
}

static void add_recent(struct assembly *assembly)
{
    struct profile_info *info = &assembly->profile->info;
    struct quality counted = { 0 };
    assembly->slowdown = 0;
    ARRAY_EACH (kept, &assembly->recent.blocks) {
        const struct block_head *head = &(*kept)->head;
        AUTO(block_release) struct block block = { 0 };
        AUTO(error_free) struct error *err = block_decode(head, &block);
        if (err)
            counted.lost += head->after.samples - head->before.samples;
        else
            assembly_add_block(assembly, &block, (struct entry_filter){ is_recent, assembly },
                               &counted);
        counted.lost += head->after.lost - head->before.lost;
        counted.late += head->after.late - head->before.late;
        assembly->slowdown = MAX(assembly->slowdown, head->slowdown);
        info->end_ns = MAX(info->end_ns, head->end_ns);
    }
    /* The collector knows of unnamed frames that their spelling does not give away. */
    if (counted.samples == assembly->totals.samples) {
        counted.truncated = assembly->totals.truncated;
        counted.unnamed = assembly->totals.unnamed;
    }
    info->quality = counted;
    if (assembly->recent_from_ns <= info->start_ns)
        return;
    if (info->latency)
        profile_note(assembly->profile, "The histogram is of the whole job.");
    info->start_ns = MIN(assembly->recent_from_ns, info->end_ns);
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
    case MESSAGE_STACK:
        add_stack(assembly, &message->stack);
        info->end_ns = MAX(info->end_ns, message->time_ns);
        break;
    case MESSAGE_PROGRESS:
    case MESSAGE_FINISHED:
        assembly->finished = message->type == MESSAGE_FINISHED;
        assembly->totals = message->quality;
        set_quality(info, &message->quality);
        info->end_ns = message->time_ns;
        break;
    case MESSAGE_NOTE:
        add_note(assembly, message->text);
        break;
    case MESSAGE_ORIGIN:
        add_origin(assembly,
                   (struct block_origin){ message->origin.frame, message->origin.path,
                                          message->origin.build_id, message->origin.address });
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
    if (assembly->overflowed_samples)
        profile_notef(assembly->profile,
                      "The profile passed its limit of %zu MiB: the stacks of %" PRIu64
                      " samples are cut short at " FRAME_OVERFLOW
                      ". Profile less, or for less time.",
                      assembly->max_bytes >> 20, assembly->overflowed_samples);
    if (assembly->dropped_notes)
        profile_notef(assembly->profile, "%" PRIu64 " more notes are left out.",
                      assembly->dropped_notes);
    return take(&assembly->profile);
}
