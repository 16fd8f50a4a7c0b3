#include "runtimes/hotspot/places.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtimes/hotspot/estimate.h"
#include "runtimes/hotspot/method.h"

#include <sys/param.h>

enum {
    MAX_PLACES = 100000,
    MAX_METHODS = 10000,
    /* How much code to copy on each side of an address. */
    NEAR_BYTES = 2000,
    FAR_BYTES = 32 << 10,
    /* How many instructions to follow to a return. */
    EPILOGUE_INSTRUCTIONS = 6,
    STUB_INSTRUCTIONS = 4000,
    /* On arm64, from where an interpreted frame starts until it is filled. */
    FILLING_BYTES = 48,
};

struct known_method {
    struct method method;
    /* The frame that was last asked for, since a caller stays at its call for many samples. */
    frame_id frame;
    uint32_t bytecode_index;
    uint64_t checked_ns;
};

/* One address being examined. */
struct inquiry {
    const struct places *places;
    struct walk *walk;
    uint64_t pc;
    bool is_return_address;
    struct place *place; /* with room for NMETHOD_MAX_FRAMES */
};

/* The copy lasts until the next one is made. */
static struct code_copy copy_code(const struct inquiry *inquiry, uint64_t start, uint64_t end,
                                  size_t reach)
{
    static uint8_t bytes[2 * FAR_BYTES];
    start = inquiry->pc - MIN(inquiry->pc - start, reach);
    end = inquiry->pc + MIN(end - inquiry->pc, reach);
    bool read = remote_read(inquiry->places->vm->memory, start, bytes, end - start);
    return (struct code_copy){ start, bytes, read ? end - start : 0 };
}

static void add_rule(struct place *place, struct unwind_rule rule)
{
    place->rules[place->rule_count++] = rule;
}

static bool add_inferred_rule(const struct inquiry *inquiry, const struct code_copy *code,
                              size_t limit)
{
    struct unwind_rule rule = { 0 };
    bool found = code_copy_infer_rule(code, inquiry->pc, inquiry->is_return_address, limit, &rule);
    if (found)
        add_rule(inquiry->place, rule);
    return found;
}

/* For an address that is no point: finds its rules, and returns the scope that stands for it. */
static uint32_t examine_between_points(const struct inquiry *inquiry, const struct nmethod *nmethod)
{
    struct place *place = inquiry->place;
    const struct blob *blob = &place->blob;
    uint64_t pc = inquiry->pc;
    struct code_copy code = copy_code(inquiry, blob->code, blob->end,
                                      inquiry->is_return_address ? FAR_BYTES : NEAR_BYTES);
    struct unwind_rule rule;
    if (pc < blob->frame_complete && prologue_rule(&code, nmethod->verified_entry, pc, &rule)) {
        add_rule(place, rule);
        return 0;
    }
    /* Past its own code are the stubs through which it calls. */
    if (pc >= nmethod->stubs) {
        add_rule(place, frameless_rule());
        return 0;
    }
    /* Around a call that is no safepoint, such as the collector's, it may push registers. */
    if (inquiry->is_return_address)
        add_inferred_rule(inquiry, &code, STUB_INSTRUCTIONS);
    if (inquiry->is_return_address || !add_inferred_rule(inquiry, &code, EPILOGUE_INSTRUCTIONS))
        add_rule(place, fixed_frame_rule(blob->frame_bytes));
    /* The wrapper of a native method keeps its frame pointer. */
    if (inquiry->is_return_address && text_starts_with(blob->name, "native")) {
        rule = fixed_frame_rule(2 * sizeof(uint64_t));
        rule.frame_register = REGISTER_FP;
        add_rule(place, rule);
    }
    if (inquiry->places->every_scope_recorded)
        return nmethod_point_from(nmethod, pc + !inquiry->is_return_address).scope;
    place->frames_estimated = true;
    return estimate_scope(&code, nmethod, pc);
}

static void examine_compiled(const struct inquiry *inquiry)
{
    struct place *place = inquiry->place;
    struct nmethod nmethod;
    nmethod_read(inquiry->places->vm, &place->blob, &nmethod);
    struct point point = nmethod_point_from(&nmethod, inquiry->pc);
    place->kind = PLACE_COMPILED;
    if (inquiry->is_return_address && point.pc == inquiry->pc) {
        place->is_returned_to = true;
        add_rule(place, fixed_frame_rule(place->blob.frame_bytes));
    } else if (inquiry->is_return_address && inquiry->pc >= nmethod.stubs) {
        place->kind = PLACE_DEOPTIMIZED;
        place->is_returned_to = true;
        place->original_pc_offset = nmethod.original_pc_offset;
        return;
    } else {
        point.scope = examine_between_points(inquiry, &nmethod);
    }
    if (walk_wants_script(inquiry->walk))
        place->frame_count = nmethod_frames(&nmethod, point.scope, inquiry->walk, place->frames);
}

static void examine_interpreter(const struct inquiry *inquiry, const struct codelet *codelet)
{
    struct place *place = inquiry->place;
    const char *purpose = codelet->description;
    struct code_copy code = copy_code(inquiry, codelet->start, codelet->end, FAR_BYTES);
    place->kind = PLACE_INTERPRETED;
    /* It pushes these addresses, and jumps. */
    place->is_returned_to |= text_ends_with(purpose, "return entry points") ||
                             text_equal(purpose, "deoptimization entry points");
    bool is_entry = text_starts_with(purpose, "method entry point");
    uint64_t frame_start = interpreter_frame_start(&code);
    place->is_starting = HAS_LINK_REGISTER && is_entry && inquiry->pc - frame_start < FILLING_BYTES;
    if (is_entry && (!frame_start || inquiry->pc < frame_start)) {
        place->kind = PLACE_ENTERING;
        place->knows_method = frame_start && !inquiry->is_return_address;
    } else if (!inquiry->is_return_address && (is_entry || strstr(purpose, "return")) &&
               interpreter_way_back(&code, inquiry->pc, &place->way_back)) {
        place->kind = PLACE_LEAVING;
    }
}

static void examine_stub(const struct inquiry *inquiry)
{
    struct place *place = inquiry->place;
    const struct blob *blob = &place->blob;
    place->kind = PLACE_STUB;
    if (inquiry->is_return_address && inquiry->pc == inquiry->places->vm->call_stub_return) {
        place->kind = PLACE_CALL_STUB;
        place->is_returned_to = true;
        add_rule(place, call_stub_rule);
    } else if (strstr(blob->name, "continuation")) {
        place->kind = inquiry->is_return_address && !place->is_returned_to ? PLACE_RETURN_BARRIER
                                                                           : PLACE_THAWING;
        place->is_returned_to = inquiry->is_return_address;
    } else if (text_ends_with(blob->name, " adapters")) {
        struct code_copy code = copy_code(inquiry, blob->code, blob->end, NEAR_BYTES);
        place->kind = PLACE_ADAPTER;
        place->is_starting =
            adapter_is_starting(&code, inquiry->pc, inquiry->places->vm->layout.caller_sp_register,
                                &place->pushed_bytes);
    } else if (text_equal(blob->name, "vtable chunks") ||
               text_equal(blob->name, "InlineCacheBuffer")) {
        add_rule(place, frameless_rule());
    } else {
        struct code_copy code = copy_code(inquiry, blob->code, blob->end, FAR_BYTES);
        if (inquiry->is_return_address && blob->frame_bytes)
            add_rule(place, fixed_frame_rule(blob->frame_bytes));
        add_inferred_rule(inquiry, &code, STUB_INSTRUCTIONS);
        add_rule(place, (struct unwind_rule){ .kind = RULE_FRAME_POINTER });
    }
}

static struct place *examine(struct inquiry inquiry, const struct blob *blob)
{
    const struct vm *vm = inquiry.places->vm;
    struct place *place = xmalloc(sizeof(*place) + NMETHOD_MAX_FRAMES * sizeof(frame_id));
    *place = (struct place){ .blob = *blob };
    inquiry.place = place;
    if (inquiry.is_return_address) {
        place->is_returned_to = call_before(vm->memory, inquiry.pc, &place->callee);
        struct blob called;
        if (vm_blob_at(vm, place->callee, &called) && !called.is_method)
            place->routine = vm_routine_name(vm, place->callee);
    }
    struct codelet codelet;
    if (blob->is_method)
        examine_compiled(&inquiry);
    else if (vm_codelet_at(vm, inquiry.pc, &codelet))
        examine_interpreter(&inquiry, &codelet);
    else
        examine_stub(&inquiry);
    return xreallocarray(place, 1, sizeof(*place) + place->frame_count * sizeof(frame_id));
}

/* What was known of a process that has exited is the best there is for its last samples. */
static bool has_exited(const struct vm *vm)
{
    uint8_t byte;
    return !remote_read(vm->memory, vm->call_stub_return, &byte, 1);
}

static bool same_blob(const struct blob *a, const struct blob *b)
{
    return a->address == b->address && a->end == b->end && a->compile_id == b->compile_id &&
           text_equal(a->name, b->name);
}

const struct place *places_find(struct places *places, struct walk *walk, uint64_t pc,
                                bool is_return_address)
{
    if (!vm_heap_at(places->vm, pc))
        return NULL;
    uint64_t key = pc << 1 | is_return_address;
    struct place *place = map_pointer(&places->by_address, key);
    if (place && place->checked_ns >= walk->sample->time_ns)
        return place;
    uint64_t now_ns = clock_monotonic_ns();
    struct blob blob;
    if (!vm_blob_at(places->vm, pc, &blob))
        return has_exited(places->vm) ? place : NULL;
    if (!place || !same_blob(&place->blob, &blob)) {
        free(place);
        place = examine((struct inquiry){ places, walk, pc, is_return_address, NULL }, &blob);
        map_set_pointer(&places->by_address, key, place);
    }
    place->checked_ns = MAX(now_ns, walk->sample->time_ns);
    return place;
}

static struct known_method *find_method(struct places *places, struct walk *walk, uint64_t address)
{
    struct known_method *known = map_pointer(&places->methods, address);
    if (known && known->checked_ns >= walk->sample->time_ns)
        return known;
    struct known_method found = { .checked_ns = clock_monotonic_ns() };
    if (!method_read(places->vm, address, &found.method))
        return has_exited(places->vm) ? known : NULL;
    if (!known) {
        known = xmalloc(sizeof(*known));
        map_set_pointer(&places->methods, address, known);
    }
    *known = found;
    return known;
}

static frame_id frame_at(const struct vm *vm, struct walk *walk, struct known_method *known,
                         uint32_t bytecode_index)
{
    if (known->frame && known->bytecode_index == bytecode_index)
        return known->frame;
    known->bytecode_index = bytecode_index;
    return known->frame = method_frame(vm, &known->method, bytecode_index, false, walk);
}

frame_id places_method_frame(struct places *places, struct walk *walk, uint64_t method,
                             const uint64_t *bytecodes, size_t count)
{
    struct known_method *known = find_method(places, walk, method);
    if (!known)
        return 0;
    uint64_t size = known->method.code_end - known->method.code;
    for (size_t i = 0; size && i < count; i++) {
        uint64_t index = bytecodes[i] - known->method.code;
        if (index < size)
            return frame_at(places->vm, walk, known, index);
    }
    return size && count ? 0 : frame_at(places->vm, walk, known, 0);
}

static void free_all(struct map *map)
{
    MAP_EACH (entry, map)
        free(entry->value.pointer);
    map_release(map);
}

void places_clear(struct places *places)
{
    free_all(&places->by_address);
    free_all(&places->methods);
}

void places_trim(struct places *places)
{
    if (places->by_address.count > MAX_PLACES || places->methods.count > MAX_METHODS)
        places_clear(places);
}
