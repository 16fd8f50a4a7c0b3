#include "runtimes/php/php.h"

#include "base/text.h"
#include "runtimes/php/code.h"
#include "runtimes/php/jit_unwind.h"
#include "runtimes/recognition.h"

enum {
    /* Where GCC's builds keep the running instruction, which its frame is told only now and then.
     */
    INSTRUCTION_REGISTER = BY_ARCHITECTURE(15, 28),
    MAX_DELEGATIONS = 256,
    MIN_STACK_PAGE_BYTES = 4096,
};

struct php {
    struct interpreter interpreter;
    struct php_layout layout;
    struct php_loop loop;
    struct address_range fiber_root; /* where a fiber's first native function would return to */
    uint64_t globals;
    uint64_t empty_constructor; /* the builtin that `new` calls for a class without one */
};

/* One capture. */
struct reading {
    const struct php *php;
    const struct php_layout *layout;
    const struct sample *sample;
    struct remote *memory;
    struct captured_stack captured_stack;
};

static bool recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, "zend_execute_scripts") && runtime_defines(image, "execute_ex");
}

static unsigned find_line(const void *state, struct remote *memory, struct code_position position,
                          const struct source_frame *frame)
{
    return php_find_line(&((const struct php *)state)->layout, memory, position, frame);
}

static struct error *check_layout(void *context, const void *candidate)
{
    const struct runtime_target *target = context;
    const struct php_layout *layout = candidate;
    struct remote *memory = target->memory;
    uint64_t standard_class = remote_u64(memory, runtime_symbol(target, "zend_standard_class_def"));
    if (!standard_class)
        return error_new(ERROR_BUSY, "it has not started yet");
    char name[sizeof("stdClass")];
    if (!php_string(layout, memory, remote_u64(memory, standard_class + layout->class_name), name,
                    sizeof(name)) ||
        !text_equal(name, "stdClass") || layout->instruction.size <= 0)
        return error_new(ERROR_UNSUPPORTED, "its classes are laid out differently");
    /* It is 0 until the first request. */
    uint64_t page = remote_u64(memory, runtime_symbol(target, "executor_globals") +
                                           layout->globals.stack_page_size);
    if (page && (page < MIN_STACK_PAGE_BYTES || page & (page - 1)))
        return error_new(ERROR_UNSUPPORTED, "its executor is laid out differently");
    return NULL;
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    version_in_image(target->image, "X-Powered-By: PHP/", version);
    uint64_t globals = runtime_symbol(target, "executor_globals");
    if (!globals)
        return error_new(ERROR_UNSUPPORTED, "a thread-safe (ZTS) build cannot be read");
    struct php_layout layout;
    struct runtime_target checked = *target;
    TRY(layout_resolve(&(struct layout_query){ &php_layout_spec, buffer_text(version),
                                               target->image, .check = check_layout,
                                               .context = &checked },
                       &layout));

    struct php *php = *state = interpreter_new(sizeof(*php), target);
    php_loop_find(target, &php->loop);
    php->interpreter.loop = php->loop.code;
    php->interpreter.stack.find_line = find_line;
    php->layout = layout;
    php->fiber_root = interpreter_function(target, "make_fcontext");
    php->globals = globals;
    php->empty_constructor = runtime_symbol(target, "zend_pass_function");
    return NULL;
}

static struct php_function function_of(const struct reading *reading, uint64_t frame)
{
    const struct php_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    return (struct php_function){ layout, memory,
                                  remote_u64(memory, frame + layout->frame.function),
                                  !remote_u64(memory, frame + layout->frame.caller) };
}

static void add_frame(struct reading *reading, uint64_t frame, const struct php_function *function)
{
    struct captured_stack_frame captured = php_frame(
        function, remote_u64(reading->memory, frame + reading->layout->frame.instruction));
    captured_stack_add(&reading->captured_stack, &captured);
}

static void add_innermost(struct reading *reading, uint64_t frame,
                          const struct php_function *function)
{
    const struct php_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t instruction = 0, code = 0;
    if (!php_is_builtin(function)) {
        code = remote_u64(memory, function->address + layout->function.code);
        instruction = reading->sample->user.value[INSTRUCTION_REGISTER];
        if (!php_has_instruction(function, instruction))
            instruction = remote_u64(memory, frame + layout->frame.instruction);
    }
    struct captured_stack_frame captured = php_frame(function, code);
    captured.position.instruction = instruction;
    captured_stack_add(&reading->captured_stack, &captured);
}

/* With `yield from`, only the innermost generator is on the stack. An empty frame within the
 * outermost stands for the others. */
static void add_delegators(struct reading *reading, uint64_t placeholder)
{
    const struct php_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t generator = placeholder - layout->generator.placeholder;
    if (remote_u64(memory, placeholder + layout->frame.object) != generator)
        return;
    uint64_t frames[MAX_DELEGATIONS];
    size_t count = 0;
    for (uint64_t next; (next = remote_u64(memory, generator + layout->generator.delegate));
         generator = next) {
        if (count == MAX_DELEGATIONS) {
            captured_stack_reject(&reading->captured_stack);
            return;
        }
        frames[count++] = remote_u64(memory, generator + layout->generator.frame);
    }
    while (count-- && captured_stack_continues(&reading->captured_stack)) {
        if (!frames[count]) /* it has just returned */
            continue;
        struct php_function function = function_of(reading, frames[count]);
        add_frame(reading, frames[count], &function);
    }
}

/* A fiber has a native stack of its own. Its first frame is of a builtin without a name. */
static bool starts_fiber(const struct reading *reading, const struct php_function *function)
{
    return function->address != reading->php->empty_constructor && php_is_builtin(function) &&
           !remote_u64(reading->memory, function->address + reading->layout->function.name);
}

/* A function is looked at only where a run may end or begin, as each would cost another read. */
static void add_frames(struct reading *reading, uint64_t frame)
{
    const struct php_layout *layout = reading->layout;
    struct captured_stack *captured_stack = &reading->captured_stack;
    struct remote *memory = reading->memory;
    for (bool innermost = true, between_runs = true;
         frame && captured_stack_continues(captured_stack);
         frame = remote_u64(memory, frame + layout->frame.caller)) {
        struct php_function function = function_of(reading, frame);
        if (!function.address)
            continue;
        uint32_t flags = remote_u32(memory, frame + layout->frame.flags);
        if (between_runs && starts_fiber(reading, &function))
            return;
        if (innermost)
            add_innermost(reading, frame, &function);
        else
            add_frame(reading, frame, &function);
        innermost = false;
        between_runs = flags & layout->called_from_native;
        if (!between_runs || php_is_builtin(&function))
            continue;
        uint64_t caller = remote_u64(memory, frame + layout->frame.caller);
        if (caller && !remote_u64(memory, caller + layout->frame.function))
            add_delegators(reading, caller);
        captured_stack_end_run(captured_stack, 0);
    }
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    struct php *php = state;
    struct reading reading = { php, &php->layout, sample, memory,
                               captured_stack_begin(php->interpreter.name_cache, memory, out) };
    add_frames(&reading, remote_u64(memory, php->globals + php->layout.globals.frame));
    captured_stack_finish(&reading.captured_stack);
}

static bool step(void *state, struct walk *walk, enum step *step)
{
    const struct php *php = state;
    if (walk->depth && address_range_has(php->fiber_root, walk_pc(walk))) {
        walk_add_native(walk);
        *step = STEP_ROOT;
        return true;
    }
    if ((walk->mapping && walk->mapping->module) || !php_leave_generated_code(&php->loop, walk))
        return false;
    *step = STEP_MOVED;
    return true;
}

const struct runtime php_runtime = {
    .name = "PHP",
    .recognize = recognize,
    .attach = attach,
    .detach = interpreter_detach,
    .capture = capture,
    .begin = interpreter_begin,
    .step = step,
    .end = interpreter_end,
};
