#include "base/duration.h"
#include "base/clock.h"
#include "base/memory.h"
#include "support/unit.h"

TEST(a_duration_is_a_sum_of_numbers_with_units)
{
    static const struct {
        const char *text;
        uint64_t ms;
    } cases[] = {
        { "1.5s", 1500 },         { ".5", 500 },        { "90", 90000 },      { "2000us", 2 },
        { "10 Minutes", 600000 }, { "1h30m", 5400000 }, { "1min 30", 90000 }, { "7d", 604800000 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t ns;
        EXPECT(duration_parse(cases[i].text, NS_PER_SECOND, &ns));
        EXPECT_INT(ns, cases[i].ms * NS_PER_MS);
    }
}

TEST(what_is_no_duration_is_refused)
{
    static const char *const texts[] = {
        "", "s", ".", "-1s", "+1s", "1e3", "0x10", "nan", "1,5s", "1 2", "3 weeks", "99999999d",
    };
    uint64_t ns;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        EXPECT(!duration_parse(texts[i], NS_PER_SECOND, &ns));
}

TEST(only_zero_may_lack_a_unit_where_one_is_needed)
{
    uint64_t ns = 1;
    EXPECT(!duration_parse("30", DURATION_NEEDS_UNIT, &ns));
    EXPECT(duration_parse("0", DURATION_NEEDS_UNIT, &ns));
    EXPECT_INT(ns, 0);
}
