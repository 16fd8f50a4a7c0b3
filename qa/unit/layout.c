#include "runtimes/layout/layout.h"

#include "base/text.h"
#include "runtimes/layout/table.h"
#include "runtimes/perl/layout.h"
#include "runtimes/python/layout.h"
#include "runtimes/ruby/layout.h"
#include "support/unit.h"

struct toy {
    layout_value next, flags;
};

#define LAYOUT struct toy

static const struct layout_field fields[] = {
    LAYOUT_FIELD(next, "node.next|node.link", .published = "offsets.next"),
    LAYOUT_OPTIONAL(flags, "node.flags"),
};

#if defined(__x86_64__)
#define OURS "\tx86_64\t"
#define OTHERS "\tarm64\t"
#else
#define OURS "\tarm64\t"
#define OTHERS "\tx86_64\t"
#endif

/* clang-format off */
static const struct layout_spec spec = { fields, COUNT_OF(fields),
    "version\tarchitecture\tnext\tflags\n"
    "1.1.0" OURS "10\t-\n"
    "1.2.0" OURS "20\t-\n"
    "1.2.5" OTHERS "24\t-\n"
    "1.2.5" OURS "25\t1\n"
    "1.2.5-threads" OURS "26\t-\n"
    "1.2.10" OURS "29\t-\n"
    "1.20.0" OURS "90@8\t-\n" };
/* clang-format on */

/* A process that one value of `next` fits. */
struct trial {
    layout_value fits;
    enum error_kind refusal;
    struct buffer tried;
};

static struct error *check(void *context, const void *layout)
{
    struct trial *trial = context;
    layout_value next = ((const struct toy *)layout)->next;
    buffer_printf(&trial->tried, "%d ", (int)next);
    return next == trial->fits ? NULL : error_new(trial->refusal, "%d is wrong", (int)next);
}

/* The values that were tried, and then the error if there is one. */
static char *resolve(struct layout_query query, layout_value fits, enum error_kind refusal)
{
    struct trial trial = { fits, refusal };
    struct toy toy;
    query.spec = query.spec ? query.spec : &spec;
    query.check = check;
    query.context = &trial;
    AUTO(error_free) struct error *err = layout_resolve(&query, &toy);
    buffer_add_text(&trial.tried, err ? err->message : "");
    return buffer_take_text(&trial.tried);
}

static void expect_tried(struct layout_query query, layout_value fits, const char *expected)
{
    AUTO(free) char *tried = resolve(query, fits, ERROR_UNSUPPORTED);
    assert_string_equal(tried, expected);
}

TEST(a_version_tries_its_own_row_then_the_nearest_of_its_series)
{
    expect_tried((struct layout_query){ .version = "1.2.5" }, 25, "25 ");
    expect_tried((struct layout_query){ .version = "1.2.7" }, 24, "25 20 29 24 ");
    expect_tried((struct layout_query){ .version = "1.2.11" }, 20, "29 25 20 ");
    expect_tried((struct layout_query){ .version = "1.2" }, 25, "20 25 ");
    expect_tried((struct layout_query){ .version = "1.2.0-threads" }, 26, "26 ");
}

TEST(a_layout_that_does_not_fit_the_process_is_refused)
{
    expect_tried((struct layout_query){ .version = "1.1.3" }, 20,
                 "10 this version is known, but 10 is wrong; install this build's debug package");
    expect_tried((struct layout_query){ .version = "1.3.0" }, 20,
                 "only the usual builds of 1.1 to 1.20 are known; install its debug package, or a "
                 "newer pmdaflamegraph");
}

TEST(a_process_that_is_starting_is_not_held_against_other_rows)
{
    AUTO(free) char *tried = resolve((struct layout_query){ .version = "1.2.5" }, 20, ERROR_BUSY);
    assert_string_equal(tried, "25 25 is wrong");
}

TEST(what_a_runtime_publishes_overrides_its_row)
{
    uint64_t offsets[] = { 0, 96 };
    expect_tried((struct layout_query){ .version = "1.20.1",
                                        .published = cursor_over(offsets, sizeof(offsets)) },
                 96, "96 ");
}

static bool look_up(void *context, const char *name, layout_value *value)
{
    (void)context;
    *value = 7;
    return text_equal(name, "node.link");
}

TEST(metadata_is_asked_before_the_table)
{
    expect_tried((struct layout_query){ .version = "1.1.0", .look_up = look_up }, 10, "7 10 ");
}

TEST(a_table_of_other_fields_is_not_used)
{
    struct layout_spec fewer = { fields, 1, spec.table };
    expect_tried((struct layout_query){ .spec = &fewer, .version = "1.1.0" }, 10,
                 "this build is not known; install its debug package, or a newer pmdaflamegraph");
}

/* Some rows come from sources that `make layout` does not fetch by itself. */
static void expect_series(const struct layout_spec *runtime, const char *format, int first,
                          int last, int step)
{
    for (int number = first; number <= last; number += step) {
        AUTO(free) char *series = xasprintf(format, number);
        struct layout_row row = { 0 };
        while (!text_starts_with(row.version, series))
            if (!layout_table_next(runtime, &row))
                fail_msg("no row for %s", series);
    }
}

TEST(the_tables_have_every_series_that_the_manual_lists)
{
    expect_series(&perl_layout_spec, "5.%d.", 26, 44, 2);
    expect_series(&python_layout_spec, "3.%d.", 9, 15, 1);
    expect_series(&ruby_layout_spec, "2.%d.", 7, 7, 1);
    expect_series(&ruby_layout_spec, "3.%d.", 0, 4, 1);
    expect_series(&ruby_layout_spec, "4.%d.", 0, 0, 1);
}
