#include "support/stacks.h"

struct error *stacks_read(const void *bytes, size_t size, const struct input_options *options,
                          struct input *out)
{
    AUTO(unit_file_close) struct unit_file file = unit_file_of(bytes, size);
    char *path = file.path;
    return input_read(&path, 1, options ? options : &(struct input_options){ 0 }, out);
}

struct profile *stacks_read_back(const struct buffer *bytes, struct input_options options)
{
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(stacks_read(bytes->data, bytes->size, &options, &input));
    return take(&input.profile);
}

struct profile *stacks_from_text(const char *text)
{
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(stacks_read(text, strlen(text), NULL, &input));
    return take(&input.profile);
}

struct buffer stacks_written(const struct output_format *format, const struct profile *profile,
                             const struct render_options *options)
{
    struct buffer out = { 0 };
    EXPECT_OK(profile_written(format, profile, options, &out));
    buffer_text(&out);
    return out;
}

char *stacks_text(const struct profile *profile)
{
    return stacks_written(&output_folded, profile, NULL).data;
}

void expect_same_stacks(const struct profile *actual, const struct profile *expected)
{
    EXPECT_NO(profile_flaw(actual));
    AUTO(free) char *ours = stacks_text(actual), *theirs = stacks_text(expected);
    if (strcmp(ours, theirs) != 0)
        unit_fail(__FILE__, __LINE__, "the stacks are\n%snot\n%s", ours, theirs);
}

double stacks_noted_as_removed(const struct profile *profile)
{
    double removed = 0;
    ARRAY_EACH (note, &profile->notes)
        if (strstr(*note, " removed "))
            removed += strtod(strrchr(*note, '(') + 1, NULL);
    return removed;
}
