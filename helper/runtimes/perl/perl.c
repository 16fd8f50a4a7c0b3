#include "runtimes/perl/perl.h"

#include "base/text.h"
#include "runtimes/perl/code.h"
#include "runtimes/perl/ops.h"

enum {
    MAX_NESTED_JUMPS = 256,
    MAX_NESTED_STACKS = 4096,
};

static const char LOOP[] = "Perl_runops_standard";

/* The addresses of an interpreter's variables. */
struct perl_variables {
    uint64_t statement, stack, main_package;
};

struct perl {
    struct interpreter interpreter;
    struct perl_layout layout;
    struct perl_ops ops;
    uint64_t first_interpreter;    /* with threads: the variable that points to it */
    struct perl_variables globals; /* without */
};

/* One capture. */
struct reading {
    struct perl *perl;
    const struct perl_layout *layout;
    const struct sample *sample;
    struct remote *memory;
    struct captured_stack captured_stack;
    uint64_t statement; /* that the next frame is at */
    bool innermost;
};

static bool recognize(struct image *image, const char *path)
{
    (void)path;
    return runtime_defines(image, LOOP);
}

/* The low 16 bits, or 0. */
static unsigned constant(const struct runtime_target *target, const char *name)
{
    struct cursor bytes = runtime_constant(target->image, name);
    return cursor_u16(&bytes);
}

static unsigned find_line(const void *state, struct remote *memory, struct code_position position,
                          const struct source_frame *frame)
{
    const struct perl *perl = state;
    return perl_statement_line(&perl->layout, memory, position.instruction, frame->file);
}

static struct perl_variables variables_of(const struct perl *perl, uint64_t interpreter)
{
    if (!perl->first_interpreter)
        return perl->globals;
    return (struct perl_variables){ interpreter + perl->layout.interpreter.statement,
                                    interpreter + perl->layout.interpreter.stack,
                                    interpreter + perl->layout.interpreter.main_package };
}

/* The outermost stack must be the main one, and the main package must have its name. */
static struct error *check_layout(void *context, const void *candidate)
{
    const struct perl *perl = context;
    const struct perl_layout *layout = candidate;
    struct remote *memory = perl->interpreter.stack.memory;
    memory->failed = false;
    uint64_t interpreter =
        perl->first_interpreter ? remote_u64(memory, perl->first_interpreter) : 0;
    struct perl_variables variables = variables_of(perl, interpreter);
    uint64_t package = remote_u64(memory, variables.main_package);
    if (!package)
        return error_new(ERROR_BUSY, "its interpreter has not started");
    uint64_t stack = remote_u64(memory, variables.stack), previous;
    for (int i = 0;
         i < MAX_NESTED_STACKS && (previous = remote_u64(memory, stack + layout->stack.previous));
         i++)
        stack = previous;
    AUTO(buffer_release) struct buffer name = { 0 };
    perl_add_package(layout, memory, package, &name);
    if (remote_u32(memory, stack + layout->stack.type) != layout->stack.is_main ||
        !text_equal(buffer_text(&name), "main::"))
        return error_new(ERROR_UNSUPPORTED, "its interpreter is not laid out as usual");
    return NULL;
}

/* It is docatch(), by which an eval in a callback gets a place to jump back to. */
static void find_reentry(const struct runtime_target *target, struct perl *perl)
{
    struct address_range *callers = perl->interpreter.reentry_callers;
    callers[0] = perl_op_function(target, perl->layout.op_type.enter_try);
    callers[1] = perl_op_function(target, perl->layout.op_type.enter_try_catch);
    callers[2] = perl_op_function(target, perl->layout.op_type.enter_eval);
    callers[3] = perl_op_function(target, perl->layout.op_type.require);
    perl->interpreter.callback = interpreter_function(target, "Perl_call_sv");
    perl->interpreter.reentry = interpreter_branch_target(target, callers[0], BRANCH_JUMP);
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    unsigned number = (uint8_t)constant(target, "PL_version");
    if (number)
        buffer_printf(version, "5.%u.%u", number, (uint8_t)constant(target, "PL_subversion"));
    AUTO(interpreter_detach) void *owned = interpreter_new(sizeof(struct perl), target);
    struct perl *perl = owned;
    perl->globals = (struct perl_variables){ runtime_symbol(target, "PL_curcop"),
                                             runtime_symbol(target, "PL_curstackinfo"),
                                             runtime_symbol(target, "PL_defstash") };
    if (!perl->globals.stack)
        perl->first_interpreter = runtime_symbol(target, "PL_curinterp");
    AUTO(free)
    char *build = xasprintf("%s%s", buffer_text(version), perl->globals.stack ? "" : "-threads");
    struct layout_query query = { &perl_layout_spec, build, target->image, .check = check_layout,
                                  .context = perl };
    TRY(layout_resolve(&query, &perl->layout));

    perl->interpreter.loop = interpreter_function(target, LOOP);
    find_reentry(target, perl);
    perl_ops_find(target, perl->layout.op_type.count, &perl->ops);
    perl->interpreter.stack.find_line = find_line;
    *state = take(&owned);
    return NULL;
}

/* An interpreter's jump buffers are on its thread's stack, and their chain ends within itself.
 * `guess` may be any number. */
static bool runs_on_this_thread(struct reading *reading, uint64_t guess)
{
    struct remote *memory = reading->memory;
    uint64_t end = guess + reading->layout->interpreter.first_jump;
    uint64_t jump = remote_u64(memory, guess + reading->layout->interpreter.top_jump);
    bool here = interpreter_on_sampled_stack(reading->sample, jump);
    for (int passed = 0; here && jump && jump != end && passed < MAX_NESTED_JUMPS; passed++)
        jump = remote_u64(memory, jump);
    memory->failed = false;
    return here && jump == end;
}

/* Each thread has an interpreter of its own, and nothing lists them. But nearly all of Perl's
 * functions keep it in a register. */
static uint64_t find_interpreter(struct reading *reading)
{
    const struct sample *sample = reading->sample;
    struct interpreter *notes = &reading->perl->interpreter;
    uint64_t first = remote_u64(reading->memory, reading->perl->first_interpreter);
    uint64_t noted = interpreter_recall_thread(notes, sample, 0);
    uint64_t expected = noted ? noted : sample->tid == sample->pid ? first : 0;
    uint64_t found = expected && runs_on_this_thread(reading, expected) ? expected : 0;
    for (unsigned i = 0; !found && i < REGISTER_COUNT; i++)
        if (REGISTERS_PRESERVED >> i & 1 && runs_on_this_thread(reading, sample->user.value[i]))
            found = sample->user.value[i];
    if (found)
        interpreter_note_thread(notes, sample, 0, found);
    /* Under a deep native stack there is no proof to be had. */
    return found ? found : expected;
}

static void add_frame(struct reading *reading, uint64_t sub, const char *label)
{
    struct perl_code code = { reading->layout, reading->memory, label ? reading->statement : sub,
                              label };
    struct captured_stack_frame frame =
        label ? perl_file_frame(&code) : perl_sub_frame(&code, reading->statement);
    frame.position.instruction = reading->statement;
    captured_stack_add(&reading->captured_stack, &frame);
}

/* Whether ops end there without returning, as a call by a loop of its own also does. */
static bool is_bare_block(const struct perl_layout *layout, uint8_t type)
{
    layout_value kind = type & layout->kind.mask;
    return kind == layout->kind.sort || kind == layout->kind.defer ||
           (kind == layout->kind.sub && type & layout->flag.sub_in_pattern);
}

/* A context counts as pushed before it is filled in, so the innermost may hold what an earlier one
 * left. A sub's depth goes up last. */
static bool is_running(struct reading *reading, uint64_t context, uint64_t sub)
{
    const struct perl_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    if (!captured_stack_continues(&reading->captured_stack))
        return false;
    uint64_t body = perl_sub_body(layout, memory, sub);
    bool running = body && remote_u32(memory, body + layout->sub.depth) ==
                               remote_u32(memory, context + layout->context.earlier_depth) + 1;
    memory->failed = false;
    return running;
}

/* Adds the context's frame, if it has one. Returns whether it did. */
static bool add_call(struct reading *reading, uint64_t context, uint8_t type)
{
    const struct perl_layout *layout = reading->layout;
    uint64_t caller = remote_u64(reading->memory, context + layout->context.calling_statement);
    bool begun = reading->statement != caller;
    layout_value kind = type & layout->kind.mask;
    if (kind == layout->kind.sub && !(type & layout->flag.fake_sub)) {
        uint64_t sub = remote_u64(reading->memory, context + layout->context.sub);
        if (reading->innermost && !is_running(reading, context, sub))
            return false;
        reading->statement = begun ? reading->statement : 0;
        add_frame(reading, sub, NULL);
    } else if (kind == layout->kind.eval && !(type & layout->flag.eval_block)) {
        bool required = remote_u64(reading->memory, context + layout->context.required_name);
        if (begun)
            add_frame(reading, 0, required ? "<require>" : "<eval>");
    } else {
        return false;
    }
    reading->statement = caller;
    return true;
}

static void add_contexts(struct reading *reading, uint64_t stack, bool outermost)
{
    const struct perl_layout *layout = reading->layout;
    struct remote *memory = reading->memory;
    uint64_t contexts = remote_u64(memory, stack + layout->stack.contexts);
    for (int64_t i = (int32_t)remote_u32(memory, stack + layout->stack.top_index);
         i >= 0 && captured_stack_continues(&reading->captured_stack); i--) {
        uint64_t context = contexts + i * layout->context.size;
        uint8_t type = remote_u8(memory, context);
        bool ends_run = is_bare_block(layout, type);
        if (add_call(reading, context, type) &&
            !remote_u64(memory, context + layout->context.return_op))
            ends_run |=
                !i || !is_bare_block(layout, remote_u8(memory, context - layout->context.size));
        /* Only the main program starts with a block; callbacks and threads start with a call. */
        if (outermost && !i && (type & layout->kind.mask) == layout->kind.block) {
            add_frame(reading, 0, "<main>");
            ends_run = true;
        }
        if (ends_run)
            captured_stack_end_run(&reading->captured_stack, 0);
        reading->innermost = false;
    }
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    struct perl *perl = state;
    const struct perl_layout *layout = &perl->layout;
    struct reading reading = {
        .perl = perl,
        .layout = layout,
        .sample = sample,
        .memory = memory,
        .captured_stack = captured_stack_begin(perl->interpreter.name_cache, memory, out),
        .innermost = true,
    };
    struct perl_variables variables =
        variables_of(perl, perl->first_interpreter ? find_interpreter(&reading) : 0);
    reading.statement = remote_u64(memory, variables.statement);
    for (uint64_t stack = remote_u64(memory, variables.stack), previous;
         stack && captured_stack_continues(&reading.captured_stack); stack = previous) {
        previous = remote_u64(memory, stack + layout->stack.previous);
        add_contexts(&reading, stack, !previous);
    }
    captured_stack_finish(&reading.captured_stack);
}

static void end(void *state, struct walk *walk)
{
    struct perl *perl = state;
    interpreter_end(state, walk);
    perl_ops_name(&perl->ops, walk);
}

static void detach(void *state)
{
    struct perl *perl = state;
    free(perl->ops.unnamed.items);
    interpreter_detach(state);
}

const struct runtime perl_runtime = {
    .name = "Perl",
    .recognize = recognize,
    .attach = attach,
    .detach = detach,
    .capture = capture,
    .begin = interpreter_begin,
    .end = end,
};
