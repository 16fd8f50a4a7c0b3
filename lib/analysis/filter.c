#include "analysis/filter.h"

#include "analysis/amount.h"
#include "analysis/idle.h"
#include "analysis/pattern.h"
#include "base/clock.h"
#include "base/duration.h"
#include "base/text.h"
#include "model/spelling.h"

#include <ctype.h>
#include <math.h>

/* Stands for a stack whose every frame is hidden. */
#define FRAME_HIDDEN "[hidden]"

static void release_patterns(pattern_list *list)
{
    ARRAY_EACH (pattern, list) {
        regfree(pattern->regex);
        free(pattern->regex);
        free(pattern->text);
    }
    free(list->items);
}

void filter_release(struct filter *filter)
{
    view_release(&filter->view);
    release_patterns(&filter->keep);
    release_patterns(&filter->drop);
    release_patterns(&filter->focus);
    release_patterns(&filter->hide);
    *filter = (struct filter){ 0 };
}

/* Whoever types [unknown] means that frame, not any one of its letters; and Go's (*T).Method is no
 * regular expression at all. */
static bool is_literal(const char *text)
{
    const char *receiver = strstr(text, "(*");
    if (receiver && (receiver == text || receiver[-1] != '\\'))
        return true;
    return text[0] == '[' && isalpha((unsigned char)text[1]) && text[2] != '-' &&
           strchr(text, ']') == text + strlen(text) - 1;
}

static char *posix_spelling(const char *text)
{
    struct buffer out = { 0 };
    bool literal = is_literal(text);
    for (const char *c = text; *c; c++) {
        if (literal && strchr("\\[.*+?(){|^$", *c)) {
            buffer_printf(&out, "\\%c", *c);
        } else if (c[0] == '\\' && c[1] == 'd') {
            buffer_add_text(&out, "[0-9]");
            c++;
        } else {
            if (c[0] == '\\' && c[1])
                buffer_add_char(&out, *c++);
            buffer_add_char(&out, *c);
        }
    }
    return buffer_take_text(&out);
}

struct error *filter_add_pattern(pattern_list *list, const char *text)
{
    if (!*text)
        return error_new(ERROR_USAGE, "the pattern is empty, and would match every frame");
    AUTO(free) char *spelling = posix_spelling(text);
    TRY(pattern_check_cost(spelling));
    AUTO(free) regex_t *regex = xmalloc(sizeof(*regex));
    int status = regcomp(regex, spelling, REG_EXTENDED | REG_NOSUB);
    if (status != 0) {
        char reason[100];
        regerror(status, regex, reason, sizeof(reason));
        return error_new(ERROR_USAGE,
                         "'%s' is not a regular expression (%s): put \\ before a character that "
                         "stands for itself",
                         text, reason);
    }
    *ARRAY_PUSH(list) = (struct pattern){ xstrdup(text), take(&regex) };
    return NULL;
}

struct error *filter_set_range(struct filter *filter, const char *text)
{
    AUTO(free) char *from = xstrdup(text);
    char *until = from;
    strsep(&until, ",:-");
    filter->from_ns = filter->until_ns = 0;
    if (!until || (*from && !duration_parse(from, NS_PER_SECOND, &filter->from_ns)) ||
        (*until && !duration_parse(until, NS_PER_SECOND, &filter->until_ns)))
        return error_new(ERROR_USAGE, "'%s' is not FROM,UNTIL in seconds, such as 10,20.5", text);
    if (*until && filter->until_ns <= filter->from_ns)
        return error_new(ERROR_USAGE, "the range %s does not end after its start", text);
    return NULL;
}

static void note_removed(struct profile *profile, const char *by, double removed)
{
    if (removed <= 0)
        return;
    if (profile->info.latency)
        profile_note(profile,
                     "The histogram is of all calls, whatever was filtered out of the graph.");
    double whole = profile_total_weight(profile) + removed, unit = profile->info.weight_per_count;
    AUTO(buffer_release) struct buffer amounts = { 0 };
    if (weight_is_amount(&profile->info)) {
        spell_weight(&amounts, &profile->info, removed);
        buffer_add_text(&amounts, " of ");
        spell_weight(&amounts, &profile->info, whole);
    } else {
        buffer_printf(&amounts, "%.15g of %.15g", round(removed / unit * 1000) / 1000,
                      round(whole / unit * 1000) / 1000);
    }
    profile_notef(profile, "%s removed %.4g%% of the profile (%s).", by, 100 * removed / whole,
                  buffer_text(&amounts));
}

void filter_note_range(struct profile *profile, double removed_weight)
{
    note_removed(profile, "The time range", removed_weight);
}

/* What the patterns say of a frame, or of a node's stack. */
enum {
    KEPT = 1,
    DROPPED = 2,
    FOCUSED = 4,
    HIDDEN = 8,
};

struct pass {
    const struct filter *filter;
    struct profile *profile;
    const struct node *old; /* its nodes as they were, while it is rebuilt */
    uint8_t *marks;         /* by node. All but HIDDEN pass on to callees. */
    uint8_t *name_marks;    /* by name */
    bool *shown;            /* by node: whether its own weight stays */
    uint32_t *new_names;    /* by node, or NODE_LEFT_OUT */
    const node_id *places;  /* by node of the recording, if there is one: its node in `old` */
};

static bool is_named(const char *frame, const char *name)
{
    struct spelling parts = spelling_of(frame, strlen(frame));
    size_t length = strlen(name);
    return text_starts_with(frame, name) &&
           (!frame[length] || length == parts.function_length || length == parts.unmarked_length);
}

static bool mark_frames(struct pass *pass, const struct pattern *pattern, uint8_t mark, bool exact)
{
    const struct names *names = pass->profile->names;
    bool found = false;
    for (name_id id = 1; id < names_count(names); id++) {
        const char *frame = names_text(names, id);
        if (is_named(frame, pattern->text) ||
            (!exact && regexec(pattern->regex, frame, 0, NULL, 0) == 0)) {
            pass->name_marks[id] |= mark;
            found = true;
        }
    }
    return found;
}

/* Sets `matches` for the nodes whose own stacks match. */
static bool match_stacks(const struct profile *profile, const struct pattern *pattern, uint8_t mark,
                         uint8_t *matches)
{
    AUTO(buffer_release) struct buffer stack = { 0 };
    bool found = false;
    for (node_id id = 1; id < profile->nodes.count; id++) {
        if (profile->nodes.items[id].weight == 0)
            continue;
        stack.size = 0;
        profile_stack_text(profile, id, &stack);
        if (regexec(pattern->regex, buffer_text(&stack), 0, NULL, 0) == 0) {
            matches[id] |= mark;
            found = true;
        }
    }
    return found;
}

static void mark_matches(struct pass *pass, const pattern_list *list, uint8_t mark)
{
    ARRAY_EACH (pattern, list) {
        bool found;
        if ((mark & (KEPT | DROPPED)) && strchr(pattern->text, ';'))
            found = match_stacks(pass->profile, pattern, mark, pass->marks);
        else /* To focus on main is not to focus on __libc_start_main. */
            found = (mark == FOCUSED && mark_frames(pass, pattern, mark, true)) ||
                    mark_frames(pass, pattern, mark, false);
        if (!found)
            profile_notef(pass->profile, "Nothing matches '%s'.", pattern->text);
    }
}

/* Digits that end a word are a number; those in sha256sum are not. */
static name_id without_numbers(struct names *names, name_id name)
{
    AUTO(buffer_release) struct buffer out = { 0 };
    const char *c = names_text(names, name), *tid = strstr(c, FRAME_THREAD_ID);
    while (*c && c != tid) {
        size_t digits = strspn(c, "0123456789"), length = digits ? digits : 1;
        if (digits && !isalpha((unsigned char)c[digits]))
            buffer_add_char(&out, '*');
        else
            buffer_add(&out, c, length);
        c += length;
    }
    return names_intern_text(names, buffer_text(&out));
}

static bool is_scope(const struct pass *pass, const struct node *node)
{
    return spelling_is_group(names_text(pass->profile->names, node->name));
}

/* The process is the first frame that is no group. */
static bool is_process_or_thread(const struct pass *pass, const struct node *node)
{
    if (strstr(names_text(pass->profile->names, node->name), FRAME_THREAD_ID))
        return true;
    for (node_id above = node->parent; above != PROFILE_ROOT; above = pass->old[above].parent)
        if (!is_scope(pass, &pass->old[above]))
            return false;
    return !is_scope(pass, node);
}

static name_id reshape(void *context, node_id id, node_id parent)
{
    struct pass *pass = context;
    const struct filter *filter = pass->filter;
    struct profile *profile = pass->profile;
    name_id name = pass->old[id].name;
    if (filter->merge_threads && is_process_or_thread(pass, &pass->old[id]))
        name = without_numbers(profile->names, name);
    bool repeats = filter->fold_recursion && parent != PROFILE_ROOT &&
                   profile->nodes.items[parent].name == name;
    if (repeats || (pass->marks[id] & HIDDEN) ||
        (filter->focus.count && !(pass->marks[id] & FOCUSED)))
        name = NODE_LEFT_OUT;
    return pass->new_names[id] = name;
}

/* A frame of the recording goes the way of its name. One that is covered follows its caller. */
static frame_id reshape_frame(void *context, const struct node *old, node_id id, node_id parent)
{
    (void)parent;
    const struct pass *pass = context;
    struct profile *profile = pass->profile;
    struct frame_table *frames = &profile->recording->frames;
    node_id place = pass->places[id];
    name_id name = pass->new_names[place];
    if (name == NODE_LEFT_OUT)
        return NODE_LEFT_OUT;
    if (name == pass->old[place].name ||
        frame_table_get(frames, old[id].name)->flags & FRAME_IS_COVERED)
        return old[id].name;
    return frame_table_parse(frames, names_text(profile->names, name),
                             names_length(profile->names, name));
}

static bool keeps_sample(void *context, node_id old_leaf, struct recorded_sample *sample)
{
    const struct pass *pass = context;
    if (sample->leaf == PROFILE_ROOT)
        sample->leaf = recording_stack_of_word(pass->profile->recording, FRAME_HIDDEN);
    return pass->shown[pass->places[old_leaf]];
}

static bool is_shown(const struct filter *filter, uint8_t marks)
{
    return (!filter->keep.count || (marks & KEPT)) && !(marks & DROPPED) &&
           (!filter->focus.count || (marks & FOCUSED));
}

/* Turns pass->marks into those of each node's path, and returns which nodes lead to weight that
 * is shown, so that the new tree has no empty branches. */
static bool *find_needed(struct pass *pass, const struct node *nodes, size_t count)
{
    bool *shown = pass->shown;
    for (node_id id = 1; id < count; id++) {
        uint8_t of_stack = pass->marks[id];
        pass->marks[id] =
            (pass->marks[nodes[id].parent] & ~HIDDEN) | pass->name_marks[nodes[id].name];
        shown[id] = nodes[id].weight != 0 && is_shown(pass->filter, pass->marks[id] | of_stack);
    }
    bool *needed = memcpy(xmalloc(count), shown, count);
    nodes_need_parents(nodes, count, needed);
    return needed;
}

static void rebuild(struct pass *pass, const char *by)
{
    struct profile *profile = pass->profile;
    size_t count = profile->nodes.count;
    AUTO(free) struct node *old = nodes_take(&profile->nodes);
    AUTO(free) bool *shown = xcalloc(count, sizeof(*shown));
    AUTO(free)
    uint32_t *new_names =
        memset(xreallocarray(NULL, count, sizeof(*new_names)), 0xff, count * sizeof(*new_names));
    pass->old = old;
    pass->shown = shown;
    pass->new_names = new_names;
    AUTO(free) bool *needed = find_needed(pass, old, count);
    double removed = 0;
    for (node_id id = 1; id < count; id++) {
        removed += shown[id] ? 0 : old[id].weight;
        old[id].weight = shown[id] ? old[id].weight : 0;
    }
    AUTO(free)
    node_id *leaves = nodes_copy(&profile->nodes,
                                 (struct node_copy){ old, count, reshape, pass, .needed = needed });
    node_id hidden = PROFILE_ROOT;
    double all_hidden = profile->nodes.items[PROFILE_ROOT].weight;
    if (all_hidden != 0) {
        hidden =
            profile_child(profile, PROFILE_ROOT, names_intern_text(profile->names, FRAME_HIDDEN));
        profile->nodes.items[hidden].weight += all_hidden;
        profile->nodes.items[PROFILE_ROOT].weight = 0;
    }
    size_t steps = 0;
    ARRAY_EACH (step, &profile->steps)
        if (shown[step->leaf])
            profile->steps.items[steps++] =
                (struct step){ leaves[step->leaf] ?: hidden, step->weight };
    profile->steps.count = steps;
    if (profile->recording)
        recording_reshape(profile->recording,
                          (struct reshaping){ reshape_frame, keeps_sample, pass });
    note_removed(profile, by, removed);
}

static void drop_idle(struct profile *profile)
{
    AUTO(free) node_id *places = NULL;
    if (profile->recording)
        profile_show_recording(profile, &places);
    AUTO(free) bool *idle = idle_nodes(profile);
    AUTO(free) uint8_t *marks = xcalloc(profile->nodes.count, 1);
    AUTO(free) uint8_t *name_marks = xcalloc(names_count(profile->names), 1);
    for (node_id id = 1; id < profile->nodes.count; id++)
        marks[id] = idle[id] ? DROPPED : 0;
    rebuild(&(struct pass){ &(struct filter){ 0 }, profile, .marks = marks,
                            .name_marks = name_marks, .places = places },
            "--no-idle");
}

void filter_apply(const struct filter *filter, struct profile *profile)
{
    if (filter->no_idle)
        drop_idle(profile);
    note_removed(profile, "--where", view_apply(&filter->view, profile));
    if (!filter->keep.count && !filter->drop.count && !filter->focus.count && !filter->hide.count &&
        !filter->merge_threads && !filter->fold_recursion)
        return;
    AUTO(free) node_id *places = NULL;
    if (profile->recording)
        profile_show_recording(profile, &places);
    AUTO(free) uint8_t *marks = xcalloc(profile->nodes.count, 1);
    AUTO(free) uint8_t *name_marks = xcalloc(names_count(profile->names), 1);
    struct pass pass = { filter, profile, .marks = marks, .name_marks = name_marks,
                         .places = places };
    mark_matches(&pass, &filter->keep, KEPT);
    mark_matches(&pass, &filter->drop, DROPPED);
    mark_matches(&pass, &filter->focus, FOCUSED);
    mark_matches(&pass, &filter->hide, HIDDEN);
    rebuild(&pass, "Filters");
    ARRAY_EACH (pattern, &filter->hide)
        profile_notef(profile, "Frames that match '%s' are hidden, and count in their callers.",
                      pattern->text);
}
