#include "support/stacks.h"

#include "analysis/top.h"
#include "base/clock.h"
#include "base/spell.h"
#include "export/output.h"
#include "export/pprof.h"
#include "import/pprof_file.h"

#include <zlib.h>

static const struct frame in_libz = { { "[libz.so+0x1f0]",
                                        .module = { "/lib/libz.so", "0badc0de" } },
                                      0x4001f0,
                                      .flags = FRAME_IS_UNNAMED };

/* Puts what the bytes hold in place of the profile. */
static struct error *read_pprof(const void *bytes, size_t size, bool ordered,
                                struct profile **profile)
{
    AUTO(input_release) struct input input = { 0 };
    TRY(stacks_read(bytes, size, &(struct input_options){ "pprof", ordered }, &input));
    profile_free(*profile);
    *profile = take(&input.profile);
    return NULL;
}

static void add(struct profile *profile, const char *stack, double weight)
{
    profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), weight);
}

static struct buffer stored(const struct profile *profile)
{
    AUTO(buffer_release) struct buffer packed = stacks_written(&output_pprof, profile, NULL);
    struct buffer out = { 0 };
    z_stream stream = { .next_in = (Bytef *)packed.data,
                        .avail_in = packed.size,
                        .next_out = (Bytef *)buffer_reserve(&out, 1 << 20),
                        .avail_out = 1 << 20 };
    EXPECT_INT(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
    EXPECT_INT(inflate(&stream, Z_FINISH), Z_STREAM_END);
    out.size = stream.total_out;
    inflateEnd(&stream);
    return out;
}

static void expect_folded(const struct profile *profile, const char *expected)
{
    AUTO(buffer_release) struct buffer text = stacks_written(&output_folded, profile, NULL);
    EXPECT_STR(text.data, expected);
}

/* Three samples of a job at 100 Hz, with all that a profile can say of itself. */
static struct profile *job_profile(void)
{
    struct profile *profile = profile_new();
    profile->info = (struct profile_info){
        .kind = profile_kind_find("cpu"),
        .job = xstrdup("job-1"),
        .name = xstrdup("a=b"),
        .title = xstrdup("Title"),
        .colors = xstrdup("mem"),
        .host = xstrdup("web1"),
        .target = xstrdup("pid=7"),
        .start_ns = 1709251199123456789,
        .end_ns = 1709251214123456789,
        .hz = 100,
        .weight_per_count = 1e7,
        .sample_weight = 1e7,
        .quality = { 3, 1200, 1, 2, 4 },
    };
    add(profile, "app;[libz.so+0x1f0];read_[k]", 2e7);
    add(profile, "app;;bad\xff", 1e7);
    struct frame_table *frames = &profile_recording(profile)->frames;
    frame_id unnamed = frame_table_parse(frames, "[libz.so+0x1f0]", strlen("[libz.so+0x1f0]")),
             placed[100] = { 0 };
    placed[unnamed] = frame_table_add(frames, &in_libz);
    recording_replace_frames(profile->recording, placed);
    profile_note(profile, "# of <threads> was cut.");
    return profile;
}

TEST(folded_lines_are_sorted_bytewise_and_not_frame_by_frame)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    const char *stacks[] = { "a;b", "\xc3\xa9", "a.cold;z", "a", "a_b", "a b" };
    for (size_t i = 0; i < COUNT_OF(stacks); i++)
        add(profile, stacks[i], 1);
    add(profile, "weightless", 0);
    expect_folded(profile, "a 1\na b 1\na.cold;z 1\na;b 1\na_b 1\n\xc3\xa9 1\n");
}

TEST(fractions_and_large_counts_survive_folding_and_storing)
{
    const struct {
        double weight;
        const char *folded;
    } cases[] = { { 0.1 + 0.2, "a 0.3\n" },
                  { 1e-7, "a 0.0000001\n" },
                  { 1.0 / 3, "a 0.333333333333333\n" },
                  { 9007199254740991, "a 9007199254740991\n" },
                  { 1e20, "a 100000000000000000000\n" } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(profile_free) struct profile *profile = profile_new(), *copy = profile_new();
        add(profile, "a", cases[i].weight);
        expect_folded(profile, cases[i].folded);
        AUTO(buffer_release) struct buffer bytes = stored(profile);
        EXPECT_OK(read_pprof(bytes.data, bytes.size, false, &copy));
        expect_folded(copy, cases[i].folded);
    }
}

TEST(numbers_for_people_are_grouped_and_short)
{
    const double numbers[] = { 0, 999, 1234567, 0.000123456, 12.3456, 999.999, 1234.5678, -1234 };
    AUTO(buffer_release) struct buffer text = { 0 };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        spell_grouped(&text, numbers[i]);
        buffer_add_char(&text, ' ');
    }
    EXPECT_STR(buffer_text(&text), "0 999 1,234,567 0.000123 12.35 1,000 1,235 -1,234 ");
}

TEST(times_are_spelled_as_the_c_library_spells_them)
{
    for (time_t seconds = 0; seconds < 4300000000; seconds += 1234567) {
        char expected[32];
        strftime(expected, sizeof(expected), "%FT%T.000Z", gmtime(&seconds));
        AUTO(buffer_release) struct buffer text = { 0 };
        spell_time(&text, seconds * NS_PER_SECOND);
        EXPECT_STR(buffer_text(&text), expected);
    }
}

TEST(the_stored_form_keeps_all_of_a_profile)
{
    AUTO(profile_free) struct profile *profile = job_profile(), *copy = profile_new();
    AUTO(buffer_release) struct buffer bytes = stored(profile);
    EXPECT(pprof_recognize(bytes.data, bytes.size));
    EXPECT_OK(read_pprof(bytes.data, bytes.size, false, &copy));

    expect_folded(copy, "app;;bad\xff 1\napp;[libz.so+0x1f0];read_[k] 2\n");
    AUTO(buffer_release)
    struct buffer json = stacks_written(&output_json, profile, NULL),
                  again = stacks_written(&output_json, copy, NULL);
    EXPECT_STR(again.data, json.data);
    EXPECT_STR(copy->info.colors, "mem");
    EXPECT(copy->info.sample_weight == 1e7 && copy->info.end_ns == profile->info.end_ns);
    EXPECT(frame_table_find(&copy->recording->frames, &in_libz));
}

TEST(stored_profiles_add_up_and_keep_the_facts_that_they_share)
{
    AUTO(profile_free) struct profile *profile = job_profile();
    AUTO(buffer_release) struct buffer first = stored(profile);
    string_replace(&profile->info.host, "web2");
    AUTO(buffer_release) struct buffer second = stored(profile);
    AUTO(unit_file_close)
    struct unit_file one = unit_file_of(first.data, first.size),
                     other = unit_file_of(second.data, second.size);
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(
        input_read((char *[]){ one.path, other.path }, 2, &(struct input_options){ 0 }, &input));
    struct profile *sum = input.profile;
    expect_folded(sum, "app;;bad\xff 2\napp;[libz.so+0x1f0];read_[k] 4\n");
    EXPECT(!sum->info.host && sum->info.target && sum->info.quality.lost == 2400);
}

TEST(a_later_version_of_the_stored_form_is_refused)
{
    AUTO(profile_free) struct profile *profile = job_profile(), *copy = profile_new();
    AUTO(buffer_release) struct buffer bytes = stored(profile);
    char *version = memmem(bytes.data, bytes.size, "version=1", 9);
    EXPECT(version);
    version[8] = '2';
    EXPECT_ERROR(read_pprof(bytes.data, bytes.size, false, &copy), ERROR_UNSUPPORTED, "a later");
}

TEST(a_cut_pprof_file_is_refused_and_a_damaged_one_does_no_harm)
{
    AUTO(profile_free) struct profile *profile = job_profile();
    AUTO(buffer_release) struct buffer bytes = stored(profile);
    for (size_t at = 0; at < bytes.size; at++) {
        AUTO(profile_free) struct profile *cut = profile_new();
        EXPECT_ERROR(read_pprof(bytes.data, at, false, &cut), ERROR_MALFORMED, "damaged");
        for (int bit = 0; bit < 8; bit++) {
            AUTO(profile_free) struct profile *copy = profile_new();
            bytes.data[at] ^= 1 << bit;
            AUTO(error_free)
            struct error *err = read_pprof(bytes.data, bytes.size, true, &copy);
            EXPECT(err || (profile_total_weight(copy) >= 0 && copy->info.weight_per_count > 0));
            bytes.data[at] ^= 1 << bit;
        }
    }
}

TEST(a_graph_says_where_it_comes_from_and_how_far_to_trust_it)
{
    AUTO(profile_free) struct profile *profile = job_profile();
    AUTO(buffer_release)
    struct buffer svg =
        stacks_written(&output_svg, profile, &(struct render_options){ .width = 2000 });
    EXPECT_CONTAINS(svg.data,
                    ">web1 &#xb7; pid=7 &#xb7; a=b &#xb7; 2024-02-29 23:59:59 UTC &#xb7; 15 s "
                    "&#xb7; 100 Hz &#xb7; 3 samples, 1,200 lost, 1 truncated, 67% in unnamed "
                    "functions, 4 without language frames; too few samples to trust</text>");
    EXPECT_CONTAINS(svg.data, "># of &lt;threads&gt; was cut.</text>");
    EXPECT_CONTAINS(svg.data, "<title>read (2 samples, 66.67%)</title>");
}

TEST(an_empty_profile_is_written_in_every_format_and_drawn_with_its_reason)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    profile_note(profile, "The target was idle.");
    for (const struct output_format *const *format = output_formats; *format; format++) {
        AUTO(buffer_release) struct buffer out = stacks_written(*format, profile, NULL);
        EXPECT((out.size == 0) == (*format == &output_folded || *format == &output_top));
        if (*format == &output_svg)
            EXPECT_CONTAINS(out.data, ">The target was idle.</text>");
    }
}

TEST(a_differential_graph_shows_what_vanished_and_greys_noise)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    add(profile, "gone", 0);
    add(profile, "jitter", 30);
    struct render_difference difference = { .before = (double[]){ 0, 10, 29 },
                                            .total_is_noise = (bool[]){ false, false, true } };
    AUTO(buffer_release)
    struct buffer svg =
        stacks_written(&output_svg, profile, &(struct render_options){ .difference = &difference });
    EXPECT_CONTAINS(svg.data, "<title>gone (0 samples, 0.00%; -33.33%)</title>");
    EXPECT_CONTAINS(svg.data, "width=\"295.0\" height=\"15.0\" rx=\"2\" fill=\"url(#hatch)\"");
    EXPECT_CONTAINS(svg.data, "width=\"885.0\" height=\"15.0\" rx=\"2\" fill=\"rgb(201,201,201)\"");
}

TEST(a_function_counts_once_in_each_stack_that_holds_it)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    add(profile, "a;f;g;f", 8);
    add(profile, "a;g;x;f", 4);
    add(profile, "f", 2);
    size_t count;
    AUTO(free) struct top_function *top = top_functions(profile, &count);
    EXPECT_INT(count, 4);
    EXPECT(top[0].self == 14 && top[0].total == 14);
    EXPECT_STR(names_text(profile->names, top[2].name), "g");
    EXPECT(top[2].self == 0 && top[2].total == 12);
}

/* Reading it for each of many lines would take the square of the file's size. */
TEST(a_pprof_function_that_is_padded_out_is_refused)
{
    for (int padding = 1; padding <= 1000; padding *= 1000) {
        AUTO(buffer_release) struct buffer file = { 0 }, part = { 0 };
        protobuf_add_bytes(&file, PPROF_SAMPLE_TYPE, "\x08\x01\x10\x01", 4);
        protobuf_add_bytes(&file, PPROF_STRING, "", 0);
        protobuf_add_bytes(&file, PPROF_STRING, "a", 1);
        protobuf_add_bytes(&file, PPROF_LOCATION, "\x08\x01\x22\x02\x08\x01", 6);
        for (int i = 0; i < padding; i++)
            protobuf_add_number(&part, PPROF_ID, 1);
        protobuf_add_message(&file, PPROF_FUNCTION, &part);
        AUTO(profile_free) struct profile *profile = profile_new();
        if (padding == 1)
            EXPECT_OK(read_pprof(file.data, file.size, false, &profile));
        else
            EXPECT_ERROR(read_pprof(file.data, file.size, false, &profile), ERROR_MALFORMED,
                         "damaged");
    }
}

TEST(time_in_a_lua_trace_is_its_functions_own)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    add(profile, "nginx;spin_[j];[LuaJIT trace]", 5);
    add(profile, "nginx;[late sample];run;[LuaJIT trace]", 2);
    size_t count;
    AUTO(free) struct top_function *top = top_functions(profile, &count);
    EXPECT_STR(names_text(profile->names, top[0].name), "spin_[j]");
    EXPECT_INT(top[0].self, 5);
    EXPECT_STR(names_text(profile->names, top[1].name), "[LuaJIT trace]");
    EXPECT_INT(top[1].self, 2);
}
