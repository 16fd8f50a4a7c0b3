#include "runtimes/interpreter/interpreter.h"

#include "support/unit.h"

/* Native frames are written as letters, innermost first: L is the loop, R its re-entry, and any
 * other letter some other function. Frame i has the stack from 100 * (i + 1) up. */
static struct walk native_walk(const char *letters, bool whole)
{
    static const struct request request;
    static struct site site;
    struct walk walk = { .request = &request,
                         .table = xcalloc(1, sizeof(struct frame_table)),
                         .whole = whole };
    for (size_t i = 0; letters[i]; i++)
        *ARRAY_PUSH(&walk.frames) =
            (struct walked_frame){ .pc = letters[i], .sp = 100 * (i + 1), .site = &site };
    return walk;
}

static bool describe_digit(const void *function, struct buffer *out, uint32_t *first_line)
{
    *first_line = 0;
    buffer_add_string(out, (char[]){ *(const char *)function, '\0' });
    buffer_add_string(out, "");
    return true;
}

/* Functions are digits. A run ends with '|', or with '@' and the index of its native frame. */
static void write_captured_stack(struct name_cache *name_cache, const char *script,
                                 struct buffer *out)
{
    static struct remote memory;
    struct captured_stack captured_stack = captured_stack_begin(name_cache, &memory, out);
    for (const char *at = script; *at; at++) {
        struct captured_stack_frame frame = { { *at }, .describe = describe_digit, .function = at };
        if (*at == '|' || *at == '@')
            captured_stack_end_run(&captured_stack, *at == '|' ? 0 : 100 * (*++at - '0' + 1) + 8);
        else
            captured_stack_add(&captured_stack, &frame);
    }
    captured_stack_finish(&captured_stack);
}

/* The frames that would be shown. A `script` of NULL is a thread that was not held. */
static const char *woven(const char *native, bool whole, const char *script)
{
    static char shown[64];
    struct walk walk = native_walk(native, whole);
    struct interpreter *interpreter =
        interpreter_new(sizeof(*interpreter), &(struct runtime_target){ .request = walk.request });
    interpreter->loop = (struct address_range){ 'L', 'L' + 1 };
    interpreter->reentry = (struct address_range){ 'R', 'R' + 1 };
    AUTO(buffer_release) struct buffer capture = { 0 };
    if (script)
        write_captured_stack(interpreter->name_cache, script, &capture);
    interpreter_begin(interpreter, &walk, cursor_over(capture.data, capture.size));
    interpreter_end(interpreter, &walk);
    char *next = shown;
    ARRAY_EACH (frame, &walk.frames) {
        if (frame->role == FRAME_SCRIPT)
            *next++ = *frame_table_get(walk.table, frame->name)->function.name;
        else if (frame->role == FRAME_NATIVE)
            *next++ = (char)frame->pc;
    }
    *next = '\0';
    interpreter_detach(interpreter);
    frame_table_release(walk.table);
    free(walk.table);
    free(walk.frames.items);
    return walk.miss == SCRIPT_LATE ? "late" : walk.miss ? "unreadable" : shown;
}

TEST(each_run_replaces_a_call_of_the_loop)
{
    EXPECT_STR(woven("aLbLc", true, "121|3|"), "a121b3c");
    EXPECT_STR(woven("aLbLc", true, "12@13@3"), "a12b3c");
}

TEST(a_loop_that_has_no_run_yet_stays_native)
{
    EXPECT_STR(woven("LbLc", true, "3|"), "Lb3c");
    EXPECT_STR(woven("LbLc", true, "3@2"), "Lb3c");
}

TEST(a_run_that_has_no_loop_yet_is_not_shown)
{
    EXPECT_STR(woven("bLc", true, "1|3|"), "b3c");
}

TEST(a_reentered_loop_goes_on_with_the_same_run)
{
    EXPECT_STR(woven("aLRLbLc", true, "1|2|"), "a1b2c");
}

TEST(runs_outlast_a_native_stack_that_was_lost)
{
    EXPECT_STR(woven("aLb", false, "1|2|3|"), "a1b23");
}

TEST(the_frames_of_another_thread_are_not_shown)
{
    EXPECT_STR(woven("aLb", true, "1@9"), "unreadable");
    EXPECT_STR(woven("aLb", false, "1@9"), "unreadable");
    EXPECT_STR(woven("aLb", true, "1|2|3|"), "unreadable");
    EXPECT_STR(woven("abc", true, "1|"), "abc");
    EXPECT_STR(woven("abc", false, "1@9"), "abc");
}

TEST(only_a_thread_in_the_interpreter_can_be_late)
{
    EXPECT_STR(woven("aLb", true, NULL), "late");
    EXPECT_STR(woven("abc", true, NULL), "abc");
}

/* Of 1000 uses of a key that always means `meaning`. */
static unsigned count_readings(struct name_cache *name_cache, const char *meaning)
{
    unsigned readings = 0;
    AUTO(buffer_release) struct buffer out = { 0 };
    for (int use = 0; use < 1000; use++) {
        if (!name_cache_recall(name_cache, 7, &out)) {
            name_cache_learn(name_cache, 7, meaning, strlen(meaning));
            readings++;
        }
    }
    return readings;
}

TEST(a_key_whose_meaning_changed_is_read_every_time)
{
    struct name_cache *name_cache = name_cache_new();
    assert_in_range(count_readings(name_cache, "old"), 24, 100);
    assert_in_range(count_readings(name_cache, "new"), 984, 1000);
    assert_int_equal(count_readings(name_cache, "old"), 1000);
    name_cache_free(name_cache);
}
