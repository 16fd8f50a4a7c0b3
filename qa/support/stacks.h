/* Profiles for unit tests: from and to folded text, and at random. */
#pragma once

#include "formats/input.h"
#include "formats/output.h"
#include "support/unit.h"

#include <sys/mman.h>

/* Reads bytes as `fold` reads a file. */
static inline struct error *stacks_read(const void *bytes, size_t size,
                                        const struct input_options *options, struct input *out)
{
    AUTO(close) int fd = memfd_create("stacks", MFD_CLOEXEC);
    EXPECT(write(fd, bytes, size) == (ssize_t)size);
    AUTO(free) char *path = xasprintf("/proc/self/fd/%d", fd);
    return input_read(&path, 1, options ? options : &(struct input_options){ 0 }, out);
}

static inline struct profile *stacks_from_text(const char *text)
{
    AUTO(input_release) struct input input = { 0 };
    EXPECT_OK(stacks_read(text, strlen(text), NULL, &input));
    return take(&input.profile);
}

static inline char *stacks_text(const struct profile *profile)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    EXPECT_OK(output_write(&output_folded, profile, NULL, file));
    fclose(file);
    return text;
}

static inline const char *stacks_random_frame(unsigned *seed)
{
    static const char *const frames[] = { "main",    "run",     "add",  "decode",
                                          "worker1", "worker2", "größe" };
    return frames[rand_r(seed) % COUNT_OF(frames)];
}

/* Up to 60 stacks of 2 to 9 frames, with weights from 1 to 20. */
static inline struct profile *stacks_random(unsigned *seed)
{
    struct profile *profile = profile_new();
    for (int stacks = 1 + rand_r(seed) % 60; stacks > 0; stacks--) {
        node_id node = PROFILE_ROOT;
        for (int depth = 2 + rand_r(seed) % 8; depth > 0; depth--)
            node = profile_child(profile, node,
                                 names_intern_text(profile->names, stacks_random_frame(seed)));
        profile->nodes.items[node].weight += 1 + rand_r(seed) % 20;
    }
    return profile;
}
