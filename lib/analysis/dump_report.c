#include "analysis/dump_report.h"

#include "analysis/code_origin.h"
#include "analysis/idle.h"
#include "base/spell.h"
#include "base/spill.h"
#include "base/text.h"
#include "model/spelling.h"

enum {
    LISTED_MEMBERS = 6
};

/* In the order of the report. */
enum sort {
    DEADLOCKED,
    HOLDING,
    LOCKED_OUT,
    RUNNING,
    WAITING,
    IDLE,
    SORT_COUNT
};

struct group {
    name_id text; /* its heading after the count, a NUL, and its frames */
    enum sort sort;
    const char *tasks; /* the frame that says what they are, or NULL for threads */
    double count;
    size_t member_count;
    struct buffer members;
};

/* One sample's stack, taken apart. The words are as their frames spell them, or NULL. */
struct parts {
    ARRAY(const struct frame *) code; /* innermost first */
    const char *tasks, *process;
    const char *waits_for, *lock, *holder, *descriptor, *state;
    bool is_deadlocked, is_running;
};

struct report {
    const struct profile *profile;
    const struct recording *recording;
    struct names *texts, *holders;
    ARRAY(struct group) groups;
    struct map group_of_key; /* by leaf, and whether its thread holds a lock */
    struct parts parts;
    bool has_hosts, has_repeats;
};

static bool take_word(struct parts *parts, const char *word)
{
    const struct {
        const char *start, **place;
    } places[] = {
        { FRAME_WAITS_FOR, &parts->waits_for }, { FRAME_LOCK, &parts->lock },
        { FRAME_HOLDER, &parts->holder },       { FRAME_DESCRIPTOR, &parts->descriptor },
        { FRAME_SLEEPING, &parts->state },      { FRAME_UNINTERRUPTIBLE, &parts->state },
        { FRAME_STOPPED, &parts->state },       { FRAME_RUNNING, &parts->state },
        { FRAME_RUNNABLE, &parts->state },
    };
    parts->is_running |= text_equal(word, FRAME_RUNNING) || text_equal(word, FRAME_RUNNABLE);
    parts->is_deadlocked |= text_equal(word, FRAME_DEADLOCK);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (text_starts_with(word, places[i].start)) {
            *places[i].place = word;
            return true;
        }
    }
    return text_equal(word, FRAME_DEADLOCK);
}

static void take_apart(struct report *report, node_id leaf)
{
    const struct recording *recording = report->recording;
    struct parts *parts = &report->parts;
    *parts = (struct parts){ .code = parts->code };
    parts->code.count = 0;
    for (node_id id = leaf; id != PROFILE_ROOT; id = recording->nodes.items[id].parent) {
        const struct frame *frame = recording_frame_at(recording, id);
        enum function_kind kind = frame->function.kind;
        if (frame_is_of_tasks(frame->function.name))
            parts->tasks = frame->function.name;
        else if (kind != FUNCTION_KIND_GROUP && kind != FUNCTION_KIND_THREAD &&
                 (kind != FUNCTION_KIND_STATE || !take_word(parts, frame->function.name)))
            *ARRAY_PUSH(&parts->code) = frame;
    }
    const struct function *root =
        parts->code.count ? &parts->code.items[parts->code.count - 1]->function : NULL;
    if (root && root->kind == FUNCTION_KIND_NATIVE && !root->module.path && !root->file) {
        parts->process = root->name;
        parts->code.count--;
    }
}

/* Less its brackets, and the first `skipped` letters within them. */
static void add_inside(struct buffer *out, const char *word, size_t skipped)
{
    size_t length = strlen(word);
    buffer_add(out, word + 1 + skipped, length > skipped + 2 ? length - 2 - skipped : 0);
}

static void add_heading(const struct parts *parts, bool is_idle, struct buffer *out)
{
    if (parts->process)
        buffer_printf(out, " of %s", parts->process);
    buffer_add_text(out, parts->is_deadlocked ? ": DEADLOCKED" : is_idle ? ": idle" : ": ");
    if (!parts->is_deadlocked && !is_idle)
        add_inside(out, parts->state ?: FRAME_UNKNOWN, 0);
    if (parts->waits_for) {
        buffer_add_text(out, ", waiting for ");
        add_inside(out, parts->waits_for, strlen(FRAME_WAITS_FOR) - 1);
    }
    if (parts->lock) {
        /* A name such as "mutex at 0x1000" says itself that it is a lock. */
        buffer_add_text(out, ", waiting for the ");
        add_inside(out, parts->lock, strstr(parts->lock, " at 0x") ? strlen(FRAME_LOCK) - 1 : 0);
    }
    if (parts->holder) {
        buffer_add_text(out, ", ");
        add_inside(out, parts->holder, 0);
    }
}

static bool is_of_runtime(const struct parts *parts, const struct frame *frame)
{
    const char *path = frame->function.module.path;
    if (!path || code_origin_of(&frame->function) == CODE_SYSTEM ||
        text_starts_with(text_basename(path), "libjvm.") ||
        text_starts_with(text_basename(path), "libjli."))
        return true;
    ARRAY_EACH (other, &parts->code)
        if ((*other)->flags & FRAME_IS_COVERED && (*other)->function.module.path == path)
            return true;
    return text_starts_with(text_basename(path), "python");
}

static bool is_of_system(const struct frame *frame)
{
    enum code_origin origin = code_origin_of(&frame->function);
    return frame->function.kind != FUNCTION_KIND_SCRIPT &&
           (origin == CODE_SYSTEM || origin == CODE_KERNEL);
}

/* Leaves out what says no more than the heading: of a plain sleep all below the call that made it,
 * the C library's frames that start a thread, and an interpreter's own among its language's. */
static void choose_frames(struct parts *parts)
{
    const struct frame **code = parts->code.items;
    size_t first = 0, end = parts->code.count, kept = 0, own = 0;
    while (own < end && is_of_system(code[own]))
        own++;
    bool is_plain = (parts->waits_for || parts->lock) && parts->state &&
                    text_equal(parts->state, FRAME_SLEEPING);
    size_t in_kernel = 0;
    while (in_kernel < end && code[in_kernel]->function.kind == FUNCTION_KIND_KERNEL)
        in_kernel++;
    if (own == end && in_kernel < end && is_plain)
        first = in_kernel;
    if (own < end && own && is_plain)
        first = code[own - 1]->function.kind == FUNCTION_KIND_KERNEL ? own : own - 1;
    while (own < end && is_of_system(code[end - 1]))
        end--;
    AUTO(free) bool *is_shown = xcalloc(end + 1, sizeof(*is_shown));
    bool past_language = false;
    for (size_t i = first; i < end; i++) {
        const struct function *function = &code[i]->function;
        past_language |= function->kind == FUNCTION_KIND_SCRIPT && function->file;
        is_shown[i] = !(code[i]->flags & FRAME_IS_COVERED) &&
                      !(function->kind == FUNCTION_KIND_NATIVE && past_language &&
                        is_of_runtime(parts, code[i]));
    }
    /* A sleep that the runtime made for its language is told by the language's frames. */
    for (size_t i = first; past_language && is_plain && i < end; i++)
        is_shown[i] &=
            code[i]->function.kind != FUNCTION_KIND_NATIVE || !is_of_runtime(parts, code[i]);
    for (size_t i = first; i < end; i++)
        if (is_shown[i])
            code[kept++] = code[i];
    parts->code.count = kept;
}

static void add_frames(const struct parts *parts, struct buffer *out)
{
    AUTO(buffer_release) struct buffer line = { 0 };
    for (size_t i = 0, times; i < parts->code.count; i += times) {
        const struct frame *const *code = parts->code.items + i;
        for (times = 1; i + times < parts->code.count && code[times] == code[0];)
            times++;
        struct frame frame = **code;
        frame.flags = FRAME_IS_UNMARKED | FRAME_SHOWS_LINE;
        line.size = 0;
        spelling_add(&line, &frame);
        if (frame.function.kind == FUNCTION_KIND_KERNEL && *frame.function.name != '[')
            buffer_add_text(&line, " [kernel]");
        if (times > 1)
            buffer_printf(&line, ", %zu times", times);
        buffer_add_text(out, "    ");
        text_add_printable(out, buffer_text(&line));
        buffer_add_char(out, '\n');
    }
}

/* As the frame of a lock's holder would spell it. */
static void add_identity(struct cursor labels, struct buffer *out)
{
    const char *name = labels_find(labels, LABEL_THREAD), *tid = labels_find(labels, LABEL_TID);
    buffer_printf(out, "%s%s%s", name ?: "", !tid ? "" : name ? ", tid " : "tid ", tid ?: "");
}

static bool is_holder(const struct report *report, struct cursor labels)
{
    AUTO(buffer_release) struct buffer word = { 0 };
    buffer_add_text(&word, FRAME_HOLDER);
    add_identity(labels, &word);
    buffer_add_char(&word, ']');
    return names_find(report->holders, word.data, word.size);
}

static void add_member(struct report *report, struct group *group, struct cursor labels,
                       double count)
{
    const char *name = labels_find(labels, LABEL_THREAD), *tid = labels_find(labels, LABEL_TID),
               *pid = labels_find(labels, LABEL_PID);
    report->has_repeats |= tid && count > 1;
    if ((!tid && !name) || group->member_count++ >= LISTED_MEMBERS)
        return;
    struct buffer *out = &group->members;
    buffer_printf(out, "%s%s (", out->size ? ", " : "", name ?: "");
    if (report->has_hosts)
        buffer_printf(out, "on %s, ", labels_find(labels, LABEL_HOST) ?: "?");
    buffer_printf(out, "%s %s", tid ? "tid" : "pid", tid ?: pid ?: "?");
    if (report->parts.descriptor) {
        buffer_add_text(out, ", ");
        add_inside(out, report->parts.descriptor, 0);
    }
    buffer_add_char(out, ')');
}

/* Of the stack that was last taken apart; its index, plus 1. */
static name_id find_group(struct report *report, bool holds, bool is_idle)
{
    const struct parts *parts = &report->parts;
    AUTO(buffer_release) struct buffer text = { 0 };
    buffer_add_string(&text, parts->tasks);
    add_heading(parts, is_idle, &text);
    buffer_add_string(&text, holds ? "; HOLDS A LOCK that others wait for" : "");
    choose_frames(&report->parts);
    add_frames(parts, &text);
    name_id id = names_intern(report->texts, text.data, text.size);
    if (id > report->groups.count)
        *ARRAY_PUSH(&report->groups) = (struct group){ id,
                                                       parts->is_deadlocked ? DEADLOCKED
                                                       : holds              ? HOLDING
                                                       : parts->lock        ? LOCKED_OUT
                                                       : parts->is_running  ? RUNNING
                                                       : is_idle            ? IDLE
                                                                            : WAITING,
                                                       .tasks = parts->tasks };
    return id;
}

static void add_sample(struct report *report, const struct recorded_sample *sample, bool is_idle)
{
    struct cursor labels = recording_label_set(report->recording, sample->labels);
    take_apart(report, sample->leaf);
    bool holds = !report->parts.is_deadlocked && is_holder(report, labels);
    uint64_t key = (uint64_t)sample->leaf << 1 | holds;
    if (!map_number(&report->group_of_key, key))
        map_set_number(&report->group_of_key, key, find_group(report, holds, is_idle && !holds));
    struct group *group = &report->groups.items[map_number(&report->group_of_key, key) - 1];
    group->count += sample->weight;
    add_member(report, group, labels, sample->weight);
}

/* Also notes who holds locks, and whether there are several hosts. */
static bool *find_idle_samples(struct report *report)
{
    const struct recording *recording = report->recording;
    AUTO(profile_free) struct profile *view = profile_new();
    AUTO(free) node_id *places = NULL;
    view->recording = report->profile->recording;
    profile_show_recording(view, &places);
    AUTO(free) bool *idle = idle_nodes(view);
    view->recording = NULL;
    bool *of_sample = xcalloc(recording->samples.count + 1, sizeof(*of_sample));
    const char *first_host = NULL;
    ARRAY_EACH (sample, &recording->samples) {
        of_sample[sample - recording->samples.items] = idle[places[sample->leaf]];
        take_apart(report, sample->leaf);
        if (report->parts.holder)
            names_intern_text(report->holders, report->parts.holder);
        const char *host = labels_find(recording_label_set(recording, sample->labels), LABEL_HOST);
        first_host = first_host ?: host;
        report->has_hosts |= host && !text_equal(host, first_host);
    }
    return of_sample;
}

static int place_of(const struct group *group)
{
    bool is_late = group->tasks && group->sort > LOCKED_OUT;
    return 2 * (int)group->sort + is_late + (is_late && group->sort == RUNNING ? 2 : 0);
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    if (place_of(a) != place_of(b))
        return place_of(a) - place_of(b);
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : (int)a->text - (int)b->text;
}

/* "1 thread", "2,000 parked goroutines". */
static void add_count(struct buffer *out, double count, const char *tasks)
{
    spell_grouped(out, count);
    buffer_add_char(out, ' ');
    add_inside(out, tasks ?: "[threads]", 0);
    out->size -= count == 1;
}

static void add_group(const struct report *report, struct group *group, struct buffer *out)
{
    const char *text = names_text(report->texts, group->text);
    const char *heading = text + strlen(text) + 1;
    add_count(out, group->count, group->tasks);
    text_add_printable(out, heading);
    if (group->member_count > LISTED_MEMBERS)
        buffer_printf(&group->members, " and %zu more", group->member_count - LISTED_MEMBERS);
    if (group->member_count) {
        buffer_add_text(out, "\n  ");
        text_add_printable(out, buffer_text(&group->members));
    }
    buffer_printf(out, "\n%s\n", heading + strlen(heading) + 1);
}

static void add_totals(const struct report *report, const char *tasks, struct buffer *out)
{
    static const char *const words[SORT_COUNT] = {
        "deadlocked", "holding locks", "waiting for locks", "runnable", "waiting", "idle",
    };
    double counts[SORT_COUNT] = { 0 }, total = 0;
    ARRAY_EACH (group, &report->groups) {
        if (text_equal(group->tasks ?: "", tasks ?: "")) {
            counts[group->sort] += group->count;
            total += group->count;
        }
    }
    if (total == 0)
        return;
    add_count(out, total, tasks);
    const char *separator = ": ";
    for (enum sort sort = 0; sort < SORT_COUNT; sort++) {
        if (counts[sort] == 0)
            continue;
        buffer_add_text(out, separator);
        spell_grouped(out, counts[sort]);
        buffer_printf(out, " %s", words[sort]);
        separator = ", ";
    }
    buffer_add_text(out, ".\n");
}

/* It comes last, where a terminal still shows it. */
static void add_summary(const struct report *report, struct buffer *out)
{
    static const char *const tasks[] = { NULL, FRAME_VIRTUAL_THREADS, FRAME_ASYNCIO_TASKS,
                                         FRAME_GOROUTINES };
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        add_totals(report, tasks[i], out);
    if (report->has_repeats)
        buffer_add_text(out, "These are sums over several dumps.\n");
    ARRAY_EACH (note, &report->profile->notes) {
        if (strstr(*note, NOTE_DEADLOCK)) {
            text_add_printable(out, *note);
            buffer_add_char(out, '\n');
        }
    }
}

void dump_report_write(const struct profile *profile, FILE *file)
{
    AUTO(names_free) struct names *texts = names_new(), *holders = names_new();
    struct report report = { profile, profile->recording, texts, .holders = holders };
    AUTO(free) bool *idle = find_idle_samples(&report);
    for (size_t i = 0; i < report.recording->samples.count; i++)
        add_sample(&report, &report.recording->samples.items[i], idle[i]);
    if (report.groups.count)
        qsort(report.groups.items, report.groups.count, sizeof(struct group), compare_groups);

    AUTO(buffer_release) struct buffer out = { 0 };
    ARRAY_EACH (group, &report.groups) {
        add_group(&report, group, &out);
        buffer_release(&group->members);
        spill_if_full(&out, file);
    }
    add_summary(&report, &out);
    spill(&out, file);
    free(report.groups.items);
    map_release(&report.group_of_key);
    free(report.parts.code.items);
}
