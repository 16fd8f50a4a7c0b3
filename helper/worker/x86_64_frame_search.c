#include "worker/frame_search.h"

#include "unwind/code/code.h"

enum {
    /* Arguments and alignment that may lie below what the prologue took. */
    NEAR_BYTES = 64
};

/* Near where the prologue puts it, any return address will do, for the function may have been
 * jumped to. Further up lie those that earlier calls left in a variable part of the frame. */
static bool returns_from_here(struct walk *walk, uint64_t address, uint64_t function, bool near)
{
    struct mapping *mapping = mappings_find(&walk->process->mappings, address - 1);
    struct image *image = mapping ? mapping_image(mapping) : NULL;
    if (!image)
        return mapping && near;
    uint64_t start = mapping->module == walk->mapping->module ? function : 0;
    return code_follows_call(image, address - mapping->bias) &&
           (near || !code_calls_another(image, address - mapping->bias, start));
}

void frame_search(struct walk *walk)
{
    const struct unwind_rule *rule = walk->site ? &walk->site->rule : NULL;
    if (!rule || registers_know(&walk->registers, REGISTER_FP) ||
        (rule->kind != RULE_FRAME_POINTER &&
         (rule->kind != RULE_OFFSETS || rule->frame_register != REGISTER_FP)))
        return;
    struct image *image = walk->mapping->module->tables.image;
    uint64_t function, end, address;
    if (!image_function_bounds(image, walk_pc(walk) - walk->mapping->bias, &function, &end))
        return;
    uint64_t lowest = walk->registers.value[REGISTER_SP] + code_frame_extent(image, function);
    int64_t to_return = rule->kind == RULE_OFFSETS ? rule->frame_offset - 8 : 8;
    for (uint64_t fp = lowest; stack_read(&walk->stack, fp + to_return, &address);
         fp += sizeof(address)) {
        if (returns_from_here(walk, address, function, fp - lowest <= NEAR_BYTES)) {
            registers_set(&walk->registers, REGISTER_FP, fp);
            return;
        }
    }
}
