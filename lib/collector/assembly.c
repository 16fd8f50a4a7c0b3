#include "collector/assembly.h"

#include "profile/frame.h"

#include <inttypes.h>
#include <sys/param.h>

struct assembly *assembly_new(const struct request *request)
{
    struct assembly *assembly = xcalloc(1, sizeof(*assembly));
    assembly->max_bytes = ASSEMBLY_MAX_BYTES;
    assembly->profile = profile_new();
    struct profile_info *info = &assembly->profile->info;
    info->kind = request->kind;
    info->hz = request->hz;
    string_replace(&info->name, request->name);
    string_replace(&info->title, request->title);
    string_replace(&info->colors, request->colors);
    return assembly;
}

void assembly_free(struct assembly *assembly)
{
    if (assembly)
        profile_free(assembly->profile);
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
    if (assembly->profile->notes.count >= ASSEMBLY_MAX_NOTES) {
        assembly->dropped_notes++;
        return;
    }
    AUTO(free) char *note = xstrndup(text, ASSEMBLY_MAX_NOTE_BYTES);
    profile_note(assembly->profile, note);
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
        set_quality(info, &message->quality);
        info->end_ns = message->time_ns;
        break;
    case MESSAGE_NOTE:
        add_note(assembly, message->text);
        break;
    case MESSAGE_ORIGIN:
        if (!is_full(assembly))
            profile_set_origin(assembly->profile, message->origin.frame, message->origin.path,
                               message->origin.build_id, message->origin.address);
        break;
    case MESSAGE_PLAN:
        break;
    case MESSAGE_FAILED:
        return error_new(message->failure.kind, "%s", message->failure.text);
    }
    return NULL;
}

struct profile *assembly_take(struct assembly *assembly)
{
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
