/* Profiles for unit tests: read from text, written as text, and compared. */
#pragma once

#include "import/input.h"
#include "support/profiles.h"
#include "support/unit.h"

#define EXPECT_WEIGHT(actual, expected)                                                            \
    do {                                                                                           \
        double actual_ = (actual), expected_ = (expected);                                         \
        if (!weights_agree(actual_, expected_))                                                    \
            unit_fail(__FILE__, __LINE__, "%s is %.15g, not %.15g", #actual, actual_, expected_);  \
    } while (0)

/* Reads bytes as `fold` reads a file. */
struct error *stacks_read(const void *bytes, size_t size, const struct input_options *options,
                          struct input *out);
struct profile *stacks_read_back(const struct buffer *bytes, struct input_options options);
struct profile *stacks_from_text(const char *text);

/* A NUL follows the data. */
struct buffer stacks_written(const struct output_format *format, const struct profile *profile,
                             const struct render_options *options);
char *stacks_text(const struct profile *profile);

void expect_same_stacks(const struct profile *actual, const struct profile *expected);

/* By the notes "... removed P% of the profile (REMOVED of WHOLE)." */
double stacks_noted_as_removed(const struct profile *profile);
