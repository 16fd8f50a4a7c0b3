#include "formats/symbol.h"
#include "support/stacks.h"

#include <zlib.h>

/* How a profiler prints one stack. Each part is a format for printf, in which %1$s is the root or
 * a frame, %2$d a number for the stack or the frame, and %3$d the stack's weight. */
struct dialect {
    const char *banner, *start, *frame, *end;
    bool root_is_frame, repeats; /* a stack of weight N is printed N times */
};

#define SKIP "%1$.0s"

static const struct dialect dialects[] = {
    { "# perf\n", "%1$s 77 [001] %2$d.000001: %3$d cycles: \n",
      "\t4012%2$02d %1$s+0x14 (/opt/demo)\n", "\n" },
    { "CPU     ID     FUNCTION:NAME\n", "\n", "      %1$s+0x%2$x\n", SKIP "     %2$.0d%3$d\n",
      true },
    { "", "", " 0x4012%2$02d : %1$s+0x1/0x20 [/opt/demo]\n", SKIP "\t%2$.0d%3$d\n", true },
    { "", "", "%1$s+0x%2$x/0x20\n", SKIP "@@@   \n%2$.0d%3$d\n\n", true },
    { "", "", "    %1$s\n", "    -        %1$s (77)\n        %2$.0d%3$d\n\n" },
    { "Attaching 1 probe...\n", "@[\n", "    %1$s\n", ", %1$s]: %2$.0d%3$d\n" },
    { "", "Thread 1 (LWP 7):\n", "#%2$d  0x401200 in %1$s (n=1) at a.c:1\n", "\n", true, true },
    { "", "\"%1$s\" #1\n   java.lang.Thread.State: RUNNABLE\n", "\tat %1$s(A.java:%2$d)\n", "\n",
      false, true },
    { "", "SampledProfile, %2$d, %1$s (7), 8, 0x10, 0, a!b, a!b, %3$d, Unbatched\n", NULL, "" },
};

static void print_stack(struct buffer *out, const struct dialect *dialect,
                        const struct profile *profile, node_id leaf)
{
    const struct node *nodes = profile->nodes.items;
    node_id root = leaf;
    while (nodes[root].parent != PROFILE_ROOT)
        root = nodes[root].parent;
    const char *root_name = names_text(profile->names, nodes[root].name);
    int weight = nodes[leaf].weight, number = 0;
    buffer_printf(out, dialect->start, root_name, leaf, weight);
    for (node_id id = leaf; id != (dialect->root_is_frame ? PROFILE_ROOT : root);
         id = nodes[id].parent) {
        const char *name = names_text(profile->names, nodes[id].name);
        if (dialect->frame)
            buffer_printf(out, dialect->frame, name, number++);
        else
            buffer_printf(out, "Stack, %u, 8, %d, 0x10, %s\n", leaf, ++number, name);
    }
    buffer_printf(out, dialect->end, root_name, 0, weight);
}

static struct buffer printed(const struct dialect *dialect, const struct profile *profile)
{
    struct buffer out = { 0 };
    buffer_add_text(&out, dialect->banner);
    for (node_id id = 1; id < profile->nodes.count; id++) {
        int weight = profile->nodes.items[id].weight;
        for (int i = 0; i < (dialect->repeats ? weight : weight > 0); i++)
            print_stack(&out, dialect, profile, id);
    }
    return out;
}

static void expect_read_as(const struct buffer *file, const char *expected)
{
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(stacks_read(file->data, file->size, NULL, &input));
    AUTO(free) char *text = stacks_text(input.profile);
    EXPECT_STR(text, expected);
    EXPECT_INT(input.profile->notes.count, 0);
}

TEST(any_profile_comes_back_whole_from_each_format)
{
    for (unsigned trial = 0; trial < 30; trial++) {
        unsigned seed = trial;
        AUTO(profile_free) struct profile *profile = stacks_random(&seed);
        AUTO(free) char *expected = stacks_text(profile);
        for (size_t i = 0; i < COUNT_OF(dialects); i++) {
            AUTO(buffer_release) struct buffer file = printed(&dialects[i], profile);
            expect_read_as(&file, expected);
        }
    }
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

TEST(damaged_files_are_read_or_refused_but_never_trusted)
{
    for (unsigned trial = 0; trial < 900; trial++) {
        unsigned seed = trial;
        AUTO(profile_free) struct profile *profile = stacks_random(&seed);
        AUTO(buffer_release)
        struct buffer file = printed(&dialects[trial % COUNT_OF(dialects)], profile);
        EXPECT(file.size > 0);
        file.size = 1 + rand_r(&seed) % file.size % 3000;
        static const char damage[] = "\n\n\t ()[]<>:,;@#\"+-0\0\xff";
        for (size_t i = 0; i < file.size / 15; i++)
            file.data[rand_r(&seed) % file.size] = damage[rand_r(&seed) % sizeof(damage)];
        struct input_options options = { .tid = trial % 2,
                                         .source_lines = true,
                                         .shorten_packages = true };
        AUTO(input_release) struct input input = { 0 };
        AUTO(error_free) struct error *err = stacks_read(file.data, file.size, &options, &input);
        EXPECT(!err || err->kind == ERROR_MALFORMED);
        for (name_id name = 0; name < names_count(input.profile->names); name++)
            EXPECT_INT(strcspn(names_text(input.profile->names, name), ";\n"),
                       names_length(input.profile->names, name));
    }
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
