#include "export/json_stacks.h"

struct json_stacks json_stacks_of(const struct profile *profile)
{
    return (struct json_stacks){
        .profile = profile,
        .tree = tree_of(profile, TREE_BY_NAME),
        .list_ends = xcalloc(profile->nodes.count, sizeof(size_t)),
    };
}

void json_stacks_release(struct json_stacks *stacks)
{
    tree_release(&stacks->tree);
    free(stacks->list_ends);
    buffer_release(&stacks->list);
}

const struct node *json_stacks_next(struct json_stacks *stacks)
{
    const struct names *names = stacks->profile->names;
    struct buffer *list = &stacks->list;
    while ((stacks->id = tree_next(&stacks->tree, stacks->id, &stacks->depth))) {
        const struct node *node = &stacks->tree.nodes[stacks->id];
        list->size = stacks->list_ends[stacks->depth - 1];
        if (list->size)
            buffer_add_char(list, ',');
        if (stacks->frame_numbers)
            spell_u64(list, stacks->frame_numbers[node->name] - 1);
        else
            spell_json(list, names_text(names, node->name), names_length(names, node->name));
        stacks->list_ends[stacks->depth] = list->size;
        if (node->weight != 0)
            return node;
    }
    return NULL;
}
