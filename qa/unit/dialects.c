/* Random stacks, printed as other profilers print them. */
#include "base/clock.h"
#include "base/text.h"
#include "support/invention.h"
#include "support/stacks.h"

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

TEST(every_profilers_text_is_recognised_and_read_with_each_stack_and_its_weight)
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
            struct profile *named = stacks_read_back(
                               &text, (struct input_options){ dialect->format, .ordered = true }),
                           *recognised = stacks_read_back(&text, (struct input_options){ 0 });
            expect_same_stacks(named, expected);
            expect_same_stacks(recognised, expected);
            EXPECT_INT(recognised->notes.count, 0);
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
        struct profile *before = stacks_read_back(
                           &text, (struct input_options){ .filter.until_ns = cut_ns }),
                       *after = stacks_read_back(
                           &text, (struct input_options){ .filter.from_ns = cut_ns });
        EXPECT_WEIGHT(profile_total_weight(before) + profile_total_weight(after),
                      invention_total(&invention));
        EXPECT_WEIGHT(stacks_noted_as_removed(before), profile_total_weight(after));
    }
}

TEST(damaged_files_are_read_or_refused_but_never_trusted)
{
    static const char damage[] = "\n\n\t ()[]<>:,;@#\"+-0\0\xff";
    FOR_EACH_SEED (90) {
        struct invention invention = invent_stacks(false);
        for (size_t i = 0; i < COUNT_OF(dialects); i++) {
            AUTO(buffer_release) struct buffer file = printed(&dialects[i], &invention);
            EXPECT(file.size > 0);
            file.size = 1 + invent_number(file.size) % 3000;
            for (size_t left = file.size / 15; left--;) {
                size_t at = invent_number(file.size);
                file.data[at] = damage[invent_number(sizeof(damage))];
            }
            struct input_options options = { .tid = invent_number(2),
                                             .source_lines = true,
                                             .shorten_packages = true };
            AUTO(input_release) struct input input = { 0 };
            AUTO(error_free)
            struct error *err = stacks_read(file.data, file.size, &options, &input);
            EXPECT(!err || err->kind == ERROR_MALFORMED);
            for (name_id name = 0; name < names_count(input.profile->names); name++)
                EXPECT_INT(strcspn(names_text(input.profile->names, name), ";\n"),
                           names_length(input.profile->names, name));
        }
    }
}
