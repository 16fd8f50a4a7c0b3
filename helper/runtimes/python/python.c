#include "runtimes/python/python.h"

#include "runtimes/python/code.h"
#include "runtimes/python/frames.h"
#include "runtimes/python/jit.h"
#include "runtimes/python/lock_reader.h"
#include "runtimes/python/locks.h"
#include "runtimes/python/tasks.h"
#include "runtimes/python/thread_names.h"

struct python {
    struct interpreter interpreter;
    struct python_build build;
    struct python_jit jit;
    struct python_thread_names thread_names;
    struct python_index index;
    struct python_locks locks;
    struct python_lock_reader lock_reader;
    struct python_task_list tasks;
};

static unsigned find_line(const void *state, struct remote *memory, struct code_position position,
                          const struct source_frame *frame)
{
    const struct python *python = state;
    struct python_code code = { &python->build.layout, memory, position.code,
                                python->build.code_type };
    unsigned line = python_code_line(&code, position.instruction);
    return captured_stack_describes(python_code_describe, &code, frame) ? line : 0;
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    struct python_build build;
    TRY(python_build_find(target, version, &build));
    struct address_range loop = interpreter_function(target, "_PyEval_EvalFrameDefault");
    if (!loop.end && !layout_has(build.layout.frame.owner))
        return error_new(ERROR_UNSUPPORTED,
                         "before 3.11 they need the symbols that were stripped from %s",
                         target->path);

    struct python *python = *state = interpreter_new(sizeof(*python), target);
    python->interpreter.loop = loop;
    python->interpreter.loop_cold_part = interpreter_branch_target(target, loop, BRANCH_JUMP);
    python->interpreter.loop_is_sought_in = loop.end ? NULL : target;
    python->interpreter.stack.find_line = find_line;
    python->build = build;
    python->jit = (struct python_jit){ .target = target, .interpreter = &python->interpreter };
    python_thread_names_init(&python->thread_names);
    python->locks =
        (struct python_locks){ &python->build, &python->index, .memory = target->memory };
    python->lock_reader.main = &python->locks;
    python->lock_reader.interpreter = &python->interpreter;
    python->tasks = (struct python_task_list){ &python->build, .memory = target->memory };
    return NULL;
}

static void detach(void *state)
{
    struct python *python = state;
    free(python->index.by_pthread.items);
    python_locks_forget(&python->locks);
    interpreter_detach(state);
}

/* A capture is the captured stack, and then the thread's name. */
static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    struct python *python = state;
    struct captured_stack captured_stack =
        captured_stack_begin(python->interpreter.name_cache, memory, out);
    struct python_states states = python_states_of(&python->build, &python->interpreter,
                                                   &python->index, sample, &captured_stack);
    uint64_t outermost = python_frames_add(&python->build, &states, &captured_stack);
    captured_stack_finish(&captured_stack);

    char name[WALK_THREAD_NAME_BYTES] = "";
    if (outermost && sample->tid != sample->pid && captured_stack.outcome == CAPTURED_STACK_WHOLE)
        python_thread_name_capture(&python->thread_names, &python->build, memory, outermost, name);
    buffer_add(out, name, sizeof(name));
}

static bool step(void *state, struct walk *walk, enum step *result)
{
    struct python *python = state;
    return python_jit_step(&python->jit, walk, result);
}

static void end(void *state, struct walk *walk)
{
    struct python *python = state;
    interpreter_end(state, walk);
    /* The state was a neighbour's unless its frames found their places. */
    char name[WALK_THREAD_NAME_BYTES] = "";
    struct cursor capture = python->interpreter.capture;
    if (capture.size > sizeof(name) && python->interpreter.merged)
        memcpy(name, capture.data + capture.size - sizeof(name), sizeof(name) - 1);
    python_thread_name_apply(&python->thread_names, walk, name);
}

static void list_tasks(void *state, struct task_reader *reader)
{
    struct python *python = state;
    if (walk_wants_script(reader->walk))
        python_tasks_list(&python->tasks, reader);
}

static void survey(void *state)
{
    struct python *python = state;
    python_index_read(&python->index, &python->build, python->locks.memory);
    python_locks_forget(&python->locks);
}

static void explain(void *state, const struct walk *walk, pid_t inner_tid, struct wait *out)
{
    (void)inner_tid;
    struct python *python = state;
    struct python_states states = { 0 };
    struct captured_stack bounds =
        captured_stack_begin(NULL, python->locks.memory, &(struct buffer){ 0 });
    if (python->interpreter.merged)
        states = python_states_of(&python->build, &python->interpreter, &python->index,
                                  walk->sample, &bounds);
    python_locks_explain(&python->locks, walk, states.count ? states.items[0] : 0, out);
}

static uint64_t find_owner(void *state, uint64_t lock)
{
    return python_locks_holder(&((struct python *)state)->locks, lock);
}

static void read_locks(void *state, const struct sample *sample, struct remote *memory,
                       struct thread_locks *out)
{
    python_lock_read_thread(&((struct python *)state)->lock_reader, sample, memory, out);
}

static uint64_t read_owner(void *state, struct remote *memory, lock_id lock)
{
    return python_lock_read_owner(&((struct python *)state)->lock_reader, memory, lock);
}

static void add_lock_name(void *state, lock_id lock, uint64_t globals, struct buffer *out)
{
    python_lock_add_name(&((struct python *)state)->lock_reader, lock, globals, out);
}

const struct runtime python_runtime = {
    .name = "Python",
    .recognize = python_build_recognize,
    .attach = attach,
    .detach = detach,
    .capture = capture,
    .begin = interpreter_begin,
    .step = step,
    .end = end,
    .waits = &(const struct runtime_waits){ FRAME_ASYNCIO_TASKS, list_tasks, survey, explain,
                                            find_owner },
    .locks =
        &(const struct lock_reader){ read_locks, read_owner, add_lock_name, .shares_futex = true },
};
