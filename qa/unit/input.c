#include "import/symbol.h"
#include "support/stacks.h"

#include <zlib.h>

static void expect_read_as(const struct buffer *file, const char *expected)
{
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(stacks_read(file->data, file->size, NULL, &input));
    AUTO(free) char *text = stacks_text(input.profile);
    EXPECT_STR(text, expected);
    EXPECT_INT(input.profile->notes.count, 0);
}

static void gzip_member(struct buffer *out, const char *bytes, size_t size)
{
    z_stream zlib = { .next_in = (Bytef *)bytes, .avail_in = size };
    EXPECT_INT(deflateInit2(&zlib, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
    zlib.avail_out = deflateBound(&zlib, size);
    zlib.next_out = (Bytef *)buffer_reserve(out, zlib.avail_out);
    EXPECT_INT(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    out->size += zlib.total_out;
    deflateEnd(&zlib);
}

TEST(characters_and_lines_survive_the_edges_of_reads_and_of_gzip_members)
{
    /* A line is 22 bytes, so edges fall everywhere in it. */
    static const uint16_t line[] = u"a;😀ö;b 1\r\n";
    AUTO(buffer_release) struct buffer wide = { 0 }, packed = { 0 };
    buffer_add(&wide, u"\ufeff", 2);
    for (int i = 0; i < 100000; i++)
        buffer_add(&wide, line, sizeof(line) - 2);
    expect_read_as(&wide, "a;😀ö;b 100000\n");
    gzip_member(&packed, wide.data, 1000003);
    gzip_member(&packed, wide.data + 1000003, wide.size - 1000003);
    expect_read_as(&packed, "a;😀ö;b 100000\n");

    AUTO(input_release) struct input input = { 0 };
    EXPECT_ERROR(stacks_read(packed.data, packed.size - 20, NULL, &input), ERROR_MALFORMED,
                 "cut short");
}

TEST(folded_text_that_starts_like_gzip_or_utf16_comes_back_whole)
{
    static const char *const stacks[] = { "\x1f\x8b\x08;main", "\xff\xfe;main", "\xfe\xff;main" };
    for (size_t i = 0; i < COUNT_OF(stacks); i++) {
        AUTO(profile_free) struct profile *profile = profile_new();
        profile_add_stack(profile, PROFILE_ROOT, stacks[i], strlen(stacks[i]), 3);
        AUTO(free) char *text = stacks_text(profile), *expected = xasprintf("\n%s 3\n", stacks[i]);
        expect_read_as(&(struct buffer){ text, .size = strlen(text) }, expected);
    }
    char foreign[] = "\x1f\x8b;main 3\n";
    expect_read_as(&(struct buffer){ foreign, .size = strlen(foreign) }, foreign);
}

TEST(the_order_of_stacks_is_kept_on_request)
{
    static const char text[] = "a;b 1\na;b 2\na 4\na;b 8\n";
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(stacks_read(text, strlen(text), &(struct input_options){ .ordered = true }, &input));
    const struct step *steps = input.profile->steps.items;
    EXPECT_INT(input.profile->steps.count, 3);
    EXPECT(steps[0].weight == 3 && steps[1].weight == 4 && steps[2].leaf == steps[0].leaf);
}

TEST(two_counts_are_a_difference_only_if_nearly_every_line_has_them)
{
    static const char pairs[] = "a;b 1 2\na;c 3 0\n", threads[] = "app;worker 7 12\napp;main 3\n";
    struct input_options options = { .differential = true };
    AUTO(input_release) struct input first = { 0 }, second = { 0 };
    EXPECT_OK(stacks_read(pairs, strlen(pairs), &options, &first));
    EXPECT(first.before && profile_total_weight(first.before) == 4);
    EXPECT(profile_total_weight(first.profile) == 2);
    EXPECT_OK(stacks_read(threads, strlen(threads), &options, &second));
    EXPECT(!second.before && profile_total_weight(second.profile) == 15);
}

TEST(only_a_final_argument_list_is_cut)
{
    static const char *const names[][2] = {
        { "f(int) const", "f" },
        { "a::operator<(a const&)", "a::operator<" },
        { "operator>>(std::istream&, int&)", "operator>>" },
        { "F::operator()(int)", "F::operator()" },
        { "cooperator(int)", "cooperator" },
        { "f(int)::{lambda(char)#1}::operator()", "f(int)::{lambda(char)#1}::operator()" },
        { "g<decltype(a->b)>(void (*)(int))", "g<decltype(a->b)>" },
        { "os.(*File).Read", "os.(*File).Read" },
        { "py::run (app.py:12)", "py::run (app.py:12)" },
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct field name = symbol_without_arguments(field_of(names[i][0]));
        AUTO(free) char *text = xstrndup(name.text, name.length);
        EXPECT_STR(text, names[i][1]);
    }
}
