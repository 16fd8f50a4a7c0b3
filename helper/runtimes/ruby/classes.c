#include "runtimes/ruby/classes.h"

#include "base/text.h"

enum {
    MAX_VARIABLES = 256,
    MAX_VM_BYTES = 4096, /* before the shapes */
    OBJECT_CLASS = 8,
    SHAPE_SHIFT = 32, /* in an object's flags */
};

/* Goes through a class's variables. */
struct variables {
    const struct ruby_classes *classes;
    struct remote *memory;
    uint64_t items, next, left;
    uint64_t key, value;
};

static uint64_t extension_of(const struct ruby_layout *layout, struct remote *memory,
                             uint64_t class)
{
    return layout_has(layout->class.extension) ? remote_u64(memory, class + layout->class.extension)
                                               : class + layout->class.size;
}

static struct variables variables_of(const struct ruby_classes *classes, struct remote *memory,
                                     uint64_t class)
{
    const struct ruby_layout *layout = classes->layout;
    struct variables all = { classes, memory, .left = MAX_VARIABLES };
    uint64_t extension = extension_of(layout, memory, class);
    if (!layout_has(layout->class.table)) {
        all.items = remote_u64(memory, extension + layout->class.array);
        all.next = remote_u64(memory, class) >> SHAPE_SHIFT;
        return all;
    }
    uint64_t table = remote_u64(memory, extension + layout->class.table);
    uint64_t count = table ? remote_u64(memory, table + layout->table.end) : 0;
    all.items = table ? remote_u64(memory, table + layout->table.entries) : 0;
    all.left = count < all.left ? count : all.left;
    return all;
}

static bool next_variable(struct variables *all)
{
    const struct ruby_layout *layout = all->classes->layout;
    struct remote *memory = all->memory;
    if (!all->items || !all->left-- || memory->failed)
        return false;
    if (layout_has(layout->class.table)) {
        uint64_t entry = all->items + all->next++ * layout->table.entry_size;
        all->key = remote_u64(memory, entry + layout->table.key);
        all->value = remote_u64(memory, entry + layout->table.value);
        return true;
    }
    /* A shape adds the last variable to its parent's. */
    uint64_t shape = all->classes->shapes + all->next * layout->shape.size;
    uint64_t count = remote_u32(memory, shape + layout->shape.next_index);
    all->key = remote_u64(memory, shape + layout->shape.key);
    all->value = count ? remote_u64(memory, all->items + (count - 1) * sizeof(all->value)) : 0;
    all->next = remote_u32(memory, shape + layout->shape.parent);
    return count > 0;
}

/* A member of the extension from 3.3 on, and a variable before. */
static uint64_t property(const struct ruby_classes *classes, struct remote *memory, uint64_t class,
                         layout_value member, uint64_t key)
{
    if (layout_has(member))
        return remote_u64(memory, extension_of(classes->layout, memory, class) + member);
    for (struct variables all = variables_of(classes, memory, class); next_variable(&all);)
        if (all.key == key)
            return all.value;
    return 0;
}

static bool is_module(uint64_t flags)
{
    return (flags & RUBY_OBJECT_TYPE) == RUBY_TYPE_CLASS ||
           (flags & RUBY_OBJECT_TYPE) == RUBY_TYPE_MODULE;
}

void ruby_classes_add_prefix(const struct ruby_classes *classes, struct remote *memory,
                             uint64_t owner, struct buffer *out)
{
    const struct ruby_layout *layout = classes->layout;
    uint64_t flags = classes->readable ? ruby_flags_of(memory, owner) : 0;
    bool singleton =
        (flags & RUBY_OBJECT_TYPE) == RUBY_TYPE_CLASS && flags & layout->class.is_singleton;
    if (singleton) {
        owner = property(classes, memory, owner, layout->class.attached, classes->attached_key);
        flags = ruby_flags_of(memory, owner);
    }
    if (!is_module(flags))
        return;
    uint64_t string = property(classes, memory, owner, layout->class.name, classes->name_key);
    struct ruby_text name;
    /* A temporary name has an address in it. */
    if (ruby_text_read(layout, memory, string, &name) && name.bytes[0] != '#')
        buffer_printf(out, "%s%c", name.bytes, singleton ? '.' : '#');
}

static void learn_keys(struct ruby_classes *classes, struct remote *memory, uint64_t object)
{
    struct ruby_text text;
    for (struct variables all = variables_of(classes, memory, object); next_variable(&all);)
        if (ruby_text_read(classes->layout, memory, all.value, &text) &&
            text_equal(text.bytes, "Object"))
            classes->name_key = all.key;
    uint64_t singleton = remote_u64(memory, object + OBJECT_CLASS);
    for (struct variables all = variables_of(classes, memory, singleton); next_variable(&all);)
        if (all.value == object)
            classes->attached_key = all.key;
}

static bool names_object(struct ruby_classes *classes, struct remote *memory, uint64_t object)
{
    memory->failed = false;
    if (!layout_has(classes->layout->class.name))
        learn_keys(classes, memory, object);
    AUTO(buffer_release) struct buffer prefix = { 0 };
    classes->readable = true;
    ruby_classes_add_prefix(classes, memory, remote_u64(memory, object + OBJECT_CLASS), &prefix);
    return classes->readable = text_equal(buffer_text(&prefix), "Object.");
}

bool ruby_classes_learn(struct ruby_classes *classes, struct remote *memory, uint64_t vm,
                        uint64_t object)
{
    if (layout_has(classes->layout->class.name) || layout_has(classes->layout->class.table))
        return names_object(classes, memory, object);
    /* The VM points to the array of shapes, and in the next word to the first of them. */
    for (uint64_t at = vm; at < vm + MAX_VM_BYTES; at += sizeof(at)) {
        classes->shapes = remote_u64(memory, at);
        if (classes->shapes && classes->shapes == remote_u64(memory, at + sizeof(at)) &&
            names_object(classes, memory, object))
            return true;
    }
    return false;
}
