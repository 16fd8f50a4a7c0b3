#include "runtimes/v8/webassembly.h"

#include "base/text.h"
#include "process/notes.h"

#include <sys/param.h>

enum {
    REACH_BYTES = 8 << 10,
    MAX_AREAS = 4096,
};

static const char STAND_IN[] = "[WebAssembly]";

void v8_webassembly_release(struct v8_webassembly *wasm)
{
    map_release(&wasm->areas);
}

/* Nothing says where the function begins or ends. */
static struct v8_frame_state frame_state(struct v8_webassembly *wasm, const struct walk *walk)
{
    if (walk->arrival == ARRIVAL_RETURN)
        return (struct v8_frame_state){ V8_FRAMED, 0 };
    static uint8_t bytes[2 * REACH_BYTES];
    uint64_t pc = walk_pc(walk), start = MAX(walk->mapping->start, pc - REACH_BYTES);
    size_t size = remote_read_some(wasm->memory, start, bytes, sizeof(bytes));
    return v8_frame_state_at(&(struct code_copy){ start, bytes, size }, pc);
}

static const char *mapped_name(const struct v8_webassembly *wasm, struct walk *walk)
{
    return process_jit_name(walk->process, wasm->calls, walk_pc(walk), walk->sample->time_ns);
}

static bool has_tier(const char *name)
{
    return name && (text_ends_with(name, "-liftoff") || text_ends_with(name, "-turbofan"));
}

/* A perf map has "TAG:NAME-INDEX-TIER". By its name alone, a function's tiers are one frame. */
static const char *trim_name(char *name)
{
    if (has_tier(name)) {
        *strrchr(name, '-') = '\0';
        char *index = strrchr(name, '-');
        if (index && !index[1 + strspn(index + 1, "0123456789")])
            *index = '\0';
    }
    bool tagged = text_starts_with(name, "JS:") || text_starts_with(name, "Function:");
    return tagged ? strchr(name, ':') + 1 : name;
}

static void add_function(struct v8_webassembly *wasm, struct walk *walk)
{
    const char *mapped = mapped_name(wasm, walk);
    if (!mapped) {
        if (!walk->process->jit)
            notes_add("WebAssembly functions are named only if node runs with --perf-basic-prof.");
        walk_add_generated(walk, STAND_IN);
        return;
    }
    AUTO(free) char *name = xstrdup(mapped);
    struct source_frame source = { .name = trim_name(name) };
    walk_add_stand_in(walk, STAND_IN);
    walk_add_script(walk, walk_script_frame(walk, source, false));
}

bool v8_webassembly_add_marked(struct v8_webassembly *wasm, struct walk *walk, uint64_t marker,
                               struct v8_frame_state *state)
{
    if (marker != 2ULL * V8_FRAME_TYPE_WASM && marker != 2ULL * V8_FRAME_TYPE_WASM_TO_JS)
        return false;
    *state = frame_state(wasm, walk);
    if (marker == 2ULL * V8_FRAME_TYPE_WASM_TO_JS) {
        /* Without a frame of its own, this may be the JavaScript that the stub has called. */
        if (state->is == V8_FRAMED)
            walk_add_generated(walk, "[stub]");
        return state->is == V8_FRAMED;
    }
    if (wasm->areas.count < MAX_AREAS)
        map_set_number(&wasm->areas, walk->mapping->start, 1);
    add_function(wasm, walk);
    return true;
}

bool v8_webassembly_add_unmarked(struct v8_webassembly *wasm, struct walk *walk,
                                 struct v8_frame_state *state)
{
    if (!map_number(&wasm->areas, walk->mapping->start) && !has_tier(mapped_name(wasm, walk)))
        return false;
    *state = frame_state(wasm, walk);
    add_function(wasm, walk);
    return true;
}
