/* Every SVG is well-formed, whatever its names and options. */
#include "support/invention.h"
#include "support/profiles.h"
#include "support/unit.h"

#include "analysis/diff.h"
#include "render/palette.h"

enum {
    HASH = 1 << 0,
    RANDOM = 1 << 1,
    INVERTED = 1 << 2,
    REVERSE = 1 << 3,
    CHART = 1 << 4,
    DIFFERENCE = 1 << 5,
    ALL_SWITCHES = (1 << 6) - 1,
};

#define ONE_OF(type, ...)                                                                          \
    ({                                                                                             \
        type choices_[] = { __VA_ARGS__ };                                                         \
        choices_[invent_number(COUNT_OF(choices_))];                                               \
    })

/* NULL half of the time. It lasts as long as `strings`. Options can hold what no frame does. */
static char *hostile_or_none(struct names *strings)
{
    char text[256];
    invent_hostile_text(text, sizeof(text));
    if (!invent_number(4))
        text[0] = "\n\r;"[invent_number(3)];
    return invent_number(2) ? NULL : (char *)names_text(strings, names_intern_text(strings, text));
}

static void describe_with_hostile_text(struct profile *profile, struct names *strings)
{
    struct profile_info *info = &profile->info;
    char **texts[] = { &info->job,  &info->name,   &info->title,
                       &info->host, &info->target, &info->count_name };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        string_replace(texts[i], hostile_or_none(strings));
    profile_note(profile, hostile_or_none(strings) ?: "A note.");
    info->kind = invent_number(2) ? NULL : &profile_kinds[invent_number(profile_kind_count)];
    info->quality = (struct quality){ 100, 1, 2, 3, 4 };
}

static struct render_options invent_options(const char *palette, unsigned switches,
                                            struct names *strings)
{
    struct render_options options = { .palette = palette,
                                      .hash = switches & HASH,
                                      .random = switches & RANDOM,
                                      .inverted = switches & INVERTED,
                                      .reverse = switches & REVERSE,
                                      .chart = switches & CHART };
    const char **texts[] = { &options.title,      &options.subtitle,  &options.notes,
                             &options.count_name, &options.name_type, &options.font };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = hostile_or_none(strings);
    options.encoding =
        ONE_OF(const char *, NULL, NULL, "UTF-8", "ISO-8859-1", "SHIFT_JIS", "UTF-16");
    options.background = ONE_OF(const char *, NULL, "grey", "#102030");
    options.font_size = ONE_OF(double, 0, 1, 40);
    options.font_width = ONE_OF(double, 0, 0.1, 2);
    options.width = ONE_OF(double, 0, 0, 100, 100000);
    options.frame_height = ONE_OF(double, 0, 2, 100);
    options.total = ONE_OF(double, 0, 0, 1, 1e6);
    options.factor = ONE_OF(double, 0, 0.001, 1e9);
    options.min_width = ONE_OF(double, 0, 0, 5);
    options.has_min_width = invent_number(2);
    options.min_width_is_percent = invent_number(2);
    options.negate = invent_number(2);
    return options;
}

static size_t occurrences(struct buffer *text, const char *part)
{
    size_t count = 0;
    for (const char *at = buffer_text(text); (at = strstr(at, part)); at++)
        count++;
    return count;
}

static void expect_well_formed(const char *palette, unsigned switches)
{
    AUTO(names_free) struct names *strings = names_new();
    struct invention now = invent_stacks(true), earlier = invent_stacks(true);
    AUTO(profile_free)
    struct profile *profile = invention_profile(&now, 1), *before = invention_profile(&earlier, 1);
    describe_with_hostile_text(profile, strings);
    struct render_options options = invent_options(palette, switches, strings);

    AUTO(free) double *aligned = switches & DIFFERENCE ? diff_align(profile, before) : NULL;
    struct render_difference difference = { aligned };
    difference.by_self = invent_number(2);
    difference.hide_vanished = invent_number(2);
    options.difference = aligned ? &difference : NULL;

    AUTO(buffer_release) struct buffer svg = { 0 };
    struct error *err = profile_written(&output_svg, profile, &options, &svg);
    if (options.chart && options.difference) {
        EXPECT_ERROR(err, ERROR_USAGE, "a flame chart needs one count for each stack");
        return;
    }
    EXPECT_OK(err);
    EXPECT_NO(xml_flaw(&svg));
    /* Balanced markup would be well-formed too. */
    EXPECT(occurrences(&svg, "</script>") == occurrences(&svg, "<script"));
    EXPECT(occurrences(&svg, "</svg>") == 1 && occurrences(&svg, "<?x") == 1);
}

TEST(the_parser_refuses_what_hostile_names_would_make)
{
    const char *const broken[] = { "<a><</a>",           "<a>&amp</a>",
                                   "<a>\x01</a>",        "<a>\xef\xbf\xbe</a>",
                                   "<a>\xff</a>",        "<a>]]></a>",
                                   "<a><!-- -- --></a>", "<a x:b=\"\"/>" };
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        EXPECT(xml_flaw(&(struct buffer){ (char *)broken[i], strlen(broken[i]) }));
}

TEST(hostile_text_stays_text_with_every_palette_and_combination_of_switches)
{
    FOR_EACH_SEED (1) {
        for (const struct palette *palette = palettes; palette->name; palette++)
            for (unsigned switches = 0; switches <= ALL_SWITCHES; switches++)
                expect_well_formed(palette->name, switches);
    }
}
