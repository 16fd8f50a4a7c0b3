#include "analysis/filter.h"

#include "support/stacks.h"

static const char *const example = "app-1;main;parse;lex 4\n"
                                   "app-1;main;parse;parse;parse;lex 2\n"
                                   "app-2;__libc_start_main;main;[unknown] 3\n"
                                   "idle 1\n";

/* The folded text that is left, then the notes. */
static char *filtered(struct filter *filter)
{
    AUTO(profile_free) struct profile *profile = stacks_from_text(example);
    filter_apply(filter, profile);
    filter_release(filter);
    AUTO(free) char *stacks = stacks_text(profile);
    struct buffer out = { 0 };
    buffer_add_text(&out, stacks);
    ARRAY_EACH (note, &profile->notes)
        buffer_printf(&out, "%s\n", *note);
    return buffer_take_text(&out);
}

#define EXPECT_FILTERED(list, pattern, expected)                                                   \
    do {                                                                                           \
        struct filter filter = { 0 };                                                              \
        EXPECT_OK(filter_add_pattern(&filter.list, pattern));                                      \
        AUTO(free) char *text = filtered(&filter);                                                 \
        EXPECT_STR(text, expected);                                                                \
    } while (0)

TEST(what_is_dropped_is_said)
{
    EXPECT_FILTERED(drop, "^app-\\d$", "idle 1\nFilters removed 90% of the profile (9 of 10).\n");
}

TEST(a_pattern_with_a_semicolon_sees_the_whole_stack)
{
    EXPECT_FILTERED(keep, "main;parse;lex$",
                    "app-1;main;parse;lex 4\nFilters removed 60% of the profile (6 of 10).\n");
}

TEST(a_name_in_brackets_is_not_a_set_of_letters)
{
    EXPECT_FILTERED(keep, "[unknown]",
                    "app-2;__libc_start_main;main;[unknown] 3\n"
                    "Filters removed 70% of the profile (7 of 10).\n");
}

TEST(focus_prefers_the_function_of_that_very_name)
{
    EXPECT_FILTERED(focus, "main",
                    "main;[unknown] 3\nmain;parse;lex 4\nmain;parse;parse;parse;lex 2\n"
                    "Filters removed 10% of the profile (1 of 10).\n");
}

TEST(hidden_frames_leave_their_weight_behind)
{
    EXPECT_FILTERED(
        hide, "parse|idle|main",
        "[hidden] 1\napp-1;lex 6\napp-2;[unknown] 3\n"
        "Frames that match 'parse|idle|main' are hidden, and count in their callers.\n");
}

TEST(a_pattern_that_matches_nothing_is_pointed_out)
{
    EXPECT_FILTERED(focus, "mian",
                    "Nothing matches 'mian'.\nFilters removed 100% of the profile (10 of 10).\n");
}

TEST(recursion_folds_and_numbered_threads_merge)
{
    AUTO(free)
    char *text = filtered(&(struct filter){ .merge_threads = true, .fold_recursion = true });
    EXPECT_STR(text, "app-*;__libc_start_main;main;[unknown] 3\napp-*;main;parse;lex 6\nidle 1\n");
}

TEST(threads_merge_below_a_container_and_functions_keep_their_numbers)
{
    AUTO(profile_free)
    struct profile *profile = stacks_from_text("[container 12];app2;io-1 (tid 7);sha1 1\n"
                                               "[container 12];app2;io-2 (tid 8);sha1 2\n"
                                               "[host];go;http.(*conn).serve 4\n");
    AUTO(filter_release) struct filter filter = { .merge_threads = true };
    EXPECT_OK(filter_add_pattern(&filter.drop, "(*conn).serve"));
    filter_apply(&filter, profile);
    AUTO(free) char *text = stacks_text(profile);
    EXPECT_STR(text, "[container 12];app*;io-*;sha1 3\n");
}

TEST(wrong_patterns_and_ranges_are_refused)
{
    AUTO(filter_release) struct filter filter = { 0 };
    EXPECT_ERROR(filter_add_pattern(&filter.keep, "f("), ERROR_USAGE, "not a regular expression");
    EXPECT_ERROR(filter_add_pattern(&filter.keep, ""), ERROR_USAGE, "empty");
    EXPECT_ERROR(filter_add_pattern(&filter.keep, "(((a{255}){255}){255}){255}"), ERROR_USAGE,
                 "could take too long");
    EXPECT_ERROR(filter_set_range(&filter, "10"), ERROR_USAGE, "FROM,UNTIL");
    EXPECT_ERROR(filter_set_range(&filter, "5,0"), ERROR_USAGE, "does not end after its start");
    EXPECT_OK(filter_set_range(&filter, "0.5,"));
    EXPECT(!filter_admits(&filter, 499999999) && filter_admits(&filter, UINT64_MAX));
}

TEST(what_is_removed_from_waits_is_told_as_a_time)
{
    AUTO(profile_free) struct profile *profile = stacks_from_text("a 3000000000\nb 1500000\n");
    profile->info.kind = profile_kind_find("offcpu");
    struct filter filter = { 0 };
    EXPECT_OK(filter_add_pattern(&filter.drop, "b"));
    filter_apply(&filter, profile);
    filter_release(&filter);
    EXPECT_STR(profile->notes.items[0],
               "Filters removed 0.04998% of the profile (1.50 ms of 3.00 s).");
}
