#include "runtimes/luajit/vm_search.h"

#include "base/memory.h"
#include "base/text.h"
#include "runtimes/luajit/vm_code.h"

#include <ctype.h>
#include <gelf.h>

enum {
    MAX_INTERPRETER_BYTES = 1 << 20,
    MAX_SEGMENTS = 64,
    MAX_VERSION_BYTES = 32,
};

static struct cursor segment_at(struct image *image, int index, uint32_t flags, uint64_t *address)
{
    GElf_Phdr segment;
    if (!gelf_getphdr(image_elf(image), index, &segment) || segment.p_type != PT_LOAD ||
        !(segment.p_flags & flags))
        return cursor_over(NULL, 0);
    *address = segment.p_vaddr;
    return image_bytes_at(image, segment.p_vaddr);
}

static bool is_version(const char *text)
{
    size_t length = strspn(text, "0123456789.-abcdefghijklmnopqrstuvwxyz");
    return isdigit(*text) && text[1] == '.' && !text[length] && length <= MAX_VERSION_BYTES;
}

/* That of jit.version. */
static const char *find_version(struct image *image)
{
    for (int index = 0; index < MAX_SEGMENTS; index++) {
        uint64_t address;
        struct cursor in = segment_at(image, index, PF_R, &address);
        while (code_skip_past(&in, (struct code_pattern)CODE_PATTERN("LuaJIT "))) {
            const char *text = cursor_string(&in);
            if (is_version(text))
                return text;
        }
    }
    return "";
}

/* No symbol marks it, but it is one function to the unwind table. */
static bool find_interpreter(struct image *image, struct code_pattern mark,
                             struct address_range *out)
{
    for (int index = 0; index < MAX_SEGMENTS; index++) {
        uint64_t address = 0;
        struct cursor in = segment_at(image, index, PF_X, &address);
        if (mark.size && code_skip_past(&in, mark))
            return image_function_bounds(image, address + in.offset, &out->start, &out->end) &&
                   out->end - out->start <= MAX_INTERPRETER_BYTES &&
                   out->end - out->start <= image_bytes_at(image, out->start).size;
    }
    return false;
}

struct error *lua_vm_open(const struct runtime_target *target, struct buffer *version,
                          struct lua_vm *vm)
{
    buffer_add_text(version, find_version(target->image));
    *vm = (struct lua_vm){ .layout = lua_layouts, .series = lua_series };
    while (vm->series->version && !text_starts_with(buffer_text(version), vm->series->version))
        vm->series++;
    if (!vm->series->version)
        return error_new(ERROR_UNSUPPORTED, "only versions 2.0 and 2.1 are known");

    struct address_range linked = { 0 };
    while (vm->layout->reference_bytes &&
           !find_interpreter(target->image, lua_code_mark(vm->layout), &linked))
        vm->layout++;
    if (!vm->layout->reference_bytes)
        return error_new(ERROR_UNSUPPORTED,
                         "%s has no interpreter of a known form with an unwind table",
                         target->path);
    vm->interpreter =
        (struct address_range){ linked.start + target->bias, linked.end + target->bias };
    vm->code = xmalloc(linked.end - linked.start);
    struct cursor code = image_bytes_at(target->image, linked.start);
    cursor_copy(&code, vm->code, linked.end - linked.start);
    if (lua_code_read(target, vm))
        return NULL;
    lua_vm_release(vm);
    return error_new(ERROR_UNSUPPORTED, "the interpreter in %s has an unknown layout",
                     target->path);
}

void lua_vm_release(struct lua_vm *vm)
{
    free(take(&vm->code));
}
