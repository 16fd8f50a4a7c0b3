/* Names functions after what their parent's code does with each new closure. */
#include "runtimes/lua/names.h"

#include "base/memory.h"

enum {
    A_BITS = 8,
    INSTRUCTION_BITS = 32,
    MAX_STEPS = 1 << 20, /* in one search, as a step may need no read */
};

struct search {
    struct puc_names *names;
    struct puc_heap heap;
    unsigned last_read;
    size_t steps;
    ARRAY(uint64_t) pending;
};

static bool continues(struct search *search)
{
    return search->heap.memory->reads < search->last_read && search->steps++ < MAX_STEPS;
}

static uint32_t instruction_at(struct puc_heap heap, const struct puc_prototype *prototype,
                               uint32_t index)
{
    return remote_u32(heap.memory, prototype->code + (uint64_t)index * PUC_INSTRUCTION_BYTES);
}

static bool constant_name(struct puc_heap heap, uint64_t prototype, uint32_t index, char *out)
{
    const struct puc_layout *layout = heap.layout;
    uint64_t at = puc_element(heap, prototype, layout->prototype.constants,
                              layout->prototype.constant_count, index, layout->value.size);
    return at && puc_string(heap, puc_object_at(heap, at, PUC_STRING), out, PUC_MAX_NAME_BYTES);
}

/* The variables that are in scope at an instruction have the first registers, in order. */
static bool local_name(struct search *search, uint64_t prototype, uint32_t number, uint32_t index,
                       char *out)
{
    struct puc_heap heap = search->heap;
    const struct puc_layout *layout = heap.layout;
    for (uint64_t i = 0, local;
         continues(search) &&
         (local = puc_element(heap, prototype, layout->prototype.locals,
                              layout->prototype.local_count, i, layout->local.size)) &&
         remote_u32(heap.memory, local + layout->local.start) <= index;
         i++) {
        /* The compiler's own have names such as "(for state)". */
        if (index < remote_u32(heap.memory, local + layout->local.end) && number-- == 0)
            return puc_string(heap, remote_u64(heap.memory, local), out, PUC_MAX_NAME_BYTES) &&
                   *out != '(';
    }
    return false;
}

/* What the instruction at `index` stores that register in. */
static bool stored_name(struct search *search, const struct puc_prototype *parent, uint32_t number,
                        uint32_t index, char *out)
{
    struct puc_heap heap = search->heap;
    const struct puc_layout *layout = heap.layout;
    uint32_t instruction = instruction_at(heap, parent, index);
    layout_value operation = puc_operation(layout, instruction);
    uint32_t a = puc_bits(instruction, layout->operand.a, A_BITS);
    uint32_t b = puc_bits(instruction, layout->operand.b, layout->operand.b_bits);
    uint32_t c = puc_bits(instruction, layout->operand.c, layout->operand.b_bits);
    if (operation == layout->operation.set_global && a == number)
        return constant_name(heap, parent->address,
                             puc_bits(instruction, layout->operand.bx, INSTRUCTION_BITS), out);
    if (operation == layout->operation.set_upvalue && a == number)
        return puc_upvalue_name(heap, parent->address, b, out);
    if (operation == layout->operation.move && b == number)
        return local_name(search, parent->address, a, index, out);
    bool sets_field = operation == layout->operation.set_field ||
                      operation == layout->operation.set_upvalue_field;
    if (!layout_has(layout->operand.constant_flag))
        return sets_field && c == number && constant_name(heap, parent->address, b, out);
    return (sets_field || operation == layout->operation.set_table) && c == number &&
           b & layout->operand.constant_flag &&
           constant_name(heap, parent->address, b & ~layout->operand.constant_flag, out);
}

static void name_closure(struct search *search, const struct puc_prototype *parent, uint32_t index)
{
    struct puc_heap heap = search->heap;
    const struct puc_layout *layout = heap.layout;
    uint32_t instruction = instruction_at(heap, parent, index);
    uint64_t slot = puc_element(
        heap, parent->address, layout->prototype.children, layout->prototype.child_count,
        puc_bits(instruction, layout->operand.bx, INSTRUCTION_BITS), sizeof(slot));
    struct puc_prototype child;
    if (!slot || !puc_prototype_read(heap, remote_u64(heap.memory, slot), &child))
        return;
    *ARRAY_PUSH(&search->pending) = child.address;

    uint32_t number = puc_bits(instruction, layout->operand.a, A_BITS), next = index + 1;
    if (layout_has(layout->prototype.capture_count))
        next += remote_u8(heap.memory, child.address + layout->prototype.capture_count);
    char text[PUC_MAX_NAME_BYTES];
    struct puc_name *name = puc_name_of(search->names, puc_prototype_identity(&child));
    if (name->is_final || next >= parent->code_count ||
        !(local_name(search, parent->address, number, next, text) ||
          stored_name(search, parent, number, next, text)) ||
        !*text)
        return;
    string_replace(&name->text, text);
    name->is_final = true;
}

void puc_names_search_definitions(struct puc_names *names, struct puc_heap heap, uint64_t prototype,
                                  unsigned last_read)
{
    const struct puc_layout *layout = heap.layout;
    struct search search = { .names = names, .heap = heap, .last_read = last_read };
    *ARRAY_PUSH(&search.pending) = prototype;
    while (search.pending.count && continues(&search)) {
        struct puc_prototype parent;
        if (!puc_prototype_read(heap, search.pending.items[--search.pending.count], &parent) ||
            !remote_u32(heap.memory, parent.address + layout->prototype.child_count))
            continue;
        struct puc_name *name = puc_name_of(names, puc_prototype_identity(&parent));
        if (name->has_named_children)
            continue;
        name->has_named_children = true;
        for (uint32_t i = 0; i < parent.code_count && continues(&search); i++)
            if (puc_operation(layout, instruction_at(heap, &parent, i)) ==
                layout->operation.closure)
                name_closure(&search, &parent, i);
    }
    free(search.pending.items);
}
