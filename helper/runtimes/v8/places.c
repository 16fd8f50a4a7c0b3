#include "runtimes/v8/places.h"

#include "runtimes/v8/positions.h"

#include <sys/param.h>

enum {
    MAX_CODE_BYTES = 1 << 20,
    MAX_INLINE_DEPTH = 64,
    MAX_PLACES = 1 << 16,
    INLINING_BYTES = 16, /* the position of the call, and the callee's index among the literals */
};

static void place_free(struct v8_place *place)
{
    if (place)
        free(place->frames.items);
    free(place);
}

void v8_places_release(struct v8_places *all)
{
    MAP_EACH (entry, &all->by_address)
        place_free(entry->value.pointer);
    map_release(&all->by_address);
}

/* The Code whose instructions begin at `start`, or 0. */
static uint64_t code_starting_at(const struct v8_heap *heap, uint64_t start)
{
    const struct v8_layout *layout = &heap->layout;
    uint64_t object = start - layout->instructions.header + 1;
    if (!v8_is(heap, object, V8_INSTRUCTIONS))
        return 0;
    if (layout->instructions.code)
        object = v8_field(heap->memory, object, layout->instructions.code);
    return v8_is(heap, object, V8_CODE) ? object : 0;
}

static uint32_t code_size(const struct v8_heap *heap, uint64_t code)
{
    return remote_u32(heap->memory, code - 1 + heap->layout.code.size);
}

static enum v8_code_kind code_kind(const struct v8_heap *heap, uint64_t code)
{
    unsigned kind = v8_field(heap->memory, code, heap->layout.code.flags) & V8_CODE_KIND_MASK;
    if (kind >= heap->layout.baseline_kind)
        return kind == heap->layout.baseline_kind ? V8_KIND_BASELINE : V8_KIND_OPTIMIZED;
    return kind == V8_KIND_BUILTIN || kind == V8_KIND_REGEXP ? kind : V8_KIND_STUB;
}

/* Searches back to the header. Code never crosses an unreadable page. */
static bool find_code(const struct v8_heap *heap, uint64_t pc, struct v8_place *place)
{
    uint64_t start = pc & -V8_CODE_ALIGNMENT, header;
    for (; pc - start < MAX_CODE_BYTES &&
           remote_read(heap->memory, start - heap->layout.instructions.header, &header,
                       sizeof(header));
         start -= V8_CODE_ALIGNMENT) {
        uint64_t code = v8_is_pointer(header) ? code_starting_at(heap, start) : 0;
        if (!code)
            continue;
        place->start = start;
        place->code = code;
        place->positions = v8_field(heap->memory, code, heap->layout.code.positions);
        place->deoptimization = v8_field(heap->memory, code, heap->layout.code.deoptimization);
        place->kind = code_kind(heap, code);
        return pc - start < code_size(heap, code);
    }
    return false;
}

static bool is_current(const struct v8_heap *heap, const struct v8_place *place)
{
    return code_starting_at(heap, place->start) == place->code &&
           v8_field(heap->memory, place->code, heap->layout.code.positions) == place->positions &&
           v8_field(heap->memory, place->code, heap->layout.code.deoptimization) ==
               place->deoptimization;
}

static struct v8_frame_state frame_state(const struct v8_heap *heap, const struct walk *walk,
                                         const struct v8_place *place)
{
    if (walk->arrival == ARRIVAL_RETURN)
        return (struct v8_frame_state){ V8_FRAMED, 0 };
    if (place->kind == V8_KIND_BASELINE)
        return v8_baseline_state_at(walk_pc(walk) - place->start);
    size_t size = MIN(code_size(heap, place->code), MAX_CODE_BYTES);
    AUTO(free) uint8_t *bytes = xmalloc(size + 1);
    if (!remote_read(heap->memory, place->start, bytes, size))
        return (struct v8_frame_state){ V8_RETURN_UNKNOWN, 0 };
    return v8_frame_state_at(&(struct code_copy){ place->start, bytes, size }, walk_pc(walk));
}

static const struct v8_function *function_at(struct v8_places *all, struct walk *walk,
                                             uint64_t shared)
{
    return v8_functions_find(all->functions, all->heap, walk,
                             v8_shared_read(&all->heap->layout, all->heap->memory, shared));
}

/* A position names the inlining that it lies in, which has the position of its own call. */
static bool read_optimized(struct v8_places *all, struct walk *walk, struct v8_place *place)
{
    const struct v8_heap *heap = all->heap;
    uint64_t data = place->deoptimization;
    uint64_t owner = v8_element(heap, data, heap->layout.deoptimization.shared);
    if (v8_is(heap, owner, V8_SHARED_WRAPPER))
        owner = v8_field(heap->memory, owner, V8_WRAPPER_SHARED);
    uint64_t literals = v8_element(heap, data, heap->layout.deoptimization.literals);
    AUTO(buffer_release) struct buffer storage = { 0 };
    struct cursor inlinings =
        v8_bytes(heap, v8_element(heap, data, heap->layout.deoptimization.inlinings), &storage);
    struct v8_position position =
        v8_position_at(heap, place->positions, walk_pc(walk) - place->start);
    /* Maglev lists what it has inlined, but not where. */
    if (inlinings.size && walk->request->inlines && !v8_array_length(heap, place->positions))
        *ARRAY_PUSH(&place->frames) =
            walk_script_frame(walk, (struct source_frame){ .name = "[maybe inlined]" }, true);
    for (int depth = 0; position.inlining >= 0; depth++) {
        cursor_seek(&inlinings, (uint64_t)position.inlining * INLINING_BYTES);
        struct v8_position call = v8_position_unpack(cursor_u64(&inlinings));
        int32_t index = (int32_t)cursor_u32(&inlinings);
        const struct v8_function *callee =
            function_at(all, walk, index < 0 ? owner : v8_element(heap, literals, index));
        if (!callee || !callee->script || inlinings.overrun || depth == MAX_INLINE_DEPTH)
            return false;
        if (walk->request->inlines)
            *ARRAY_PUSH(&place->frames) = v8_function_frame(callee, walk, position.in_script, true);
        position = call;
    }
    const struct v8_function *function = function_at(all, walk, owner);
    if (!function || !function->script)
        return false;
    *ARRAY_PUSH(&place->frames) = v8_function_frame(function, walk, position.in_script, false);
    place->owner = function->frame;
    return true;
}

static struct v8_place *read_place(struct v8_places *all, struct walk *walk)
{
    AUTO(free) struct v8_place *place = xcalloc(1, sizeof(*place));
    if (!find_code(all->heap, walk_pc(walk), place))
        return NULL;
    place->state = frame_state(all->heap, walk, place);
    if (place->kind == V8_KIND_BASELINE && walk_wants_script(walk))
        place->position = v8_position_in_baseline(all->heap, all->bytecode_sizes, place->code,
                                                  walk_pc(walk) - place->start);
    if (place->kind == V8_KIND_OPTIMIZED && walk_wants_script(walk) &&
        !read_optimized(all, walk, place))
        place->frames.count = 0;
    return take(&place);
}

static uint64_t key_of(const struct walk *walk)
{
    return walk_pc(walk) << 1 | (walk->arrival == ARRIVAL_RETURN);
}

void v8_places_forget(struct v8_places *all, const struct walk *walk)
{
    place_free(map_remove(&all->by_address, key_of(walk)));
}

const struct v8_place *v8_places_find(struct v8_places *all, struct walk *walk)
{
    struct v8_place *place = map_pointer(&all->by_address, key_of(walk));
    if (place && is_current(all->heap, place))
        return place;
    v8_places_forget(all, walk);
    if (all->by_address.count >= MAX_PLACES)
        v8_places_release(all);
    place = read_place(all, walk);
    if (place)
        map_set_pointer(&all->by_address, key_of(walk), place);
    return place;
}
