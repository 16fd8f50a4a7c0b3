#include "runtimes/ruby/ruby.h"

#include "runtimes/interpreter/interpreter.h"
#include "runtimes/ruby/code.h"
#include "runtimes/ruby/yjit.h"

#include <sys/param.h>

enum {
    MAX_VERSION_BYTES = 16,
    MIN_LOOP_BODY_BYTES = 8192,
};

struct ruby {
    struct interpreter interpreter;
    struct ruby_vm vm;
    struct ruby_symbols symbols;
    struct yjit yjit;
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
    if (!position.code)
        return 0;
    struct ruby_code code = { &ruby->vm.classes, memory, position.code,
                              .pc = position.instruction };
    return ruby_code_line(&code, frame);
}

/* The loop calls a body that has every instruction, and so is far larger than anything near it. */
static bool take_loop(struct interpreter *interpreter, const struct runtime_target *target,
                      struct address_range loop)
{
    interpreter->loop = loop;
    interpreter->loop_body = interpreter_branch_target(target, loop, BRANCH_CALL);
    return interpreter->loop_body.end - interpreter->loop_body.start >= MIN_LOOP_BODY_BYTES;
}

/* From 3.3 on it is hidden, but running a file does little else than call it. */
static bool find_loop(struct interpreter *interpreter, const struct runtime_target *target)
{
    struct address_range caller = interpreter_function(target, "rb_iseq_eval");
    return take_loop(interpreter, target, interpreter_function(target, "rb_vm_exec")) ||
           take_loop(interpreter, target, interpreter_branch_target(target, caller, BRANCH_JUMP)) ||
           take_loop(interpreter, target, interpreter_branch_target(target, caller, BRANCH_CALL));
}

static const char *shows_only(const void *state)
{
    const struct ruby *ruby = state;
    return ruby->vm.classes.readable ? NULL : "its methods with file and line, but no classes";
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    struct cursor text = runtime_constant(target->image, "ruby_version");
    const char *number = cursor_string(&text);
    buffer_add(version, number, MIN(strspn(number, "0123456789."), MAX_VERSION_BYTES));
    AUTO(interpreter_detach) void *owned = interpreter_new(sizeof(struct ruby), target);
    struct ruby *ruby = owned;
    TRY(ruby_vm_find(target, buffer_text(version), &ruby->vm));
    if (!find_loop(&ruby->interpreter, target))
        return error_new(ERROR_UNSUPPORTED, "its interpreter's loop cannot be found in %s",
                         target->path);
    ruby_symbols_find(target, &ruby->vm.layout, &ruby->symbols);
    /* Code is freed only by the garbage collector, which shuffles what is reused. */
    name_cache_trust_sooner(ruby->interpreter.name_cache);
    ruby->interpreter.stack.find_line = find_line;
    ruby->yjit = yjit_new(target, &ruby->vm, buffer_text(version));
    *state = take(&owned);
    return NULL;
}

static bool runs_code(uint64_t flags)
{
    return !(flags & RUBY_FRAME_IS_NATIVE) && (flags & RUBY_FRAME_KIND) != RUBY_FRAME_DUMMY;
}

static void add_native_method(const struct ruby *ruby, struct captured_stack *captured_stack,
                              uint64_t environment)
{
    struct remote *memory = captured_stack->memory;
    struct ruby_native_method method = { &ruby->vm.classes, &ruby->symbols, memory,
                                         remote_u64(memory,
                                                    environment + RUBY_ENVIRONMENT_METHOD) };
    struct captured_stack_frame found = {
        .identity = { method.entry },
        .describe = ruby_native_method_describe,
        .function = &method,
    };
    captured_stack_add(captured_stack, &found);
}

/* YJIT stores a pc only when it has to, so the innermost may be stale or 0. */
static void add_frame(const struct ruby *ruby, struct captured_stack *captured_stack,
                      uint64_t frame)
{
    const struct ruby_layout *layout = &ruby->vm.layout;
    struct remote *memory = captured_stack->memory;
    struct ruby_code code = { &ruby->vm.classes, memory,
                              remote_u64(memory, frame + layout->frame.iseq),
                              remote_u64(memory, frame + layout->frame.pc),
                              remote_u64(memory, frame + layout->frame.environment) };
    uint64_t flags = remote_u64(memory, code.environment);
    if ((flags & RUBY_FRAME_KIND) == RUBY_FRAME_OF_NATIVE_METHOD && ruby->symbols.variable)
        add_native_method(ruby, captured_stack, code.environment);
    if (!runs_code(flags))
        return;
    struct captured_stack_frame found = {
        .identity = { code.iseq, code.pc },
        .position = { code.iseq, code.pc },
        .describe = ruby_code_describe,
        .function = &code,
    };
    captured_stack_add(captured_stack, &found);
    if (flags & RUBY_FRAME_ENDS_LOOP)
        captured_stack_end_run(captured_stack, 0);
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    const struct ruby *ruby = state;
    const struct ruby_layout *layout = &ruby->vm.layout;
    struct captured_stack captured_stack =
        captured_stack_begin(ruby->interpreter.name_cache, memory, out);
    uint64_t context =
        ruby_vm_context_at(&ruby->vm, &captured_stack, sample->user.value[REGISTER_SP]);
    if (!context)
        captured_stack_reject(&captured_stack);
    uint64_t end = ruby_frames_end(layout, memory, context);
    uint64_t frame = remote_u64(memory, context + layout->context.frame);
    if (yjit_is_filling_frame(&ruby->yjit, &sample->user, memory, context, frame))
        frame += layout->frame.size;
    /* Methods in C that no Ruby code called belong to no call of the loop. */
    while (frame < end && captured_stack_continues(&captured_stack) &&
           !runs_code(remote_u64(
               memory, remote_u64(memory, end - layout->frame.size + layout->frame.environment))))
        end -= layout->frame.size;
    for (; frame < end && captured_stack_continues(&captured_stack); frame += layout->frame.size)
        add_frame(ruby, &captured_stack, frame);
    captured_stack_finish(&captured_stack);
}

static bool step(void *state, struct walk *walk, enum step *result)
{
    struct ruby *ruby = state;
    return yjit_step(&ruby->yjit, walk, result);
}

/* Between two methods, Ruby's own native frames say only how the one called the other. */
static void cover_calls(const struct ruby *ruby, struct walk *walk)
{
    struct walked_frame *first = walk->frames.items, *last = first + walk->frames.count - 1;
    while (first->role != FRAME_SCRIPT)
        first++;
    while (last->role != FRAME_SCRIPT)
        last--;
    for (struct walked_frame *frame = first; frame < last; frame++)
        if (frame->site && frame->module->tables.image == ruby->yjit.target->image)
            frame->role = FRAME_COVERED;
}

static void end(void *state, struct walk *walk)
{
    struct ruby *ruby = state;
    interpreter_end(state, walk);
    if (ruby->interpreter.merged && ruby->symbols.variable)
        cover_calls(ruby, walk);
}

const struct runtime ruby_runtime = {
    .name = "Ruby",
    .recognize = recognize,
    .attach = attach,
    .detach = interpreter_detach,
    .shows_only = shows_only,
    .capture = capture,
    .begin = interpreter_begin,
    .step = step,
    .end = end,
};
