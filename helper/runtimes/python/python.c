#include "runtimes/python/python.h"

#include "runtimes/interpreter/interpreter.h"
#include "runtimes/python/code.h"

enum {
    CODE_UNIT_BYTES = 2,
    MAX_SHIM_BYTES = 6,
};

static const char LOOP[] = "_PyEval_EvalFrameDefault";

struct python {
    struct interpreter interpreter;
    const struct python_layout *layout;
    struct python_lists lists;
    uint64_t runtime, code_type;
};

/* One capture. */
struct reading {
    struct python *python;
    const struct python_layout *layout;
    const struct sample *sample;
    struct remote *memory;
    struct captured_stack captured_stack;
};

static bool recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "PyEval_EvalFrameEx");
}

/* Appends the version, and returns its minor number if it is a Python 3 from 3.9 on. */
static unsigned read_version(const struct runtime_target *target, struct buffer *version)
{
    struct cursor bytes = runtime_constant(target->image, "Py_Version");
    if (bytes.size) {
        uint32_t number = cursor_u32(&bytes);
        buffer_printf(version, "%u.%u.%u", number >> 24, number >> 16 & 0xff, number >> 8 & 0xff);
        return number >> 24 == 3 ? number >> 16 & 0xff : 0;
    }
    /* Before 3.11 the functions that each version added must tell. */
    if (!runtime_symbol(target, "PyFrame_GetCode"))
        return 0;
    unsigned minor = runtime_symbol(target, "PyGC_Enable") ? 10 : 9;
    buffer_printf(version, "3.%u", minor);
    return minor;
}

/* One of the constants that _PyRuntime starts with. */
static uint64_t published(const struct runtime_target *target, uint64_t runtime, unsigned offset)
{
    struct cursor bytes = image_bytes_at(target->image, runtime - target->bias + offset);
    return cursor_u64(&bytes);
}

static unsigned find_line(const void *state, struct remote *memory, struct code_position position,
                          const struct source_frame *frame)
{
    const struct python *python = state;
    struct python_code code = { python->layout, memory, position.code, python->code_type };
    unsigned line = python_code_line(&code, position.instruction);
    return captured_stack_describes(python_code_describe, &code, frame) ? line : 0;
}

/* It reads only the file, so the process need not have initialised Python yet. */
static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    uint64_t runtime = runtime_symbol(target, "_PyRuntime");
    uint64_t code_type = runtime_symbol(target, "PyCode_Type");
    unsigned minor = read_version(target, version);
    bool free_threaded = minor >= PYTHON_FIRST_PUBLISHING_MINOR &&
                         published(target, runtime, PYTHON_PUBLISHED_FREE_THREADED);
    buffer_add_text(version, free_threaded ? " (free-threaded)" : "");
    const struct python_layout *layout = python_layout_of(minor, free_threaded);
    if (!layout)
        return error_new(ERROR_UNSUPPORTED, "only versions %s are known", python_known_versions);
    if (!runtime || !code_type || !runtime_symbol(target, LOOP))
        return error_new(ERROR_UNSUPPORTED, "%s hides the symbols that Python usually exports",
                         target->path);
    struct python_lists lists = layout->lists, where = layout->published_lists;
    if (minor >= PYTHON_FIRST_PUBLISHING_MINOR)
        lists = (struct python_lists){ published(target, runtime, where.first_interpreter),
                                       published(target, runtime, where.next_interpreter),
                                       published(target, runtime, where.first_thread) };

    struct python *python = *state = interpreter_new(sizeof(*python), target);
    python->interpreter.loop = interpreter_function(target, LOOP);
    python->interpreter.loop_cold_part =
        interpreter_branch_target(target, python->interpreter.loop, BRANCH_JUMP);
    python->interpreter.stack.find_line = find_line;
    python->layout = layout;
    python->lists = lists;
    python->runtime = runtime;
    python->code_type = code_type;
    return NULL;
}

static uint64_t innermost_frame(struct reading *reading, uint64_t thread)
{
    const struct python_layout *layout = reading->layout;
    if (!layout->thread.cframe)
        return remote_u64(reading->memory, thread + layout->thread.frame);
    uint64_t cframe = remote_u64(reading->memory, thread + layout->thread.cframe);
    return cframe ? remote_u64(reading->memory, cframe + layout->cframe.frame) : 0;
}

/* Finds the thread state whose pthread_t is the least from `floor` up. One thread can have several,
 * in different interpreters: then the newest that is running something. */
static uint64_t search_threads(struct reading *reading, uint64_t floor, uint64_t *oldest_pthread)
{
    const struct python_lists *lists = &reading->python->lists;
    struct remote *memory = reading->memory;
    uint64_t best = 0, best_pthread = UINT64_MAX;
    for (uint64_t interpreter =
             remote_u64(memory, reading->python->runtime + lists->first_interpreter);
         interpreter && captured_stack_continues(&reading->captured_stack);
         interpreter = remote_u64(memory, interpreter + lists->next_interpreter)) {
        for (uint64_t thread = remote_u64(memory, interpreter + lists->first_thread);
             thread && captured_stack_continues(&reading->captured_stack);
             thread = remote_u64(memory, thread + PYTHON_THREAD_NEXT)) {
            uint64_t pthread = remote_u64(memory, thread + reading->layout->thread.pthread);
            *oldest_pthread = pthread;
            if (pthread >= floor && (pthread < best_pthread || (pthread == best_pthread &&
                                                                !innermost_frame(reading, best)))) {
                best = thread;
                best_pthread = pthread;
            }
        }
    }
    return best;
}

/* 0 if there are several interpreters. */
static uint64_t newest_thread(struct reading *reading)
{
    const struct python_lists *lists = &reading->python->lists;
    struct remote *memory = reading->memory;
    uint64_t interpreter = remote_u64(memory, reading->python->runtime + lists->first_interpreter);
    if (!interpreter || remote_u64(memory, interpreter + lists->next_interpreter))
        return 0;
    return remote_u64(memory, interpreter + lists->first_thread);
}

/* Thread ids are no use: they are another namespace's, or stale after a fork, or not kept. But a
 * pthread_t points to the top of its thread's stack, except for the first thread, whose stack lies
 * above them all. A thread that Python does not know gets a neighbour's state, which fits none of
 * its native frames. */
static uint64_t find_thread(struct reading *reading)
{
    const struct sample *sample = reading->sample;
    struct interpreter *interpreter = &reading->python->interpreter;
    /* The first thread keeps its state. Any other may be about to get one, or another. */
    bool first = sample->tid == sample->pid;
    uint64_t newest = first ? 0 : newest_thread(reading), oldest_pthread = 0;
    uint64_t generation =
        newest ? remote_u64(reading->memory, newest + reading->layout->thread.serial) : 0;
    uint64_t thread =
        first || newest ? interpreter_recall_thread(interpreter, sample, generation) : 0;
    if (thread)
        return thread;
    newest = newest_thread(reading);
    thread = search_threads(reading, sample->user.value[REGISTER_SP], &oldest_pthread);
    if (!thread && first)
        thread = search_threads(reading, oldest_pthread, &oldest_pthread);
    /* A state that has yet to run anything may not know its thread. */
    if (newest && innermost_frame(reading, newest) &&
        captured_stack_continues(&reading->captured_stack))
        interpreter_note_thread(interpreter, sample, generation, thread);
    return thread;
}

/* Without the GIL, a thread may run a copy of its own. */
static uint64_t bytecode_of(struct reading *reading, uint64_t frame, uint64_t code)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t copy =
        layout->free_threaded ? remote_u32(memory, frame + layout->frame.bytecode_copy) : 0;
    if (!copy)
        return code + layout->code.bytecode;
    uint64_t copies = remote_u64(memory, code + layout->code.bytecode_copies);
    return remote_u64(memory, copies + PYTHON_BYTECODE_COPIES_ITEMS + copy * sizeof(uint64_t));
}

/* How many bytes into its bytecode the frame is. False if it has yet to become a call of its
 * function, or is one of the interpreter's own shims. */
static bool find_position(struct reading *reading, uint64_t frame, uint64_t code, int64_t *offset)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    if (layout->entries == PYTHON_EVERY_FRAME) {
        *offset = (int32_t)remote_u32(memory, frame + layout->frame.instruction);
        *offset *= layout->line_format == PYTHON_LNOTAB ? 1 : CODE_UNIT_BYTES;
        return true;
    }
    *offset = (int64_t)(remote_u64(memory, frame + layout->frame.instruction) -
                        bytecode_of(reading, frame, code));
    /* Further in, it is a true call in any case, and the code need not be read. */
    if (*offset >= MAX_SHIM_BYTES)
        return true;
    int64_t first_traceable = remote_u32(memory, code + layout->code.first_traceable);
    return *offset >= first_traceable * CODE_UNIT_BYTES ||
           remote_u8(memory, frame + layout->frame.owner) == PYTHON_OWNER_GENERATOR;
}

static void add_frame(struct reading *reading, uint64_t frame)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t reference = remote_u64(memory, frame + layout->frame.code);
    struct python_code code = { layout, memory, reference & ~(uint64_t)PYTHON_REFERENCE_TAGS,
                                reading->python->code_type };
    int64_t offset;
    if (!find_position(reading, frame, code.address, &offset))
        return;
    struct captured_stack_frame found = {
        .identity = { code.address, remote_u64(memory, frame + layout->frame.globals),
                      layout->entries == PYTHON_EVERY_FRAME
                          ? 0
                          : remote_u64(memory, frame + layout->frame.function) },
        .position = { code.address, offset < 0 ? 0 : offset },
        .describe = python_code_describe,
        .function = &code,
    };
    captured_stack_add(&reading->captured_stack, &found);
}

/* Returns the caller's _PyCFrame. The two chains must agree, as they do not while a call is being
 * set up. */
static uint64_t leave_cframe(struct reading *reading, uint64_t cframe, uint64_t calling_frame)
{
    captured_stack_end_run(&reading->captured_stack, cframe);
    cframe = remote_u64(reading->memory, cframe + reading->layout->cframe.previous);
    if (remote_u64(reading->memory, cframe + reading->layout->cframe.frame) != calling_frame)
        captured_stack_reject(&reading->captured_stack);
    return cframe;
}

static void add_frames(struct reading *reading, uint64_t thread)
{
    const struct python_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t cframe = remote_u64(memory, thread + layout->thread.cframe);
    bool in_run = false;
    for (uint64_t frame = innermost_frame(reading, thread), previous;
         frame && captured_stack_continues(&reading->captured_stack); frame = previous) {
        previous = remote_u64(memory, frame + layout->frame.previous);
        if (layout->entries == PYTHON_ENTRY_FRAMES &&
            remote_u8(memory, frame + layout->frame.owner) >= PYTHON_OWNER_LOOP) {
            /* From 3.15 a thread's chain ends with one more, which is no call of the loop. */
            if (in_run)
                captured_stack_end_run(&reading->captured_stack, frame);
            in_run = false;
            continue;
        }
        in_run = true;
        add_frame(reading, frame);
        if (layout->entries == PYTHON_EVERY_FRAME)
            captured_stack_end_run(&reading->captured_stack, 0);
        else if (layout->entries == PYTHON_ENTRY_FLAG &&
                 remote_u8(memory, frame + layout->frame.is_entry))
            cframe = leave_cframe(reading, cframe, previous);
        else if (!previous) /* a generator that was just unlinked */
            captured_stack_reject(&reading->captured_stack);
    }
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    struct python *python = state;
    struct reading reading = {
        .python = python,
        .layout = python->layout,
        .sample = sample,
        .memory = memory,
        .captured_stack = captured_stack_begin(python->interpreter.name_cache, memory, out),
    };
    uint64_t thread = find_thread(&reading);
    if (thread)
        add_frames(&reading, thread);
    captured_stack_finish(&reading.captured_stack);
}

const struct runtime python_runtime = {
    .name = "Python",
    .recognize = recognize,
    .attach = attach,
    .detach = interpreter_detach,
    .capture = capture,
    .begin = interpreter_begin,
    .end = interpreter_end,
};
