/* Names functions after what their parent's bytecode does with them. */
#include "runtimes/luajit/names.h"

#include <sys/param.h>

enum {
    MAX_SEARCHED_INSTRUCTIONS = 1 << 16,
    MAX_SEARCHED_FUNCTIONS = 4096,
    VARIABLES_BYTES = 16384,
    /* A variable's name is one byte below this if it is a loop's hidden one, and 0 at the end. */
    FIRST_NAME_CHARACTER = 7,
};

static uint64_t constant_of(struct lua_heap heap, uint64_t prototype, uint64_t index)
{
    const struct lua_layout *layout = heap.vm->layout;
    uint64_t constants = lua_reference(heap, prototype + layout->prototype.k);
    if (index >= remote_u32(heap.memory, prototype + layout->prototype.sizekgc))
        return 0;
    return lua_reference(heap, constants - (index + 1) * layout->reference_bytes);
}

/* The table of local variables comes last in the prototype. */
static struct cursor read_variables(struct lua_heap heap, uint64_t prototype, uint8_t *space)
{
    const struct lua_layout *layout = heap.vm->layout;
    uint64_t start = lua_reference(heap, prototype + layout->prototype.varinfo);
    uint64_t end = prototype + remote_u32(heap.memory, prototype + layout->prototype.sizept);
    size_t size = start && start < end ? MIN(end - start, VARIABLES_BYTES) : 0;
    return cursor_over(space, remote_read(heap.memory, start, space, size) ? size : 0);
}

/* Each has a name, its start after that of the one before, and its length. Slots are given in that
 * order to those that are live. */
static const char *variable_in_slot(struct cursor variables, uint64_t position, unsigned slot)
{
    for (uint64_t start = 0; cursor_left(&variables) && variables.data[variables.offset];) {
        const char *name = "";
        if (variables.data[variables.offset] < FIRST_NAME_CHARACTER)
            cursor_u8(&variables);
        else
            name = cursor_string(&variables);
        start += cursor_varint(&variables);
        if (start > position)
            break;
        if (position < start + cursor_varint(&variables) && !slot--)
            return name;
    }
    return "";
}

/* The closure made at `position` is in a local variable, or is stored by the next instruction. */
static void name_definition(struct lua_names *names, struct lua_heap heap,
                            const struct lua_function *parent, uint64_t position,
                            struct cursor variables, const struct lua_function *child)
{
    const struct lua_series *series = heap.vm->series;
    uint64_t at = parent->bytecode + position * LUA_INSTRUCTION_BYTES;
    uint32_t made = remote_u32(heap.memory, at);
    uint32_t next = remote_u32(heap.memory, at + LUA_INSTRUCTION_BYTES);
    const char *name = variable_in_slot(variables, position + 1, lua_operand_a(made));
    char key[LUA_MAX_NAME_BYTES];
    bool is_global = lua_opcode(next) == series->gset;
    if (!*name && (is_global || lua_opcode(next) == series->tsets) &&
        lua_operand_a(next) == lua_operand_a(made)) {
        uint64_t index = next >> 16 & (is_global ? UINT16_MAX : UINT8_MAX);
        if (lua_string(heap, constant_of(heap, lua_prototype_of(heap.vm, parent), index), key,
                       sizeof(key)))
            name = key;
    }
    lua_names_offer(names, child, name, NAME_OF_DEFINITION);
}

typedef ARRAY(uint64_t) prototype_list;

static void name_children(struct lua_names *names, struct lua_heap heap,
                          const struct lua_function *parent, prototype_list *found)
{
    uint64_t prototype = lua_prototype_of(heap.vm, parent);
    uint8_t space[VARIABLES_BYTES];
    struct cursor variables = read_variables(heap, prototype, space);
    for (uint64_t position = 1; position < MIN(parent->instructions, MAX_SEARCHED_INSTRUCTIONS) &&
                                found->count < MAX_SEARCHED_FUNCTIONS;
         position++) {
        uint32_t instruction;
        struct lua_function child;
        if (!remote_read(heap.memory, parent->bytecode + position * sizeof(instruction),
                         &instruction, sizeof(instruction)))
            return;
        if (lua_opcode(instruction) != heap.vm->series->fnew ||
            !lua_function_of_prototype(heap, constant_of(heap, prototype, instruction >> 16),
                                       &child))
            continue;
        name_definition(names, heap, parent, position, variables, &child);
        *ARRAY_PUSH(found) = lua_prototype_of(heap.vm, &child);
    }
}

void lua_names_search_definitions(struct lua_names *names, struct lua_heap heap,
                                  const struct lua_function *function)
{
    prototype_list pending = { 0 };
    *ARRAY_PUSH(&pending) = lua_prototype_of(heap.vm, function);
    for (size_t i = 0; i < pending.count; i++) {
        struct lua_function parent;
        if (lua_function_of_prototype(heap, pending.items[i], &parent) &&
            lua_names_may_search(names, heap, parent.identity))
            name_children(names, heap, &parent, &pending);
    }
    free(pending.items);
}
