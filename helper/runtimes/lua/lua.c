#include "runtimes/lua/lua.h"

#include "base/text.h"
#include "runtimes/interpreter/interpreter.h"
#include "runtimes/lua/frames.h"
#include "runtimes/recognition.h"

#include <sys/param.h>

enum {
    /* The functions on the way to the loop are a fraction of this. */
    MIN_LOOP_BYTES = 2500,
    MAX_CALLS_TO_LOOP = 4,
    IDENT_BYTES = 64,
};

struct puc {
    struct interpreter interpreter;
    struct puc_layout layout;
    struct puc_thread_finder finder;
    struct puc_frames frames;
    struct registers in_loop; /* of the walk's innermost call of the loop */
    bool is_in_use;
};

/* LuaJIT has the same functions. */
static bool recognize(struct image *image, const char *path)
{
    return runtime_defines(image, "lua_resume") && runtime_defines(image, "lua_gethookcount") &&
           !luajit_recognize(image, path);
}

static uint64_t size_of(struct address_range range)
{
    return range.end - range.start;
}

/* luaV_execute() is not exported, but lua_call() leads to it. */
static struct address_range find_loop(const struct runtime_target *target)
{
    struct address_range found = interpreter_function(target, "luaV_execute");
    if (!found.end)
        found = interpreter_function(target, "lua_callk");
    if (!found.end)
        found = interpreter_function(target, "lua_call");
    for (int i = 0; size_of(found) < MIN_LOOP_BYTES && i < MAX_CALLS_TO_LOOP; i++) {
        struct address_range called = interpreter_branch_target(target, found, BRANCH_CALL);
        struct address_range jumped = interpreter_branch_target(target, found, BRANCH_JUMP);
        found = size_of(called) > size_of(jumped) ? called : jumped;
    }
    return size_of(found) < MIN_LOOP_BYTES ? (struct address_range){ 0 } : found;
}

static void read_version(struct image *image, struct buffer *out)
{
    struct cursor ident = runtime_constant(image, "lua_ident");
    if (!version_in(cursor_slice(&ident, MIN(cursor_left(&ident), IDENT_BYTES), 1), "Lua ", out) &&
        !version_in_image(image, "$LuaVersion: Lua ", out))
        version_in_image(image, "$Lua: Lua ", out);
}

/* No object can be found before a sample leads to one, and each is checked then. */
static struct error *check_layout(void *context, const void *candidate)
{
    (void)context;
    const struct puc_layout *layout = candidate;
    return layout->call.size > 0 && layout->table.node_size > 0
               ? NULL
               : error_new(ERROR_UNSUPPORTED, "its types are empty");
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    read_version(target->image, version);
    AUTO(free)
    char *build =
        xasprintf("%s%s", buffer_text(version),
                  runtime_defines(target->image, "lua_enablereadonlytable") ? "-redis" : "");
    struct puc_layout layout;
    TRY(layout_resolve(
        &(struct layout_query){ &lua_layout_spec, build, target->image, .check = check_layout },
        &layout));
    struct address_range loop = find_loop(target);
    if (!loop.end)
        return error_new(ERROR_UNSUPPORTED, "luaV_execute was not found; use a build with symbols");

    struct puc *puc = *state = interpreter_new(sizeof(*puc), target);
    puc->layout = layout;
    puc->is_in_use = text_starts_with(text_basename(target->path), "lua");
    puc->finder.loop = loop;
    puc->finder.resume = interpreter_function(target, "lua_resume");
    puc->frames.heap = (struct puc_heap){ &puc->layout, target->memory };
    return NULL;
}

static void detach(void *state)
{
    puc_frames_release(&((struct puc *)state)->frames);
    interpreter_detach(state);
}

/* Many programs that embed Lua never run it, and should not pay for being held. */
static bool needs_capture(void *state, uint64_t time_ns)
{
    (void)time_ns;
    return ((struct puc *)state)->is_in_use;
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    struct puc *puc = state;
    struct puc_heap heap = { &puc->layout, memory };
    struct puc_thread threads[PUC_MAX_THREADS];
    size_t count =
        puc_threads_find(&puc->finder, heap, sample,
                         interpreter_recall_thread(&puc->interpreter, sample, 0), threads);
    if (count)
        interpreter_note_thread(&puc->interpreter, sample, 0, threads[count - 1].address);
    puc_capture(heap, threads, count, out);
}

static void begin(void *state, struct walk *walk, struct cursor capture)
{
    ((struct puc *)state)->in_loop.known = 0;
    interpreter_begin(state, walk, capture);
}

static bool step(void *state, struct walk *walk, enum step *step)
{
    (void)step;
    struct puc *puc = state;
    if (!puc->in_loop.known && address_range_has(puc->finder.loop, walk_pc(walk))) {
        puc->in_loop = walk->registers;
        puc->is_in_use = true;
    }
    return false;
}

static bool is_loop(const struct puc *puc, const struct walked_frame *frame)
{
    return frame->site && address_range_has(puc->finder.loop, frame->pc);
}

static size_t count_loops(const struct puc *puc, const struct walked_frame *from,
                          const struct walked_frame *end, uint64_t below)
{
    size_t count = 0;
    for (; from < end; from++)
        count += is_loop(puc, from) && from->sp < below;
    return count;
}

static void add_run(const struct puc *puc, size_t index, struct walk *walk)
{
    const struct script_run *run = &puc->frames.runs.items[index];
    for (size_t i = run->first; i < run->end; i++)
        walk_add_script(walk, puc->frames.list.items[i]);
}

static size_t runs_of_thread(const struct puc *puc, size_t first)
{
    const struct script_run *runs = puc->frames.runs.items;
    size_t end = first;
    while (end < puc->frames.runs.count && runs[end].anchor == runs[first].anchor)
        end++;
    return end - first;
}

/* A program may call Lua without protection, and then some loops lie beyond the first pcall. */
static void widen_outermost_entry(struct puc *puc, const struct walk *walk)
{
    struct script_run *runs = puc->frames.runs.items;
    size_t count = puc->frames.runs.count, first = count;
    while (first && runs[first - 1].anchor == runs[count - 1].anchor)
        first--;
    const struct walked_frame *from = walk->frames.items, *end = from + walk->frames.count;
    size_t inner = first ? count_loops(puc, from, end, runs[first - 1].anchor) : 0;
    if (count_loops(puc, from, end, UINT64_MAX) - inner <= count - first)
        for (size_t i = first; i < count; i++)
            runs[i].anchor = UINT64_MAX;
}

/* Gives each Lua thread's runs to the loops within its entry. A coroutine that has been resumed has
 * lost the loops of its outer runs, so its outermost loop takes those too. Returns false if a loop
 * has no run, unless it is the innermost, which may be starting or ending. */
static bool merge(struct puc *puc, struct walk *walk, bool cut)
{
    widen_outermost_entry(puc, walk);
    __auto_type native = &puc->interpreter.native;
    native->count = 0;
    ARRAY_EACH (frame, &walk->frames)
        *ARRAY_PUSH(native) = *frame;
    walk->frames.count = 0;
    const struct walked_frame *end = native->items + native->count;
    size_t next = 0, passed = 0;
    bool fits = true;
    ARRAY_EACH (frame, native) {
        if (is_loop(puc, frame)) {
            while (next < puc->frames.runs.count && puc->frames.runs.items[next].anchor < frame->sp)
                next++;
            size_t runs = runs_of_thread(puc, next);
            size_t loops =
                runs ? count_loops(puc, frame, end, puc->frames.runs.items[next].anchor) : 1;
            size_t taken = loops > runs && !passed && !cut ? 0
                           : loops == 1 && walk->whole     ? runs
                                                           : MIN(runs, 1);
            fits &= taken || cut || (!passed && (runs || frame - native->items <= 1));
            while (taken--)
                add_run(puc, next++, walk);
            frame->role = FRAME_COVERED;
            passed++;
        }
        *ARRAY_PUSH(&walk->frames) = *frame;
    }
    /* Their loops lie beyond where the native stack was lost. */
    while (!walk->whole && next < puc->frames.runs.count)
        add_run(puc, next++, walk);
    return fits;
}

static void end(void *state, struct walk *walk)
{
    struct puc *puc = state;
    if (!walk_wants_script(walk) || (!puc->in_loop.known && walk->whole))
        return;
    if (!puc->interpreter.capture.size) {
        if (puc->in_loop.known)
            walk_miss_script(walk, SCRIPT_LATE);
        return;
    }
    enum captured_stack_outcome outcome =
        puc_frames_read(&puc->frames, walk, puc->interpreter.capture, &puc->in_loop);
    if (outcome == CAPTURED_STACK_UNREADABLE || !merge(puc, walk, outcome == CAPTURED_STACK_CUT))
        walk_miss_script(walk, SCRIPT_UNREADABLE);
    else if (outcome == CAPTURED_STACK_CUT || walk->frames.count >= WALK_MAX_FRAMES)
        walk->whole = false;
}

const struct runtime lua_runtime = {
    .name = "Lua",
    .recognize = recognize,
    .attach = attach,
    .detach = detach,
    .capture = capture,
    .needs_capture = needs_capture,
    .begin = begin,
    .step = step,
    .end = end,
};
