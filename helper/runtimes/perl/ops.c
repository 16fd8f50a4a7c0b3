#include "runtimes/perl/ops.h"

#include <sys/param.h>

enum {
    MAX_OPS = 512
};

static const char PREFIX[] = "Perl_pp_";

struct address_range perl_op_function(const struct runtime_target *target, layout_value type)
{
    uint64_t slot = runtime_symbol(target, "PL_ppaddr") + type * sizeof(slot);
    return layout_has(type) ? interpreter_function_at(target, remote_u64(target->memory, slot))
                            : (struct address_range){ 0 };
}

static int compare_ops(const void *a, const void *b)
{
    const struct address_range *left = a, *right = b;
    return (left->start >= right->end) - (right->start >= left->end);
}

static bool is_listed(const struct perl_ops *ops, struct address_range function)
{
    ARRAY_EACH (op, &ops->unnamed)
        if (op->function.start == function.start)
            return true;
    return false;
}

/* Several ops can share a function. It is named after the first. */
void perl_ops_find(const struct runtime_target *target, layout_value count, struct perl_ops *ops)
{
    uint64_t functions = runtime_symbol(target, "PL_ppaddr");
    uint64_t names = runtime_symbol(target, "PL_op_name");
    if (!functions || !names || runtime_symbol(target, "Perl_pp_nextstate") ||
        image_contents(target->image).symbols != SYMBOLS_EXPORTED)
        return;
    for (layout_value type = 0; type < MIN(count, MAX_OPS); type++) {
        struct perl_op op = { perl_op_function(target, type), .name = "" };
        memcpy(op.name, PREFIX, sizeof(PREFIX));
        if (op.function.end && !is_listed(ops, op.function) &&
            remote_string(target->memory, remote_u64(target->memory, names + type * sizeof(names)),
                          op.name + strlen(PREFIX), sizeof(op.name) - strlen(PREFIX)))
            *ARRAY_PUSH(&ops->unnamed) = op;
    }
    if (ops->unnamed.count)
        qsort(ops->unnamed.items, ops->unnamed.count, sizeof(struct perl_op), compare_ops);
}

void perl_ops_name(const struct perl_ops *ops, struct walk *walk)
{
    for (size_t i = 0, count = walk->frames.count; ops->unnamed.count && i < count; i++) {
        struct walked_frame frame = walk->frames.items[i];
        struct address_range here = { frame.pc, frame.pc + 1 };
        const struct perl_op *op =
            frame.role == FRAME_NATIVE && frame.site
                ? bsearch(&here, ops->unnamed.items, ops->unnamed.count, sizeof(*op), compare_ops)
                : NULL;
        if (!op || count == WALK_MAX_FRAMES)
            continue;
        walk_add_generated(walk, op->name);
        walk->frames.items[i] = walk->frames.items[--walk->frames.count];
    }
}
