#include "runtimes/ruby/ruby.h"

#include "runtimes/interpreter/interpreter.h"
#include "runtimes/ruby/code.h"

#include <sys/param.h>

enum {
    MAX_VERSION_BYTES = 16
};

static const char LOOP[] = "rb_vm_exec";

struct ruby {
    struct interpreter interpreter;
    const struct ruby_layout *layout;
    uint64_t vm; /* the variable that points to it */
};

/* One capture. */
struct reading {
    struct ruby *ruby;
    const struct ruby_layout *layout;
    const struct sample *sample;
    struct remote *memory;
    struct captured_stack captured_stack;
};

static bool recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "ruby_init") && runtime_defines(image, "ruby_version");
}

static unsigned find_line(const void *state, struct remote *memory, struct code_position position,
                          const struct source_frame *frame)
{
    const struct ruby *ruby = state;
    struct ruby_code code = { ruby->layout, memory, position.code, position.instruction };
    unsigned line = ruby_code_line(&code);
    return captured_stack_describes(ruby_code_describe, &code, frame) ? line : 0;
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    struct cursor text = runtime_constant(target->image, "ruby_version");
    const char *number = cursor_string(&text);
    buffer_add(version, number, MIN(strspn(number, "0123456789."), MAX_VERSION_BYTES));
    const struct ruby_layout *layout = ruby_layout_of(number);
    if (!layout)
        return error_new(ERROR_UNSUPPORTED, "only version %s is known", ruby_known_versions);
    uint64_t vm = runtime_symbol(target, "ruby_current_vm_ptr");
    if (!vm || !runtime_symbol(target, LOOP))
        return error_new(ERROR_UNSUPPORTED, "%s hides the symbols that Ruby usually exports",
                         target->path);

    struct ruby *ruby = *state = interpreter_new(sizeof(*ruby), target);
    ruby->interpreter.loop = interpreter_function(target, LOOP);
    ruby->interpreter.loop_body =
        interpreter_branch_target(target, ruby->interpreter.loop, BRANCH_CALL);
    ruby->interpreter.stack.find_line = find_line;
    ruby->layout = layout;
    ruby->vm = vm;
    return NULL;
}

/* Each thread and fiber has an execution context, which knows the bounds of its native stack. */
static bool is_sampled(struct reading *reading, uint64_t context)
{
    const struct ruby_layout *layout = reading->layout;
    return context && remote_u64(reading->memory, context + layout->context.native_top) -
                              reading->sample->user.value[REGISTER_SP] <
                          remote_u64(reading->memory, context + layout->context.native_bytes);
}

static uint64_t search_threads(struct reading *reading, uint64_t ractor)
{
    const struct ruby_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t running = remote_u64(memory, ractor + layout->ractor.running_context);
    if (is_sampled(reading, running))
        return running;
    /* It has released the lock. */
    uint64_t head = ractor + layout->ractor.threads;
    for (uint64_t link = remote_u64(memory, head);
         link != head && captured_stack_continues(&reading->captured_stack);
         link = remote_u64(memory, link)) {
        uint64_t context = remote_u64(memory, link - layout->thread.link + layout->thread.context);
        if (is_sampled(reading, context))
            return context;
    }
    return 0;
}

static uint64_t find_context(struct reading *reading)
{
    struct remote *memory = reading->memory;
    uint64_t head = remote_u64(memory, reading->ruby->vm) + reading->layout->vm.ractors;
    uint64_t context = 0;
    for (uint64_t link = remote_u64(memory, head);
         !context && link != head && captured_stack_continues(&reading->captured_stack);
         link = remote_u64(memory, link))
        context = search_threads(reading, link - reading->layout->ractor.link);
    return context;
}

/* Methods written in C are left to their native frames. */
static void add_frame(struct reading *reading, uint64_t frame)
{
    const struct ruby_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t pc = remote_u64(memory, frame + layout->frame.pc);
    if (!pc)
        return;
    uint64_t flags = remote_u64(memory, remote_u64(memory, frame + layout->frame.environment));
    if (flags & RUBY_FRAME_IS_NATIVE || (flags & RUBY_FRAME_KIND) == RUBY_FRAME_DUMMY)
        return;
    uint64_t iseq = remote_u64(memory, frame + layout->frame.iseq);
    struct ruby_code code = { layout, memory, iseq, pc };
    struct captured_stack_frame found = {
        .identity = { iseq, pc },
        .position = { iseq, pc },
        .describe = ruby_code_describe,
        .function = &code,
    };
    captured_stack_add(&reading->captured_stack, &found);
    if (flags & RUBY_FRAME_ENDS_LOOP)
        captured_stack_end_run(&reading->captured_stack, 0);
}

static void add_frames(struct reading *reading, uint64_t context)
{
    const struct ruby_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t end = remote_u64(memory, context + layout->context.stack) +
                   remote_u64(memory, context + layout->context.stack_words) * sizeof(uint64_t);
    for (uint64_t frame = remote_u64(memory, context + layout->context.frame);
         frame < end && captured_stack_continues(&reading->captured_stack);
         frame += layout->frame.size)
        add_frame(reading, frame);
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    struct ruby *ruby = state;
    struct reading reading = {
        .ruby = ruby,
        .layout = ruby->layout,
        .sample = sample,
        .memory = memory,
        .captured_stack = captured_stack_begin(ruby->interpreter.name_cache, memory, out),
    };
    uint64_t context = find_context(&reading);
    if (context)
        add_frames(&reading, context);
    else
        captured_stack_reject(&reading.captured_stack);
    captured_stack_finish(&reading.captured_stack);
}

const struct runtime ruby_runtime = {
    .name = "Ruby",
    .recognize = recognize,
    .attach = attach,
    .detach = interpreter_detach,
    .capture = capture,
    .begin = interpreter_begin,
    .end = interpreter_end,
};
