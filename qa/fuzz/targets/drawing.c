/* The files and options that steer an SVG. Whatever is accepted must leave it well-formed. */
#include "fuzz/harness/fuzz.h"

#include "render/palette.h"
#include "render/palette_map.h"
#include "support/profiles.h"

static struct profile *small_profile(void)
{
    static const char stack[] = "main;operator->;work_[k]";
    struct profile *profile = profile_new();
    profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), 1);
    return profile;
}

static bool draws(const struct profile *profile, const struct render_options *options)
{
    AUTO(buffer_release) struct buffer svg = { 0 };
    if (fuzz_refused(profile_written(&output_svg, profile, options, &svg)))
        return false;
    HOLDS_NO(xml_flaw(&svg));
    return true;
}

static bool merge_palette_map(struct cursor input)
{
    AUTO(profile_free) struct profile *profile = small_profile();
    const bool used[] = { false, true, true, true };
    color first[] = { 0, 1, 2, 3 }, second[] = { 0, 4, 5, 6 };
    fuzz_write("palette.map", input);
    if (fuzz_refused(palette_map_merge("palette.map", profile->names, used, first)))
        return false;
    /* What was saved settles the colours from then on. */
    SUCCEEDS(palette_map_merge("palette.map", profile->names, used, second));
    for (size_t i = 0; i < COUNT_OF(first); i++)
        HOLDS(first[i] == second[i] && first[i] <= 0xffffff);
    return true;
}

static void seed_palette_maps(char **arguments)
{
    fuzz_seed_text("main->rgb(1,22,255)\r\noperator->->#abc\nother->#a0b1c2\n");
}

FUZZ_TARGET(palette_map, merge_palette_map, seed_palette_maps)

static bool draw_with_attributes(struct cursor input)
{
    AUTO(profile_free) struct profile *profile = small_profile();
    AUTO(fuzz_file_release) struct fuzz_file file = fuzz_file_of(input);
    return draws(profile, &(struct render_options){ .attributes_path = file.path });
}

static void seed_attributes(char **arguments)
{
    fuzz_seed_text("main\thref=http://a/?b&c\ttitle=<t>\tid=i\tclass=c\ttarget=_blank\n"
                   "work\tg_extra=x=\"1\" y='&amp;'\ta_extra=xlink:show=\"new\"\n");
}

FUZZ_TARGET(name_attributes, draw_with_attributes, seed_attributes)

/* Switches, then strings for the options, then stacks. */
static bool draw_names(struct cursor input)
{
    static const char *const encodings[] = { NULL, NULL, "ISO-8859-1", "UTF-8" };
    size_t palette_count = 0;
    while (palettes[palette_count].name)
        palette_count++;
    uint8_t switches = cursor_u8(&input);
    struct render_options options = { .palette =
                                          palettes[cursor_u8(&input) % (palette_count ?: 1)].name,
                                      .hash = switches & 1,
                                      .inverted = switches & 2,
                                      .reverse = switches & 4,
                                      .chart = switches & 8,
                                      .encoding = encodings[switches >> 6] };
    const char **texts[] = { &options.title,      &options.subtitle,  &options.notes,
                             &options.count_name, &options.name_type, &options.font,
                             &options.background };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = cursor_string(&input);
        *texts[i] = *text ? text : NULL;
    }

    AUTO(profile_free) struct profile *profile = profile_new();
    while (cursor_left(&input)) {
        double weight = 1 << cursor_u8(&input) % 16;
        const char *stack = cursor_string(&input);
        node_id leaf =
            profile_add_stack(profile, PROFILE_ROOT, stack, strcspn(stack, "\n"), weight);
        *ARRAY_PUSH(&profile->steps) = (struct step){ leaf, weight };
    }
    if (switches & 16)
        HOLDS_NO(outputs_flaw(profile));
    return draws(profile, &options);
}

static void seed_names(char **arguments)
{
    static const char input[] = "\x10\3title\0sub\0a--b\0bytes\0Name:\0Verdana\0#102030\0"
                                "\1a;java/util/Map.get (Map.java:3)_[j];b_[i];-;c_[k]\0"
                                "\2a;std::f<x>;\xe4\xb8\xad\xff]]>;[truncated];x.js:3";
    fuzz_seed(input, sizeof(input));
}

FUZZ_TARGET(svg, draw_names, seed_names)
