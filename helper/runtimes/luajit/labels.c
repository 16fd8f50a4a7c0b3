#include "runtimes/luajit/labels.h"

#include <sys/param.h>

enum {
    MAX_LABELS = 1 << 15,
    MAX_LINE_TABLE_BYTES = 1 << 18,
    MAX_ALL_LINE_TABLE_BYTES = 32 << 20,
    QUOTED_SOURCE_BYTES = 40,
    BYTECODE_MARK = 0x1b,
};

struct lua_label {
    struct map frames; /* by running line, which is 0 if unknown */
    char *function, *file;
    bool lacks_name;
    struct buffer lines; /* for each instruction after the header, its distance from the first */
};

static void forget_labels(struct lua_labels *labels)
{
    MAP_EACH (entry, &labels->by_identity) {
        struct lua_label *label = entry->value.pointer;
        free(label->function);
        free(label->file);
        buffer_release(&label->lines);
        map_release(&label->frames);
        free(label);
    }
    map_release(&labels->by_identity);
    labels->line_table_bytes = 0;
}

void lua_labels_release(struct lua_labels *labels)
{
    forget_labels(labels);
    lua_names_release(&labels->names);
}

static bool is_main_chunk(const struct lua_function *function)
{
    /* Stripped bytecode has no lines at all. */
    return function->kind == FUNCTION_LUA && !function->first_line && function->line_count;
}

/* The name that it has by its nature, or NULL. */
static const char *given_name(const struct lua_function *function)
{
    static const char *const by_kind[] = {
        [FUNCTION_WRAPPED_COROUTINE] = "coroutine.wrap",
        [FUNCTION_PCALL] = "pcall",
        [FUNCTION_XPCALL] = "xpcall",
    };
    return is_main_chunk(function) ? "(main chunk)" : by_kind[function->kind];
}

static bool lacks_name(const struct lua_labels *labels, const struct lua_function *function)
{
    return !map_pointer(&labels->by_identity, function->identity) && !given_name(function) &&
           !lua_names_get(&labels->names, function);
}

static bool any_lacks_name(const struct lua_labels *labels, struct cursor capture)
{
    struct lua_entry entry;
    struct lua_frame frame;
    for (struct cursor frames; lua_entry_read(&capture, &entry, &frames);)
        while (lua_frame_read(&frames, &frame))
            if (lacks_name(labels, &frame.function))
                return true;
    return false;
}

static void search_for_names(struct lua_names *names, struct lua_heap heap, struct cursor capture)
{
    struct lua_entry entry;
    struct lua_frame frame;
    for (struct cursor frames; lua_entry_read(&capture, &entry, &frames);) {
        lua_names_search_globals(names, heap, entry.globals, entry.global_state);
        while (lua_frame_read(&frames, &frame)) {
            if (frame.function.kind != FUNCTION_LUA)
                continue;
            lua_names_search_definitions(names, heap, &frame.function);
            lua_names_search_closure(names, heap, frame.function.closure);
        }
    }
}

void lua_labels_prepare(struct lua_labels *labels, struct lua_heap heap, struct walk *walk,
                        struct cursor capture)
{
    if (labels->by_identity.count > MAX_LABELS ||
        labels->line_table_bytes > MAX_ALL_LINE_TABLE_BYTES)
        forget_labels(labels);
    if (!any_lacks_name(labels, capture))
        return;
    lua_names_begin(&labels->names, heap, walk->sample->time_ns);
    search_for_names(&labels->names, heap, capture);
    if (any_lacks_name(labels, capture) && lua_names_restart(&labels->names))
        search_for_names(&labels->names, heap, capture);
    lua_names_end(&labels->names, heap);
}

static char *function_text(const struct lua_labels *labels, const struct lua_function *function)
{
    const char *name = given_name(function);
    if (!name)
        name = lua_names_get(&labels->names, function);
    if (!name && function->kind == FUNCTION_BUILTIN)
        return xasprintf("builtin#%u", function->builtin);
    return xstrdup(name ? name : function->kind == FUNCTION_C ? "(C function)" : "(anonymous)");
}

/* A chunk's name is "@path", "=label", or what it was loaded from. */
static char *file_text(const struct lua_function *function)
{
    const char *chunk = function->chunk;
    if (function->kind != FUNCTION_LUA || function->first_line == LUA_BUILTIN_LINE)
        return NULL;
    if (*chunk == '@' || *chunk == '=')
        return xstrdup(chunk + 1);
    if (*chunk == BYTECODE_MARK)
        return xstrdup("[bytecode]");
    int shown = (int)MIN(strcspn(chunk, "\r\n"), QUOTED_SOURCE_BYTES);
    while (shown && (chunk[shown] & 0xc0) == 0x80)
        shown--;
    return xasprintf("[string \"%.*s%s\"]", shown, chunk, chunk[shown] ? "..." : "");
}

static size_t line_bytes(const struct lua_function *function)
{
    return function->line_count <= UINT8_MAX ? 1 : function->line_count <= UINT16_MAX ? 2 : 4;
}

/* The prototype may have been freed since the sample, so it is checked afterwards. */
static void read_lines(struct lua_heap heap, const struct lua_function *function,
                       struct buffer *out)
{
    uint64_t prototype = lua_prototype_of(heap.vm, function);
    uint64_t table = lua_reference(heap, prototype + heap.vm->layout->prototype.lineinfo);
    size_t size = (function->instructions - 1UL) * line_bytes(function);
    struct lua_function now;
    if (table && size <= MAX_LINE_TABLE_BYTES &&
        remote_read(heap.memory, table, buffer_reserve(out, size), size) &&
        lua_function_of_prototype(heap, prototype, &now) && now.identity == function->identity)
        out->size = size;
}

static struct lua_label *label_new(struct lua_labels *labels, struct lua_heap heap,
                                   const struct lua_function *function)
{
    struct lua_label *label = xcalloc(1, sizeof(*label));
    label->lacks_name = lacks_name(labels, function);
    label->function = function_text(labels, function);
    label->file = file_text(function);
    if (label->file)
        read_lines(heap, function, &label->lines);
    labels->line_table_bytes += label->lines.capacity;
    map_set_pointer(&labels->by_identity, function->identity, label);
    return label;
}

static unsigned running_line(const struct lua_label *label, const struct lua_frame *frame)
{
    const struct lua_function *function = &frame->function;
    uint64_t index = (frame->pc - function->bytecode) / LUA_INSTRUCTION_BYTES - 2;
    size_t bytes = line_bytes(function);
    if (index >= label->lines.size / bytes)
        return 0;
    uint32_t distance = 0;
    memcpy(&distance, label->lines.data + index * bytes, bytes);
    return function->first_line + distance;
}

frame_id lua_labels_get(struct lua_labels *labels, struct lua_heap heap, struct walk *walk,
                        const struct lua_frame *frame)
{
    const struct lua_function *function = &frame->function;
    struct lua_label *label = map_pointer(&labels->by_identity, function->identity);
    if (!label)
        label = label_new(labels, heap, function);
    /* A coroutine's stack does not lead to the chunk that defines its first function. */
    if (label->lacks_name && lua_names_get(&labels->names, function)) {
        label->lacks_name = false;
        free(label->function);
        label->function = function_text(labels, function);
        map_release(&label->frames);
    }
    struct source_frame source = { .name = label->function,
                                   .file = label->file,
                                   .line = running_line(label, frame) };
    frame_id name = map_number(&label->frames, source.line);
    if (name)
        return name;
    if (label->file)
        source.first_line = is_main_chunk(function) ? 1 : function->first_line;
    name = walk_script_frame(walk, source, false);
    map_set_number(&label->frames, source.line, name);
    return name;
}
