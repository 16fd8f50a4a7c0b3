#include "analysis/view.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/spelling.h"

enum {
    LISTED_VALUES = 8,
    MAX_GROUPS = 16,
};

void view_release(struct view *view)
{
    conditions_release(&view->where);
    ARRAY_EACH (label, &view->group_by)
        free(*label);
    free(view->group_by.items);
    *view = (struct view){ 0 };
}

struct error *view_add_groups(struct view *view, const char *labels)
{
    AUTO(free) char *copy = xstrdup(labels);
    for (char *rest = copy, *label; (label = strsep(&rest, ","));) {
        label += strspn(label, " ");
        if (!*label || view->group_by.count == MAX_GROUPS)
            return error_new(ERROR_USAGE,
                             "'%.100s' is not a list of up to %d labels, such as unit,comm", labels,
                             MAX_GROUPS);
        *ARRAY_PUSH(&view->group_by) = xstrdup(label);
    }
    return NULL;
}

struct error *view_set_frames(struct view *view, const char *word)
{
    static const char *const words[] = {
        [VIEW_MIXED] = "mixed", [VIEW_NATIVE] = "native", [VIEW_SCRIPT] = "script"
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_equal(word, words[i])) {
            view->frames = i;
            return NULL;
        }
    return error_new(ERROR_USAGE, "'%.40s' is no choice of frames: give mixed, script or native",
                     word);
}

struct error *view_set_value(struct view *view, const char *word)
{
    AUTO(buffer_release) struct buffer known = { 0 };
    for (const struct profile_kind *kind = profile_kinds; kind < profile_kinds + profile_kind_count;
         kind++) {
        if (profile_kind_of_value(kind, word)) {
            snprintf(view->value, sizeof(view->value), "%s", word);
            return NULL;
        }
        if (kind->second)
            buffer_printf(&known, "%skind=%s has %s and %s", known.size ? ", " : "", kind->name,
                          kind->value, kind->second->value);
    }
    return error_new(ERROR_USAGE, "no profile has the value '%.40s': %s", word,
                     buffer_text(&known));
}

struct detail view_detail(const struct view *view)
{
    struct detail detail = { .frames = view->lines || view->frames != VIEW_MIXED };
    detail.labels = conditions_labels(&view->where);
    ARRAY_EACH (label, &view->group_by)
        detail.labels |= label_bit(*label);
    return detail;
}

/* Appends a few of the values that the samples have for a label, or the keys if that is NULL. */
static void list_labels(const struct recording *recording, const char *key, struct buffer *out)
{
    AUTO(names_free) struct names *listed = names_new();
    for (name_id set = 1; recording && set < names_count(recording->label_sets); set++) {
        struct cursor rest = recording_label_set(recording, set);
        for (struct label label; labels_next(&rest, &label);) {
            size_t count = names_count(listed);
            const char *word = key ? label.value : label.key;
            if ((key && !text_equal(key, label.key)) || names_intern_text(listed, word) < count)
                continue;
            if (key && count > LISTED_VALUES) {
                buffer_add_text(out, " and more");
                return;
            }
            buffer_printf(out, "%s%.100s", count > 1 ? ", " : "", word);
        }
    }
}

static struct error *check_label(const char *label, const struct recording *recording,
                                 bool may_be_absent)
{
    AUTO(buffer_release) struct buffer list = { 0 };
    list_labels(recording, label, &list);
    if (list.size ||
        (label_is_known(label) && (may_be_absent || !recording || !recording->samples.count)))
        return NULL;
    list_labels(recording, NULL, &list);
    if (recording && !list.size)
        return error_new(
            ERROR_USAGE,
            "the input has no label '%.40s', nor any other: give a .pb.gz file or perf's output",
            label);
    return error_new(ERROR_USAGE, "there is no label '%.40s': the labels are %s", label,
                     recording ? buffer_text(&list) : LABEL_LIST);
}

struct error *view_check_labels(const struct view *view, const struct recording *recording)
{
    ARRAY_EACH (condition, &view->where.all)
        TRY(check_label(condition->label, recording, false));
    ARRAY_EACH (label, &view->group_by)
        TRY(check_label(*label, recording, true));
    return NULL;
}

static void note_values(struct profile *profile, const char *label, bool only_if_none)
{
    AUTO(buffer_release) struct buffer list = { 0 };
    list_labels(profile->recording, label, &list);
    if (!list.size)
        profile_notef(profile, "No sample has the label %s.", label);
    else if (!only_if_none)
        profile_notef(profile, "No sample matches. The label %s has the values %s.", label,
                      buffer_text(&list));
}

/* What is known of a stack down to some node. */
enum {
    PAST_PROCESS = 1 << 0,
    IN_SCRIPT = 1 << 1, /* the last frame that was not inlined */
    IN_JIT = 1 << 2,
    HAS_CODE = 1 << 3, /* a frame was left out for not being a language's */
    HAS_SCRIPT = 1 << 4,
};

struct choice {
    const struct view *view;
    struct recording *recording;
    uint8_t *states; /* by old node */
    bool *admitted;  /* by set of labels */
    frame_id native_code;
    double removed;
    bool has_lines, has_script;
};

static bool is_shown(enum view_frames frames, enum function_kind kind, uint8_t state)
{
    if (kind >= FUNCTION_KIND_STATE || state & IN_JIT)
        return true;
    return frames == VIEW_MIXED || (frames == VIEW_SCRIPT) == (bool)(state & IN_SCRIPT);
}

static frame_id choose_frame(void *context, const struct node *old, node_id id, node_id parent)
{
    (void)parent;
    struct choice *choice = context;
    const struct view *view = choice->view;
    struct frame frame = *frame_table_get(&choice->recording->frames, old[id].name);
    enum function_kind kind = frame.function.kind;
    uint8_t *state = &choice->states[id];
    *state = choice->states[old[id].parent];
    if (kind == FUNCTION_KIND_GROUP && !(*state & PAST_PROCESS)) {
        bool is_host = text_starts_with(frame.function.name, "[" LABEL_HOST " ");
        bool stays = !view->group_by.count || is_host || frame_is_of_tasks(frame.function.name);
        return stays ? old[id].name : NODE_LEFT_OUT;
    }
    bool is_process = !(*state & PAST_PROCESS) && kind == FUNCTION_KIND_NATIVE &&
                      !frame.function.module.path && !frame.function.file;
    *state |= PAST_PROCESS;
    /* Another thread's stack follows, with the name of its process. */
    if (frame_starts_other_side(frame.function.name)) {
        *state = HAS_SCRIPT;
        return old[id].name;
    }
    if (is_process)
        return old[id].name;
    /* Text does not say in which language an inlined function is, but its caller does. */
    if (!(frame.flags & FRAME_IS_INLINED))
        *state = (*state & ~(IN_SCRIPT | IN_JIT)) | (kind == FUNCTION_KIND_SCRIPT ? IN_SCRIPT : 0) |
                 (kind == FUNCTION_KIND_JIT ? IN_JIT : 0);
    if (!is_shown(view->frames, kind, *state)) {
        *state |= view->frames == VIEW_SCRIPT ? HAS_CODE : 0;
        return NODE_LEFT_OUT;
    }
    if (*state & (IN_SCRIPT | IN_JIT)) {
        *state |= HAS_SCRIPT;
        choice->has_script = true;
    }
    uint32_t flags = frame.flags;
    if (view->frames == VIEW_NATIVE)
        frame.flags &= ~FRAME_IS_COVERED;
    if (view->lines && frame.function.file) {
        frame.flags |= FRAME_SHOWS_LINE;
        choice->has_lines = true;
    }
    return frame.flags == flags ? old[id].name
                                : frame_table_add(&choice->recording->frames, &frame);
}

/* FRAME_NATIVE_CODE goes before the frames that end a stack with a word such as [sleeping]. */
static node_id with_native_code(struct choice *choice, node_id leaf)
{
    struct nodes *nodes = &choice->recording->nodes;
    frame_id states[6];
    size_t count = 0;
    for (; leaf != PROFILE_ROOT && count < COUNT_OF(states); leaf = nodes->items[leaf].parent) {
        const struct function *function = &recording_frame_at(choice->recording, leaf)->function;
        if (function->kind != FUNCTION_KIND_STATE || text_equal(function->name, FRAME_TRUNCATED))
            break;
        states[count++] = nodes->items[leaf].name;
    }
    leaf = nodes_child(nodes, leaf, choice->native_code);
    while (count)
        leaf = nodes_child(nodes, leaf, states[--count]);
    return leaf;
}

static bool choose_sample(void *context, node_id old_leaf, struct recorded_sample *sample)
{
    struct choice *choice = context;
    if (!choice->admitted[sample->labels]) {
        choice->removed += sample->weight;
        return false;
    }
    if ((choice->states[old_leaf] & (HAS_CODE | HAS_SCRIPT)) == HAS_CODE)
        sample->leaf = with_native_code(choice, sample->leaf);
    else if (sample->leaf == PROFILE_ROOT)
        sample->leaf = recording_stack_of_word(choice->recording, FRAME_UNKNOWN);
    return true;
}

static double choose(const struct view *view, struct profile *profile)
{
    struct recording *recording = profile->recording;
    AUTO(free) uint8_t *states = xcalloc(recording->nodes.count, sizeof(*states));
    AUTO(free) bool *admitted = xcalloc(names_count(recording->label_sets), sizeof(*admitted));
    for (name_id set = 0; set < names_count(recording->label_sets); set++)
        admitted[set] = conditions_admit(&view->where, recording_label_set(recording, set));
    struct choice choice = { view, recording, states, .admitted = admitted };
    choice.native_code =
        frame_table_parse(&recording->frames, FRAME_NATIVE_CODE, strlen(FRAME_NATIVE_CODE));
    recording_reshape(recording, (struct reshaping){ choose_frame, choose_sample, &choice });
    ARRAY_EACH (condition, &view->where.all)
        if (!recording->samples.count && choice.removed > 0)
            note_values(profile, condition->label, false);
    if (recording->samples.count && view->lines && !choice.has_lines)
        profile_note(
            profile,
            "No frame has a line: that takes debug information, and a .pb.gz file or an archive.");
    if (recording->samples.count && view->frames == VIEW_SCRIPT && !choice.has_script)
        profile_note(profile, "No sample has language frames.");
    return choice.removed;
}

static node_id group_of(const struct view *view, struct recording *into, struct cursor labels)
{
    AUTO(buffer_release) struct buffer name = { 0 };
    node_id node = PROFILE_ROOT;
    ARRAY_EACH (label, &view->group_by) {
        name.size = 0;
        spelling_add_group(&name, *label, labels_find(labels, *label));
        struct frame frame = frame_of_kind(FUNCTION_KIND_GROUP, buffer_text(&name));
        node = nodes_child(&into->nodes, node, frame_table_add(&into->frames, &frame));
    }
    return node;
}

/* A stack may be in several groups, so each sample's is copied by itself. */
static void group(const struct view *view, struct recording *recording)
{
    AUTO(free) struct node *old = nodes_take(&recording->nodes);
    AUTO(free) node_id *groups = xcalloc(names_count(recording->label_sets), sizeof(*groups));
    frame_list stack = { 0 };
    ARRAY_EACH (sample, &recording->samples) {
        if (!groups[sample->labels])
            groups[sample->labels] =
                group_of(view, recording, recording_label_set(recording, sample->labels));
        for (node_id id = sample->leaf; id != PROFILE_ROOT; id = old[id].parent)
            *ARRAY_PUSH(&stack) = old[id].name;
        for (sample->leaf = groups[sample->labels]; stack.count;)
            sample->leaf = nodes_child(&recording->nodes, sample->leaf, stack.items[--stack.count]);
    }
    free(stack.items);
    map_release(&recording->sample_of_key);
}

/* The other value is kept as the second, so that an export still has both. */
static void weigh_by(const char *value, struct profile *profile)
{
    struct profile_info *info = &profile->info;
    const struct profile_kind *kind = profile_kind_of_value(info->kind, value);
    if (!kind || !profile->recording) {
        profile_notef(profile, "This profile has no value '%s', so it shows its usual one.", value);
        return;
    }
    if (kind == info->kind)
        return;
    ARRAY_EACH (sample, &profile->recording->samples) {
        double weight = sample->weight;
        sample->weight = sample->second;
        sample->second = weight;
    }
    info->kind = kind;
    info->weight_per_count = kind->unit == UNIT_NANOSECONDS ? NS_PER_US : 1;
    info->sample_weight = 0;
    string_replace(&info->measure, NULL);
    profile_show_recording(profile, NULL);
}

double view_apply(const struct view *view, struct profile *profile)
{
    if (*view->value)
        weigh_by(view->value, profile);
    struct detail needs = view_detail(view);
    if (!needs.frames && !needs.labels)
        return 0;
    struct recording *recording = profile_recording(profile);
    double removed = choose(view, profile);
    ARRAY_EACH (label, &view->group_by)
        if (recording->samples.count)
            note_values(profile, *label, true);
    if (view->group_by.count)
        group(view, recording);
    profile_show_recording(profile, NULL);
    return removed;
}
