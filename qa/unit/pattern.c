#include "analysis/pattern.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "support/unit.h"

#define EXPECT_REFUSED(text, words) EXPECT_ERROR(pattern_check_cost(text), ERROR_USAGE, words)

static char *times(const char *text, size_t count, const char *end)
{
    struct buffer out = { 0 };
    while (count--)
        buffer_add_text(&out, text);
    buffer_add_text(&out, end);
    return buffer_take_text(&out);
}

TEST(patterns_that_people_write_are_taken)
{
    static const char *const patterns[] = {
        "^(__)?(malloc|free|[cr]e?alloc)(_\\[k\\])?$",
        "^([^;]*;){3,50}parse(;|$)",
        "\\bread\\b.*\\bwrite\\b.*\\<close\\>",
        "0x[[:xdigit:]]{8,16}",
        "(^|;)main(;.*)?(;|$)",
        "(.*)*x",
        "(\\bnew [a-z]+;)+",
        ".{255}",
        "[]{9999}[:alpha:]\\1]",
        "\\{9999\\}\\\\1",
        /* Those that regcomp() is left to judge. */
        "(a",
        "a)",
        "[[:a",
        "a{",
        "*",
        "a\\",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        EXPECT_OK(pattern_check_cost(patterns[i]));
    AUTO(free) char *list = times("^some_function$|\\bother\\b|", 1000, "last");
    EXPECT_OK(pattern_check_cost(list));
}

TEST(repeats_that_multiply_are_refused)
{
    EXPECT_REFUSED("(((a{255}){255}){255}){255}", "written out");
    EXPECT_REFUSED("a{,255}{1,255}", "written out");
    EXPECT_REFUSED("[[:alpha:]]{255,}{255,}", "written out");
    EXPECT_REFUSED("((a{255}){255}){0}", "written out");
    EXPECT_REFUSED("a)b{99999999999999999999999}", "written out");
    EXPECT_REFUSED("a++++++++++++++++++++++++", "written out");
    EXPECT_REFUSED("(a{2\\0\\0}){2\\0\\0}", "backslash between braces");
}

TEST(many_ways_to_match_nothing_are_refused)
{
    EXPECT_REFUSED("((|a)*|(|b)*){20}x", "can match nothing");
    EXPECT_REFUSED("(){136}{6,}", "can match nothing");
    EXPECT_REFUSED("(^|\\B\\<(.*^)+)*", "can match nothing");
    AUTO(free) char *anchors = times("(\\b|\\B)", 20, "");
    EXPECT_REFUSED(anchors, "can match nothing");
}

TEST(back_references_and_huge_patterns_are_refused)
{
    EXPECT_REFUSED("(.*)(.*)(.*)\\1\\2\\3x", "refers back");
    AUTO(free) char *deep = times("(", 30000, ""), *wide = times("a|", 20000, "b");
    EXPECT_REFUSED(deep, "levels of parentheses");
    EXPECT_REFUSED(wide, "longer than");
}
