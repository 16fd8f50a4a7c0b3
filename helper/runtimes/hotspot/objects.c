#include "runtimes/hotspot/objects.h"

#include "base/text.h"

#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MAX_SUPERCLASSES = 32,
    MAX_CHARACTERS = 128,
};

void objects_open(struct objects *objects)
{
    if (!objects->is_open)
        objects->heap = heap_of(objects->vm);
    objects->is_open = true;
    map_release(&objects->offsets);
}

void heap_objects_release(struct objects *objects)
{
    map_release(&objects->offsets);
}

static uint32_t offset_of(struct objects *objects, uint64_t class, const char *name)
{
    uint64_t key = XXH3_64bits((uint64_t[]){ class, (uintptr_t)name }, 2 * sizeof(key));
    uint64_t known = map_number(&objects->offsets, key);
    if (known)
        return known - 1;
    uint32_t offset = 0;
    for (int depth = 0; class && !offset && depth < MAX_SUPERCLASSES; depth++) {
        offset = heap_field_offset(objects->vm, class, name);
        class = vm_read_named(objects->vm, class, "Klass::_super");
    }
    map_set_number(&objects->offsets, key, offset + 1ULL);
    return offset;
}

uint64_t objects_field(struct objects *objects, uint64_t object, const char *name)
{
    uint64_t class = heap_class_of(&objects->heap, objects->vm->memory, object);
    uint32_t offset = class ? offset_of(objects, class, name) : 0;
    return offset ? object + offset : 0;
}

uint64_t objects_reference(struct objects *objects, uint64_t object, const char *name)
{
    uint64_t field = objects_field(objects, object, name);
    return field ? heap_reference(&objects->heap, objects->vm->memory, field) : 0;
}

uint32_t objects_int(struct objects *objects, uint64_t object, const char *name)
{
    uint64_t field = objects_field(objects, object, name);
    return field ? remote_u32(objects->vm->memory, field) : 0;
}

uint64_t objects_long(struct objects *objects, uint64_t object, const char *name)
{
    uint64_t field = objects_field(objects, object, name);
    return field ? remote_u64(objects->vm->memory, field) : 0;
}

uint64_t objects_static_field(struct objects *objects, uint64_t class, const char *name)
{
    const struct vm *vm = objects->vm;
    uint32_t offset = class ? offset_of(objects, class, name) : 0;
    uint64_t handle = class + vmstructs_find(&vm->structs, "Klass::_java_mirror").place;
    uint64_t mirror = offset ? heap_handle(&objects->heap, vm->memory, handle) : 0;
    return mirror ? mirror + offset : 0;
}

static bool spell_class(const struct vm *vm, uint64_t class, char *out, size_t size)
{
    if (!class || !vm_symbol(vm, vm_read(vm->memory, class, vm->layout.class.name), out, size))
        return false;
    for (char *slash = out; (slash = strchr(slash, '/'));)
        *slash = '.';
    return true;
}

bool objects_class_name(struct objects *objects, uint64_t object, char *out, size_t size)
{
    const struct vm *vm = objects->vm;
    char name[2 * VM_LABEL_BYTES];
    if (!spell_class(vm, heap_class_of(&objects->heap, vm->memory, object), name, sizeof(name)))
        return false;
    bool is_class = text_equal(name, "java.lang.Class");
    if (is_class) {
        uint64_t field = object + vm_read_named(vm, 0, "java_lang_Class::_klass_offset");
        is_class = spell_class(vm, remote_u64(vm->memory, field), name, sizeof(name));
    }
    snprintf(out, size, "%s%s", is_class ? "class " : "", name);
    return true;
}

void objects_string(struct objects *objects, uint64_t string, char *out, size_t size)
{
    struct remote *memory = objects->vm->memory;
    /* From Java 9 on it has bytes, and says whether they are Latin-1 or UTF-16. */
    uint64_t coder = objects_field(objects, string, "coder");
    size_t width = coder && !remote_u8(memory, coder) ? 1 : 2;
    struct heap_array array =
        heap_array(&objects->heap, memory, objects_reference(objects, string, "value"), 1);
    size_t count = MIN(coder ? array.length / width : array.length, MAX_CHARACTERS);
    AUTO(buffer_release) struct buffer text = { 0 };
    for (size_t i = 0, whole = 0; i < count; i++, whole = text.size) {
        uint32_t character = width == 1 ? remote_u8(memory, array.items + i)
                                        : remote_u16(memory, array.items + 2 * i);
        if (character >> 10 == 0xd800 >> 10)
            character = 0x10000 + ((character & 0x3ff) << 10) +
                        (remote_u16(memory, array.items + 2 * ++i) & 0x3ff);
        text_add_utf8(&text, character);
        if (text.size >= size) {
            text.size = whole;
            break;
        }
    }
    snprintf(out, size, "%s", buffer_text(&text));
}
