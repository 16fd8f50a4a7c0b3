/* A function's lines, with their weights. */
#pragma once

#include "model/recording.h"

struct line_weight {
    uint32_t line; /* 0 for the samples that have none */
    double self;   /* of the stacks that are this function's own, as in owners.h */
    double total;  /* of those that pass through the line, each once however deep it recurses */
};

struct function_lines {
    struct function function; /* its strings are the recording's */
    double self, total;
    ARRAY(struct line_weight) lines; /* by line */
};

/* All zeros is empty. */
struct function_list {
    ARRAY(struct function_lines) all; /* heaviest first */
};

void function_list_release(struct function_list *list);
DEFINE_AUTO_VALUE(function_list_release, struct function_list)

/* The functions that `name` means, one for each source file. It is a frame as graphs show it, with
 * or without its place and its mark. If none has that name, it may be the last part of one, as
 * `flush` is of `Log::flush` and `app.Log.flush`. NULL means all functions that have lines.
 * The recording needs `detail.frames`. */
struct function_list function_lines_find(const struct recording *recording, const char *name);
