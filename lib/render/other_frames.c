#include "render/other_frames.h"

#include "analysis/filter.h"
#include "analysis/idle.h"
#include "model/spelling.h"

enum {
    MAX_NODES = 200000
};

struct contents {
    bool has_script, has_jit, has_covered;
};

static void take_frame(struct contents *contents, const struct frame *frame)
{
    contents->has_script |= frame->function.kind == FUNCTION_KIND_SCRIPT;
    contents->has_jit |= frame->function.kind == FUNCTION_KIND_JIT;
    contents->has_covered |= (frame->flags & FRAME_IS_COVERED) != 0;
}

static struct contents contents_of(const struct profile *profile)
{
    struct contents contents = { 0 };
    if (profile->recording) {
        AUTO(free) bool *used = recording_used_nodes(profile->recording);
        for (node_id id = 1; id < profile->recording->nodes.count; id++)
            if (used[id])
                take_frame(&contents, recording_frame_at(profile->recording, id));
        return contents;
    }
    for (name_id name = 1; name < names_count(profile->names); name++) {
        AUTO(free) char *text = xstrdup(names_text(profile->names, name));
        struct frame frame = spelling_parse(text);
        take_frame(&contents, &frame);
    }
    return contents;
}

static struct profile *view_of(const struct profile *profile, enum view_frames frames, bool no_idle)
{
    struct profile *copy = profile_new();
    copy->info.kind = profile->info.kind;
    string_replace(&copy->info.colors, profile->info.colors);
    copy->recording = profile->recording ? recording_new() : profile_parse(profile);
    if (profile->recording)
        recording_add_all(copy->recording, profile->recording, NULL);
    filter_apply(&(struct filter){ .no_idle = no_idle, .view.frames = frames }, copy);
    return copy;
}

/* Whether all its stacks are in `profile` as they are. */
static bool is_alike(const struct profile *view, const struct profile *profile)
{
    AUTO(free) node_id *places = xcalloc(view->nodes.count, sizeof(*places));
    for (node_id id = 1; id < view->nodes.count; id++) {
        const struct node *node = &view->nodes.items[id];
        name_id name = names_find(profile->names, names_text(view->names, node->name),
                                  names_length(view->names, node->name));
        places[id] = profile_find_child(profile, places[node->parent], name);
        if (!places[id] || (node->weight != 0) != (profile->nodes.items[places[id]].weight != 0))
            return false;
    }
    return true;
}

struct other_frames other_frames_of(const struct profile *profile)
{
    struct contents contents = contents_of(profile);
    if (!contents.has_script && !contents.has_jit)
        return (struct other_frames){ 0 };
    if ((profile->recording ? profile->recording->nodes : profile->nodes).count > MAX_NODES)
        return (struct other_frames){ .is_too_large = true };
    struct other_frames other = { .script.profile = view_of(profile, VIEW_SCRIPT, false) };
    if (is_alike(other.script.profile, profile))
        profile_free(take(&other.script.profile));
    if (contents.has_script && (other.script.profile || contents.has_covered))
        other.native.profile = view_of(profile, VIEW_NATIVE, false);
    /* It takes all frames to tell which stacks are idle. */
    if (other.script.profile && idle_is_marked(profile))
        other.script.busy = view_of(profile, VIEW_SCRIPT, true);
    if (other.native.profile && idle_is_marked(profile))
        other.native.busy = view_of(profile, VIEW_NATIVE, true);
    return other;
}

void other_frames_release(struct other_frames *other)
{
    profile_free(other->script.profile);
    profile_free(other->script.busy);
    profile_free(other->native.profile);
    profile_free(other->native.busy);
}
