/* What the writers of JSON share. */
#pragma once

#include "base/spell.h"
#include "model/tree.h"

/* Visits the stacks that have weight, keeping the current one as a JSON list without brackets. */
struct json_stacks {
    const struct profile *profile;
    const uint32_t *frame_numbers; /* if given, the list holds these less 1, in place of names */
    struct tree tree;
    node_id id;
    unsigned depth;
    size_t *list_ends; /* by depth */
    struct buffer list;
};

struct json_stacks json_stacks_of(const struct profile *profile);
void json_stacks_release(struct json_stacks *stacks);
DEFINE_AUTO_VALUE(json_stacks_release, struct json_stacks)

/* NULL at the end, after which it starts again. */
const struct node *json_stacks_next(struct json_stacks *stacks);

/* A string, or null. */
static inline void json_add_string(struct buffer *out, const char *text)
{
    if (text)
        spell_json(out, text, strlen(text));
    else
        buffer_add_text(out, "null");
}
