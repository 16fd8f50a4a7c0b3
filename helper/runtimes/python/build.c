#include "runtimes/python/build.h"

#include "base/text.h"

#include <gelf.h>
#include <stdio.h>

/* From 3.13 on, _PyRuntime starts with these. */
static const char COOKIE[] = "xdebugpy";
enum {
    PUBLISHED_VERSION = 8,
    PUBLISHED_FREE_THREADED = 16,
};

enum {
    MAX_MEMBERS = 64,
    MAX_MEMBER_NAME_BYTES = 32,
};

struct finding {
    const struct runtime_target *target;
    struct python_build *build;
};

/* Its address is 0 if there is none. */
static GElf_Shdr section_named(struct image *image, const char *name)
{
    Elf *elf = image_elf(image);
    size_t names;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
        const char *its_name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (its_name && text_equal(its_name, name))
            return header;
    }
    return (GElf_Shdr){ 0 };
}

static struct cursor section_bytes(struct image *image, GElf_Shdr section)
{
    struct cursor bytes = image_bytes_at(image, section.sh_addr);
    return cursor_slice(&bytes, section.sh_size, 1);
}

/* From 3.10 on _PyRuntime has a section of its own, which stripping leaves. */
static uint64_t linked_runtime(struct image *image, uint64_t *size)
{
    uint64_t address;
    if (image_find_symbol(image, "_PyRuntime", &address, size))
        return address;
    GElf_Shdr section = section_named(image, ".PyRuntime");
    *size = section.sh_size;
    return section.sh_addr;
}

bool python_build_recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "PyEval_EvalFrameEx") ||
           section_named(image, ".PyRuntime").sh_addr;
}

/* sys.implementation.cache_tag is such as "cpython-311". */
static void add_tagged_version(struct image *image, struct buffer *version)
{
    static const char tag[] = "cpython-3";
    struct cursor constants = section_bytes(image, section_named(image, ".rodata"));
    const uint8_t *found =
        constants.size ? memmem(constants.data, constants.size, tag, strlen(tag)) : NULL;
    if (!found)
        return;
    cursor_seek(&constants, found - constants.data + strlen(tag));
    const char *minor = cursor_string(&constants);
    buffer_printf(version, "3.%.*s", (int)strnlen(minor, strspn(minor, "0123456789") % 3), minor);
}

static void add_version(struct image *image, struct cursor published, struct buffer *version)
{
    struct cursor bytes = runtime_constant(image, "Py_Version");
    if (published.size) {
        bytes = published;
        cursor_seek(&bytes, PUBLISHED_VERSION);
    }
    uint32_t number = cursor_u32(&bytes);
    if (number)
        buffer_printf(version, "%u.%u.%u", number >> 24, number >> 16 & 0xff, number >> 8 & 0xff);
    else
        add_tagged_version(image, version);
}

static bool is_named(const struct python_layout *layout, struct remote *memory, uint64_t type,
                     const char *name)
{
    char its_name[MAX_MEMBER_NAME_BYTES];
    return remote_string(memory, remote_u64(memory, type + layout->type.name), its_name,
                         sizeof(its_name)) &&
           text_equal(its_name, name);
}

/* Without its symbol, it is the object in .data that is called "code" and whose type is "type". */
static uint64_t search_code_type(const struct runtime_target *target,
                                 const struct python_layout *layout)
{
    static const char name[] = "code";
    struct remote *memory = target->memory;
    GElf_Shdr data = section_named(target->image, ".data");
    uint64_t start = data.sh_addr + target->bias, size = section_bytes(target->image, data).size;
    for (uint64_t type = start; type - start < size; type += sizeof(type)) {
        uint64_t pointer = remote_u64(memory, type + layout->type.name);
        struct cursor text = image_bytes_at(target->image, pointer - target->bias);
        if (text.size >= sizeof(name) && memcmp(text.data, name, sizeof(name)) == 0 &&
            is_named(layout, memory, remote_u64(memory, type + layout->object.type), "type"))
            return type;
    }
    return 0;
}

/* A type lists the members of its objects that Python code can read, with their offsets. */
static unsigned count_agreeing_members(const struct python_layout *layout, struct remote *memory,
                                       uint64_t members)
{
    unsigned count = 0;
    char name[MAX_MEMBER_NAME_BYTES];
    for (int i = 0; i < MAX_MEMBERS; i++) {
        uint64_t member = members + i * layout->type.member_size;
        if (!remote_string(memory, remote_u64(memory, member), name, sizeof(name)))
            break;
        layout_value offset = (layout_value)remote_u64(memory, member + layout->type.member_offset);
        count += text_equal(name, "co_filename") && offset == layout->code.file;
        count += text_equal(name, "co_firstlineno") && offset == layout->code.first_line;
        count += text_ends_with(name, "name") && offset == layout->code.name;
        count += text_starts_with(name, "co_l") && offset == layout->code.lines;
    }
    return count;
}

static struct error *check_layout(void *context, const void *candidate)
{
    const struct finding *finding = context;
    const struct runtime_target *target = finding->target;
    const struct python_layout *layout = candidate;
    struct python_build *build = finding->build;
    struct remote *memory = target->memory;
    build->code_type = runtime_symbol(target, "PyCode_Type") ?: search_code_type(target, layout);
    memory->failed = false;
    uint64_t members = remote_u64(memory, build->code_type + layout->type.members);
    remote_u64(memory, remote_u64(memory, build->code_type + layout->object.type));
    if (memory->failed)
        return error_new(ERROR_BUSY, "its types have not been loaded");
    if (count_agreeing_members(layout, memory, members) != 4)
        return error_new(ERROR_UNSUPPORTED, "its code is not laid out as usual");

    uint64_t interpreter = remote_u64(memory, build->runtime + layout->lists.first_interpreter);
    uint64_t thread =
        interpreter ? remote_u64(memory, interpreter + layout->lists.first_thread) : 0;
    if (thread && remote_u64(memory, thread + layout->thread.interpreter) != interpreter)
        return error_new(ERROR_UNSUPPORTED, "its threads are not laid out as usual");
    return NULL;
}

struct error *python_build_find(const struct runtime_target *target, struct buffer *version,
                                struct python_build *build)
{
    uint64_t runtime = linked_runtime(target->image, &build->runtime_bytes);
    build->runtime = runtime + target->bias;
    struct cursor published = image_bytes_at(target->image, runtime);
    if (published.size < strlen(COOKIE) || memcmp(published.data, COOKIE, strlen(COOKIE)) != 0)
        published = cursor_over(NULL, 0);
    add_version(target->image, published, version);

    struct cursor flag = published;
    cursor_seek(&flag, PUBLISHED_FREE_THREADED);
    bool free_threaded = cursor_u64(&flag);
    AUTO(free)
    char *name = xasprintf("%s%s", buffer_text(version), free_threaded ? "-free-threaded" : "");
    buffer_add_text(version, free_threaded ? " (free-threaded)" : "");
    struct finding finding = { target, build };
    struct layout_query query = { &python_layout_spec,   name,
                                  target->image,         .published = published,
                                  .check = check_layout, .context = &finding };
    TRY(layout_resolve(&query, &build->layout));
    return runtime ? NULL : error_new(ERROR_UNSUPPORTED, "%s hides _PyRuntime", target->path);
}
