/* Weight is conserved, for any stacks: through filters, formats, differences and replay. */
#include "support/invention.h"
#include "support/profiles.h"
#include "support/unit.h"

#include "announce.h"
#include "assembly/assembly.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "formats/input.h"
#include "history/playback.h"
#include "profile/diff.h"

#include <sys/mman.h>

#define EXPECT_WEIGHT(actual, expected)                                                            \
    do {                                                                                           \
        double actual_ = (actual), expected_ = (expected);                                         \
        if (!weights_agree(actual_, expected_))                                                    \
            unit_fail(__FILE__, __LINE__, "%s is %.15g, not %.15g", #actual, actual_, expected_);  \
    } while (0)

static struct buffer written(const struct output_format *format, const struct profile *profile)
{
    struct buffer out = { 0 };
    EXPECT_OK(profile_written(format, profile, NULL, &out));
    buffer_text(&out);
    return out;
}

static void expect_same_stacks(const struct profile *actual, const struct profile *expected)
{
    EXPECT_NO(profile_flaw(actual));
    AUTO(buffer_release)
    struct buffer a = written(&output_folded, actual), b = written(&output_folded, expected);
    if (!text_equal(a.data, b.data))
        unit_fail(__FILE__, __LINE__, "the stacks are\n%snot\n%s", a.data, b.data);
}

static struct profile *read_back(const struct buffer *bytes, struct input_options options)
{
    AUTO(close) int fd = memfd_create("input", MFD_CLOEXEC);
    EXPECT(file_write_all(fd, bytes->data, bytes->size));
    AUTO(free) char *path = xasprintf("/proc/self/fd/%d", fd);
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(input_read(&path, 1, &options, &input));
    return take(&input.profile);
}

/* The name that each pattern is for, or -1. */
struct choice {
    int keep, drop, focus, hide;
};

static int choose_pattern(pattern_list *list, bool wanted)
{
    if (!wanted)
        return -1;
    unsigned name = invent_number(6);
    AUTO(free) char *pattern = xasprintf("^f%u$", name);
    EXPECT_OK(filter_add_pattern(list, pattern));
    return name;
}

static int place_of(const struct invented_stack *stack, int name)
{
    for (unsigned at = 0; at < stack->depth; at++)
        if ((int)stack->frames[at] == name)
            return at;
    return -1;
}

static bool is_shown(const struct invented_stack *stack, struct choice choice)
{
    return (choice.keep < 0 || place_of(stack, choice.keep) >= 0) &&
           place_of(stack, choice.drop) < 0 &&
           (choice.focus < 0 || place_of(stack, choice.focus) >= 0);
}

/* What filter.h promises, done to one stack at a time. */
static struct profile *filtered_by_hand(const struct invention *invention, struct choice choice,
                                        const struct filter *filter)
{
    struct profile *profile = profile_new();
    for (const struct invented_stack *stack = invention->stacks;
         stack < invention->stacks + invention->count; stack++) {
        node_id node = PROFILE_ROOT;
        for (int at = choice.focus < 0 ? 0 : place_of(stack, choice.focus);
             is_shown(stack, choice) && at < (int)stack->depth; at++) {
            name_id name = names_intern_text(
                profile->names,
                filter->merge_threads && !at ? "f*" : invention->names[stack->frames[at]]);
            if ((int)stack->frames[at] != choice.hide &&
                !(filter->fold_recursion && profile->nodes.items[node].name == name))
                node = profile_child(profile, node, name);
        }
        if (is_shown(stack, choice) && node == PROFILE_ROOT)
            node = profile_child(profile, node, names_intern_text(profile->names, "[hidden]"));
        profile->nodes.items[node].weight += is_shown(stack, choice) ? stack->count : 0;
    }
    return profile;
}

/* By the note "... removed P% of the profile (REMOVED of WHOLE)." */
static double noted_as_removed(const struct profile *profile)
{
    double removed = 0;
    ARRAY_EACH (note, &profile->notes)
        if (strstr(*note, " removed "))
            removed += strtod(strrchr(*note, '(') + 1, NULL);
    return removed;
}

TEST(every_combination_of_filters_keeps_weight_or_says_what_it_removed)
{
    FOR_EACH_SEED (10) {
        struct invention invention = invent_stacks(false);
        for (unsigned which = 0; which < 64; which++) {
            AUTO(filter_release)
            struct filter filter = { .merge_threads = which & 16, .fold_recursion = which & 32 };
            struct choice choice;
            choice.keep = choose_pattern(&filter.keep, which & 1);
            choice.drop = choose_pattern(&filter.drop, which & 2);
            choice.focus = choose_pattern(&filter.focus, which & 4);
            choice.hide = choose_pattern(&filter.hide, which & 8);
            AUTO(profile_free)
            struct profile *profile = invention_profile(&invention, 1000),
                           *expected = filtered_by_hand(&invention, choice, &filter);
            filter_apply(&filter, profile);
            expect_same_stacks(profile, expected);
            EXPECT_WEIGHT(profile_total_weight(profile) / 1000 + noted_as_removed(profile),
                          invention_total(&invention));
        }
    }
}

/* How a profiler prints a stack, innermost frame first. $C is its count, $N its number, $F a frame,
 * and $D and $O that frame's place from 0 and from 1. */
static const struct dialect {
    const char *format, *start, *before, *frame, *after;
    const char *root; /* the frame that the reader adds */
    bool each_sample; /* it prints no counts */
} dialects[] = {
    { "bcc", "", "", "  $F\n", "    app [7]\n    $C\n\n", "app" },
    { "bpftrace", "", "@[\n", "    $F\n", ", app]: $C\n", "app" },
    { "dtrace", "", "\n", "        $F+0x1\n", "        $C\n" },
    { "gdb", "", "Thread 1 (LWP 7):\n", "#$D  0x0000000000401100 in $F () at a.c:3\n", "", NULL,
      true },
    { "hprof", "JAVA PROFILE 1.0.1\n", "TRACE $N:\n", "\t$F(A.java:4)\n", "" },
    { "jstack", "",
      "\"app\" #1 prio=5 tid=0x1 nid=0x2 runnable\n   java.lang.Thread.State: RUNNABLE\n",
      "\tat $F(A.java:4)\n", "\n", "app", true },
    { "ktap", "", "\n", "$F+0x6/0x10\n", " |@@ $C\n" },
    { "perf", "", "app 7 [001] $N.000000: $C cycles:\n", "\t401200 $F+0x14 (/app)\n", "\n", "app" },
    { "stap", "", "", " 0x401290 : $F+0x15/0x80 [/app]\n", "\t$C\n" },
    { "xperf", "BeginHeader\nEndHeader\n",
      "SampledProfile, $N, app (7), 8, 0x1000, 0, a!s, a!f, $C, Batched\n",
      "Stack, $N, 8, $O, 0x1000, $F\n", "", "app" },
};

static void expand(struct buffer *out, const char *text, unsigned count, unsigned number,
                   unsigned depth, const char *frame)
{
    for (; *text; text++) {
        if (*text != '$')
            buffer_add_char(out, *text);
        else if (*++text == 'F')
            buffer_add_text(out, frame);
        else
            buffer_printf(out, "%u",
                          *text == 'C'   ? count
                          : *text == 'N' ? number
                                         : depth + (*text == 'O'));
    }
}

static struct buffer printed(const struct dialect *dialect, const struct invention *invention)
{
    struct buffer out = { 0 };
    buffer_add_text(&out, dialect->start);
    for (unsigned i = 0; i < invention->count; i++) {
        const struct invented_stack *stack = &invention->stacks[i];
        for (unsigned left = dialect->each_sample ? stack->count : 1; left--;) {
            expand(&out, dialect->before, stack->count, i + 1, 0, "");
            for (unsigned at = 0; at < stack->depth; at++)
                expand(&out, dialect->frame, stack->count, i + 1, at,
                       invention->names[stack->frames[stack->depth - 1 - at]]);
            expand(&out, dialect->after, stack->count, i + 1, 0, "");
        }
    }
    if (text_equal(dialect->format, "hprof")) {
        buffer_add_text(&out,
                        "CPU SAMPLES BEGIN (total = 1)\nrank self accum count trace method\n");
        for (unsigned i = 0; i < invention->count; i++)
            expand(&out, "$N 1.00% 1.00% $C $N f\n", invention->stacks[i].count, i + 1, 0, "");
        buffer_add_text(&out, "CPU SAMPLES END\n");
    }
    return out;
}

TEST(every_profilers_text_is_read_with_each_stack_and_its_weight)
{
    FOR_EACH_SEED (20) {
        struct invention invention = invent_stacks(false);
        for (const struct dialect *dialect = dialects; dialect < dialects + COUNT_OF(dialects);
             dialect++) {
            AUTO(profile_free) struct profile *expected = profile_new();
            for (unsigned i = 0; i < invention.count; i++) {
                AUTO(buffer_release) struct buffer stack = { 0 };
                buffer_printf(&stack, dialect->root ? "%s;" : "", dialect->root);
                invention_add_stack(&invention, &invention.stacks[i], &stack);
                profile_add_stack(expected, PROFILE_ROOT, stack.data, stack.size,
                                  invention.stacks[i].count);
            }
            AUTO(buffer_release) struct buffer text = printed(dialect, &invention);
            AUTO(profile_free)
            struct profile *read =
                read_back(&text, (struct input_options){ dialect->format, .ordered = true });
            expect_same_stacks(read, expected);
        }
    }
}

TEST(time_ranges_that_touch_add_up_to_the_whole)
{
    const struct dialect *perf = dialects;
    while (!text_equal(perf->format, "perf"))
        perf++;
    FOR_EACH_SEED (50) {
        struct invention invention = invent_stacks(false);
        AUTO(buffer_release) struct buffer text = printed(perf, &invention);
        uint64_t cut_ns = (1 + invent_number(2 * invention.count)) * NS_PER_SECOND / 2;
        AUTO(profile_free)
        struct profile *before =
                           read_back(&text, (struct input_options){ .filter.until_ns = cut_ns }),
                       *after =
                           read_back(&text, (struct input_options){ .filter.from_ns = cut_ns });
        EXPECT_WEIGHT(profile_total_weight(before) + profile_total_weight(after),
                      invention_total(&invention));
        EXPECT_WEIGHT(noted_as_removed(before), profile_total_weight(after));
    }
}

static double number_without_commas(const char *text)
{
    char digits[64] = "", *end = digits;
    for (text += strspn(text, " "); strchr("0123456789.,", *text) && end < digits + 63; text++)
        if (*text != ',')
            *end++ = *text;
    return strtod(digits, NULL);
}

static double json_sum(const json_t *array, const char *key)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(array); i++)
        sum += json_number_value(key ? json_object_get(json_array_get(array, i), key)
                                     : json_array_get(array, i));
    return sum;
}

/* The count that a reader of the format would find in all. */
static double count_in(const struct output_format *format, const struct buffer *text,
                       double weight_per_count)
{
    AUTO(json_decref) json_t *json = json_loadb(text->data, text->size, 0, NULL);
    if (format == &output_json)
        return json_sum(json_object_get(json, "stacks"), "count");
    if (format == &output_speedscope)
        return json_sum(
                   json_object_get(json_array_get(json_object_get(json, "profiles"), 0), "weights"),
                   NULL) /
               weight_per_count;
    if (format == &output_svg)
        return number_without_commas(strstr(text->data, "<title>all (") + strlen("<title>all ("));
    double count = 0;
    if (format == &output_top) {
        for (const char *line = strchr(text->data, '\n'); line[1]; line = strchr(line + 1, '\n'))
            count += number_without_commas(strchr(line, '%') + 1);
        return count;
    }
    AUTO(profile_free)
    struct profile *profile = read_back(text, (struct input_options){ format->name });
    return profile_total_weight(profile) / profile->info.weight_per_count;
}

TEST(every_output_format_holds_all_the_weight_whatever_the_names)
{
    FOR_EACH_SEED (100) {
        struct invention invention = invent_stacks(true);
        double weight_per_count = invent_number(2) ? 1 : 10101010;
        AUTO(profile_free)
        struct profile *profile = invention_profile(&invention, weight_per_count);
        EXPECT_NO(outputs_flaw(profile));
        for (const struct output_format *const *format = output_formats; *format; format++) {
            AUTO(buffer_release) struct buffer text = written(*format, profile);
            double count = count_in(*format, &text, weight_per_count);
            if (!weights_agree(count, invention_total(&invention)))
                unit_fail(__FILE__, __LINE__, "%s holds %g of %g", (*format)->name, count,
                          invention_total(&invention));
        }
        AUTO(buffer_release) struct buffer stored = written(&output_pprof, profile);
        AUTO(profile_free) struct profile *copy = read_back(&stored, (struct input_options){ 0 });
        expect_same_stacks(copy, profile);
    }
}

TEST(a_difference_keeps_the_weight_of_both_runs)
{
    FOR_EACH_SEED (100) {
        struct invention earlier = invent_stacks(true), later = invent_stacks(false);
        memcpy(later.names, earlier.names, sizeof(later.names) / 2);
        AUTO(profile_free)
        struct profile *before = invention_profile(&earlier, 1),
                       *after = invention_profile(&later, 1);
        before->steps.count = after->steps.count = 0;
        diff_respell(before, diff_function_name);
        diff_respell(after, diff_without_hex);
        AUTO(free) double *aligned = diff_align(after, before);
        double total = 0;
        for (node_id id = 0; id < after->nodes.count; id++)
            total += aligned[id];
        EXPECT_WEIGHT(total, invention_total(&earlier));
        EXPECT_WEIGHT(profile_total_weight(after), invention_total(&later));
        EXPECT_NO(profile_flaw(after));
    }
}

#define START_NS (1773457920 * NS_PER_SECOND)

enum {
    DOMAIN = 199,
    PERIOD_NS = 10101010
};

/* A job as the agent hears it: the profile that is stored, and the records that are logged. */
struct recorded {
    struct assembly *assembly;
    struct event_log log;
};

static struct recorded record(const struct invention *invention, size_t max_bytes)
{
    AUTO(request_free) struct request *request = request_new();
    struct recorded recorded = { assembly_new(request), { DOMAIN, 1 << 30, UINT64_MAX } };
    recorded.assembly->max_bytes = max_bytes;
    recorded.assembly->profile->info.weight_per_count = PERIOD_NS;
    struct summary job = { .id = "J", .kind = "cpu", .weight_per_count = PERIOD_NS };
    for (unsigned i = 0; i < invention->count; i++) {
        const struct invented_stack *stack = &invention->stacks[i];
        AUTO(buffer_release) struct buffer text = { 0 };
        invention_add_stack(invention, stack, &text);
        unsigned first_tick = invent_number(MESSAGE_TICKS), pid = 1 + invent_number(2);
        struct message message = { MESSAGE_STACK,
                                   START_NS + i / 8 * NS_PER_SECOND +
                                       first_tick * MESSAGE_TICK_MS * NS_PER_MS,
                                   .stack = { pid, pid, "t", "/", buffer_text(&text), stack->count,
                                              (uint64_t)stack->count * PERIOD_NS } };
        for (unsigned sample = 0; sample < stack->count; sample++)
            message.stack
                .ticks[first_tick + (sample ? invent_number(MESSAGE_TICKS - first_tick) : 0)]++;
        EXPECT_OK(assembly_add(recorded.assembly, &message));
        job.records++;
        announce_stack(&recorded.log, &job, &message);
    }
    return recorded;
}

static void recorded_release(struct recorded *recorded)
{
    assembly_free(recorded->assembly);
    event_log_release(&recorded->log);
}
DEFINE_AUTO_VALUE(recorded_release, struct recorded)

/* Every record comes twice, as from two archives that overlap. */
static struct profile *replayed(struct event_log *log, const char *keys, struct window window)
{
    AUTO(request_free) struct request *request = request_new();
    EXPECT_OK(request_parse(request, keys));
    struct selection selection = { .keys = request, .window = window };
    AUTO(catalog_release) struct catalog catalog = { 0 };
    AUTO(playback_free) struct playback *playback = playback_new(&selection);
    playback_want(playback, catalog_job(&catalog, "J"));
    const struct rights root = { .administrator = true };
    for (int archive = 0; archive < 2; archive++) {
        struct event_reader reader = { 0 };
        for (pmEventArray *array;
             (array = event_log_read(log, &reader, &root, 2000))->ea_nrecords;) {
            pmValueSet set = { metric_pmid(METRIC_EVENT_SAMPLES, DOMAIN),
                               1,
                               PM_VAL_SPTR,
                               { { .value.pval = (pmValueBlock *)array } } };
            EXPECT_OK(event_visit_result(&(pmResult){ .numpmid = 1, .vset = { &set } },
                                         playback_visitor(playback), &(uint64_t){ 0 }));
        }
        event_log_leave(log, &reader);
    }
    return playback_take(playback);
}

/* Takes both parts. */
static void expect_parts_of(const struct profile *whole, struct profile *one, struct profile *other)
{
    diff_add(one, other, NULL);
    expect_same_stacks(one, whole);
    EXPECT_INT(one->info.quality.samples + other->info.quality.samples,
               whole->info.quality.samples);
    profile_free(one);
    profile_free(other);
}

TEST(replay_gives_the_stored_profile_whole_or_in_any_two_parts)
{
    FOR_EACH_SEED (100) {
        struct invention invention = invent_stacks(true);
        AUTO(recorded_release) struct recorded job = record(&invention, SIZE_MAX);
        const struct profile *stored = job.assembly->profile;
        EXPECT_WEIGHT(profile_total_weight(stored), invention_total(&invention) * PERIOD_NS);
        AUTO(profile_free) struct profile *whole = replayed(&job.log, "", WINDOW_OPEN);
        expect_same_stacks(whole, stored);

        uint64_t cut_ns = START_NS + invent_number(1000 + invention.count * 125) * NS_PER_MS;
        expect_parts_of(stored, replayed(&job.log, "", (struct window){ 0, cut_ns }),
                        replayed(&job.log, "", (struct window){ cut_ns, UINT64_MAX }));
        expect_parts_of(stored, replayed(&job.log, "pid=1", WINDOW_OPEN),
                        replayed(&job.log, "tid=2", WINDOW_OPEN));
    }
}

TEST(a_profile_that_runs_out_of_room_keeps_all_its_weight)
{
    AUTO(profile_free) struct profile *empty = profile_new();
    FOR_EACH_SEED (100) {
        struct invention invention = invent_stacks(true);
        AUTO(recorded_release)
        struct recorded job = record(&invention, profile_bytes(empty) - 1 + invent_number(1000));
        EXPECT_WEIGHT(profile_total_weight(job.assembly->profile),
                      invention_total(&invention) * PERIOD_NS);
        EXPECT_NO(profile_flaw(job.assembly->profile));
    }
}
