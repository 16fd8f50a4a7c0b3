#include "runtimes/v8/functions.h"

enum {
    MAX_NAME_CHARACTERS = 1024,
    MAX_KEPT_BYTES = 32 << 20,
};

struct v8_script {
    char *file;
    bool has_lines;
    int32_t line_offset;
    struct v8_line_ends ends;
    uint64_t key;
};

static void function_free(struct v8_function *function)
{
    if (function)
        free(function->name);
    free(function);
}

static void script_free(struct v8_script *script)
{
    free(script->file);
    free(script->ends.positions.items);
    free(script);
}

void v8_functions_release(struct v8_functions *all)
{
    MAP_EACH (entry, &all->by_address)
        function_free(entry->value.pointer);
    MAP_EACH (entry, &all->scripts)
        script_free(entry->value.pointer);
    map_release(&all->by_address);
    map_release(&all->scripts);
    all->bytes = 0;
}

/* Each isolate numbers its scripts in turn, so the number tells when an address is used again. */
static uint64_t script_key(const struct v8_heap *heap, uint64_t script)
{
    uint32_t id = v8_integer(v8_field(heap->memory, script, V8_SCRIPT_ID));
    return script ^ id * 0x9e3779b97f4a7c15ULL;
}

/* NULL if its name or source is being moved. */
static const struct v8_script *find_script(struct v8_functions *all, const struct v8_heap *heap,
                                           uint64_t object)
{
    uint64_t key = script_key(heap, object);
    struct v8_script *script = map_pointer(&all->scripts, key);
    if (script)
        return script;
    uint64_t name = v8_field(heap->memory, object, V8_SCRIPT_NAME);
    uint64_t source = v8_field(heap->memory, object, V8_SCRIPT_SOURCE);
    AUTO(buffer_release) struct buffer file = { 0 };
    if (!v8_string_text(heap, name, MAX_NAME_CHARACTERS, &file) || !file.size) {
        file.size = 0;
        buffer_add_text(&file, "eval");
    }
    script = xcalloc(1, sizeof(*script));
    script->key = key;
    script->file = buffer_take_text(&file);
    script->line_offset = v8_integer(v8_field(heap->memory, object, V8_SCRIPT_LINE_OFFSET));
    script->has_lines = v8_string_lines(heap, source, &script->ends);
    if (!v8_is_settled(heap, object, V8_SCRIPT_NAME, name) ||
        !v8_is_settled(heap, object, V8_SCRIPT_SOURCE, source)) {
        script_free(script);
        return NULL;
    }
    all->bytes += sizeof(*script) + strlen(script->file) +
                  script->ends.positions.capacity * sizeof(*script->ends.positions.items);
    map_set_pointer(&all->scripts, key, script);
    return script;
}

static unsigned line_at(const struct v8_script *script, uint32_t position)
{
    size_t low = 0, high = script->ends.positions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (script->ends.positions.items[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t line = (int64_t)low + 1 + script->line_offset;
    return script->has_lines && line > 0 ? line : 0;
}

frame_id v8_function_frame(const struct v8_function *function, struct walk *walk, int32_t position,
                           bool inlined)
{
    bool inside = position >= function->start && position <= function->end;
    struct source_frame frame = { .name = function->name,
                                  .file = function->script->file,
                                  .line = inside ? line_at(function->script, position) : 0,
                                  .first_line = line_at(function->script, function->start) };
    return walk_script_frame(walk, frame, inlined);
}

static bool read_scope(const struct v8_heap *heap, uint64_t scope, struct v8_function *function)
{
    if (!v8_is(heap, scope, V8_SCOPE))
        return false;
    struct remote *memory = heap->memory;
    const struct v8_layout *layout = &heap->layout;
    uint32_t flags;
    uint64_t at = v8_scope_tail(layout, memory, scope, &flags);
    AUTO(buffer_release) struct buffer name = { 0 };
    if (flags & V8_SCOPE_HAS_NAME) {
        uint64_t given = v8_field(memory, scope, at);
        if (given && !v8_string_text(heap, given, MAX_NAME_CHARACTERS, &name))
            return false;
        at += 2 * sizeof(uint64_t);
    }
    if (flags & V8_SCOPE_HAS_INFERRED_NAME) {
        if (!name.size)
            v8_string_text(heap, v8_field(memory, scope, at), MAX_NAME_CHARACTERS, &name);
        at += sizeof(uint64_t);
    }
    if (layout->scope.positions)
        at = layout->scope.positions;
    function->start = v8_integer(v8_field(memory, scope, at));
    function->end = v8_integer(v8_field(memory, scope, at + sizeof(uint64_t)));
    function->name = xstrdup(name.size ? buffer_text(&name) : "(anonymous)");
    return true;
}

static bool same_shared(struct v8_shared a, struct v8_shared b)
{
    return a.object == b.object && a.scope == b.scope && a.script == b.script;
}

static uint64_t script_of(const struct v8_heap *heap, struct v8_shared shared)
{
    return v8_is(heap, shared.script, V8_DEBUG_INFO)
               ? v8_field(heap->memory, shared.script, V8_DEBUG_INFO_SCRIPT)
               : shared.script;
}

static bool read_function(struct v8_functions *all, const struct v8_heap *heap, struct walk *walk,
                          struct v8_function *function)
{
    struct v8_shared shared = function->shared;
    if (!v8_is(heap, shared.object, V8_SHARED) ||
        !same_shared(v8_shared_read(&heap->layout, heap->memory, shared.object), shared))
        return false;
    /* Without a scope it has no JavaScript to run: it is WebAssembly's, or yet to be compiled. */
    if (!shared.scope || v8_is_string(heap, shared.scope))
        return true;
    uint64_t script = script_of(heap, shared);
    if (!v8_is(heap, script, V8_SCRIPT))
        return v8_is(heap, script, V8_ODDBALL);
    function->script = find_script(all, heap, script);
    if (!function->script || !read_scope(heap, shared.scope, function))
        return false;
    /* A dead function may lie intact while its name's memory has been used again. */
    if (v8_shared_read(&heap->layout, heap->memory, shared.object).name_hash != shared.name_hash)
        return false;
    function->frame = v8_function_frame(function, walk, -1, false);
    return true;
}

const struct v8_function *v8_functions_find(struct v8_functions *all, const struct v8_heap *heap,
                                            struct walk *walk, struct v8_shared shared)
{
    struct v8_function *function = map_pointer(&all->by_address, shared.object);
    if (function && same_shared(function->shared, shared) &&
        (!function->script || function->script->key == script_key(heap, script_of(heap, shared))))
        return function;
    if (all->bytes > MAX_KEPT_BYTES)
        v8_functions_release(all);
    function = xcalloc(1, sizeof(*function));
    function->shared = shared;
    bool read = read_function(all, heap, walk, function);
    v8_named_set(&all->named, shared, read);
    if (!read) {
        function_free(function);
        return NULL;
    }
    function_free(map_remove(&all->by_address, shared.object));
    map_set_pointer(&all->by_address, shared.object, function);
    all->bytes += sizeof(*function) + (function->name ? strlen(function->name) : 0);
    return function;
}
