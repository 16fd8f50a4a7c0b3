/* Finds the stacks of one block in a query's tree, and adds those that are new. */
#pragma once

#include "query/query.h"

#include "blocks/block.h"

struct stack_finder {
    const struct block *block;
    struct query_result *result;
    size_t shown_frames; /* as a query has them */
    name_id rare_frames;
    uint64_t *hashes; /* of the stack that ends in each of the block's shown nodes */
    /* What the block's names and shown nodes are in the result. 0 is not yet known. */
    name_id *names;
    node_id *places;
    ARRAY(uint32_t) path;
};

struct stack_finder stack_finder_new(const struct block *block, struct query_result *result,
                                     size_t shown_frames);
void stack_finder_release(struct stack_finder *finder);
DEFINE_AUTO_VALUE(stack_finder_release, struct stack_finder)

/* The node that is to get the weight of one of the block's entries. It is named QUERY_RARE_FRAMES
 * if the end of the stack is left out. */
node_id stack_finder_node(struct stack_finder *finder, const struct block_entry *entry,
                          uint64_t weight);
