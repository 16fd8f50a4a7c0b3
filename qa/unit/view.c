#include "analysis/top.h"
#include "collector/assembly.h"
#include "support/invention.h"
#include "support/stacks.h"
#include "support/text_blocks.h"

#define CONTAINER                                                                                  \
    "/system.slice/docker-0123456789ab0000000000000000000000000000000000000000000000000000.scope"

static struct profile *recorded(void)
{
    const struct text_stack stacks[] = {
        { { { 7, 7, "web", "/system.slice/web.service" }, 1, 2, 2 },
          "web;main;~loop;serve (a.py:1@3)_[j];read;vfs_read_[k]" },
        { { { 7, 8, "pool", "/system.slice/web.service" }, 1, 3, 3 },
          "web;main;~loop;serve (a.py:1@4)_[j]" },
        { { { 9, 9, "db", CONTAINER }, 1, 1, 5 }, "db;main;poll;[sleeping]" },
    };
    AUTO(request_free) struct request *request = request_new();
    AUTO(assembly_free) struct assembly *assembly = assembly_new(request, DETAIL_EVERYTHING);
    AUTO(buffer_release) struct buffer bytes = { 0 };
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        struct message message = text_stack_message(stacks[i], &bytes);
        EXPECT_OK(assembly_add(assembly, &message));
    }
    return assembly_take(assembly);
}

/* It must hold of the recording itself, of its stored form, and after storing the result. */
static void expect_view(struct filter *filter, const char *expected)
{
    AUTO(profile_free) struct profile *profile = recorded();
    AUTO(buffer_release) struct buffer stored = stacks_written(&output_pprof, profile, NULL);
    AUTO(profile_free)
    struct profile *copy = stacks_read_back(&stored, (struct input_options){ .filter = *filter });
    filter_apply(filter, profile);
    AUTO(buffer_release) struct buffer filtered = stacks_written(&output_pprof, profile, NULL);
    AUTO(profile_free)
    struct profile *again = stacks_read_back(&filtered, (struct input_options){ 0 });
    AUTO(free) char *text = stacks_text(profile);
    EXPECT_STR(text, expected);
    expect_same_stacks(copy, profile);
    expect_same_stacks(again, profile);
    filter_release(filter);
}

TEST(frames_and_lines_are_chosen_afterwards)
{
    expect_view(&(struct filter){ 0 }, "db;main;poll;[sleeping] 5\nweb;main;serve (a.py:1)_[j] "
                                       "3\nweb;main;serve (a.py:1)_[j];read;vfs_read_[k] 2\n");
    expect_view(&(struct filter){ .view.frames = VIEW_NATIVE },
                "db;main;poll;[sleeping] 5\nweb;main;loop 3\nweb;main;loop;read;vfs_read_[k] 2\n");
    expect_view(
        &(struct filter){ .view = { .frames = VIEW_SCRIPT, .lines = true } },
        "db;[native code];[sleeping] 5\nweb;serve (a.py:3)_[j] 2\nweb;serve (a.py:4)_[j] 3\n");
}

TEST(samples_are_chosen_and_grouped_by_their_labels)
{
    struct filter filter = { .view.frames = VIEW_SCRIPT };
    EXPECT_OK(view_add_groups(&filter.view, "container,thread"));
    EXPECT_OK(conditions_parse(&filter.view.where, "tid=8,9"));
    expect_view(&filter, "[container 0123456789ab];[thread db];db;[native code];[sleeping] "
                         "5\n[host];[thread pool];web;serve (a.py:1)_[j] 3\n");

    EXPECT_OK(conditions_parse(&filter.view.where, "unit=web"));
    EXPECT_OK(conditions_parse(&filter.view.where, "thread=web"));
    EXPECT_OK(filter_add_pattern(&filter.focus, "serve"));
    EXPECT_OK(filter_add_pattern(&filter.hide, "^read$"));
    expect_view(&filter, "serve (a.py:1)_[j];vfs_read_[k] 2\n");
}

TEST(a_choice_that_matches_nothing_says_what_there_is)
{
    AUTO(profile_free) struct profile *profile = recorded();
    AUTO(filter_release) struct filter filter = { 0 };
    EXPECT_OK(conditions_parse(&filter.view.where, "comm=wbe"));
    filter_apply(&filter, profile);
    EXPECT_CONTAINS(profile->notes.items[0], "comm has the values web, db");
    EXPECT_OK(view_add_groups(&filter.view, "thraed"));
    EXPECT_ERROR(view_check_labels(&filter.view, NULL), ERROR_USAGE, "the labels are host, job");
    EXPECT_ERROR(conditions_parse(&filter.view.where, "pid"), ERROR_USAGE, "LABEL=VALUE");
}

TEST(any_text_is_spelled_as_it_was_parsed)
{
    static const char *const ends[] = { "",         "_[k]",      "_[i]",        " (a.py:3)_[j]",
                                        " (a.c:0)", " (:3)_[w]", " (a (b):07)", ":1)" };
    FOR_EACH_SEED (2000) {
        char name[60];
        invent_hostile_text(name, sizeof(name));
        AUTO(free)
        char *text = xasprintf("%s%s", name, ends[invent_number(COUNT_OF(ends))]),
             *copy = xstrdup(text);
        struct frame frame = spelling_parse(copy);
        AUTO(buffer_release) struct buffer spelled = { 0 };
        spelling_add(&spelled, &frame);
        EXPECT_STR(buffer_text(&spelled), text);
    }
}

TEST(a_file_may_have_parentheses_in_its_path)
{
    struct frame frame = spelling_parse((char[]){ "f (/opt/app (v2)/a.py:3)_[j]" });
    EXPECT_STR(frame.function.name, "f");
    EXPECT_STR(frame.function.file, "/opt/app (v2)/a.py");
}

TEST(focus_goes_by_the_function_whatever_its_line)
{
    AUTO(profile_free)
    struct profile *profile =
        stacks_from_text("p;__libc_start_main (l.c:1);main (m.c:2);f (m.c:9) 1\n");
    AUTO(filter_release) struct filter filter = { 0 };
    EXPECT_OK(filter_add_pattern(&filter.focus, "main"));
    filter_apply(&filter, profile);
    AUTO(free) char *text = stacks_text(profile);
    EXPECT_STR(text, "main (m.c:2);f (m.c:9) 1\n");
}

TEST(the_table_counts_a_function_with_its_inlined_copies)
{
    AUTO(profile_free)
    struct profile *profile = stacks_from_text("p;a;f 4\np;b;f_[i] 4\np;c;g 6\n");
    size_t count;
    AUTO(free) struct top_function *rows = top_functions(profile, &count);
    EXPECT_STR(names_text(profile->names, rows->name), "f");
    EXPECT(rows->self == 8 && rows->total == 8);
}
