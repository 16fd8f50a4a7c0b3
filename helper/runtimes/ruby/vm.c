#include "runtimes/ruby/vm.h"

#include "runtimes/ruby/code.h"
#include "runtimes/ruby/variables.h"

#include <sys/param.h>

enum {
    MAX_RACTOR_BYTES = 4096,
    MAX_FRAMES_BEFORE_CODE = 16,
    MIN_NATIVE_STACK_BYTES = 4096,
    LINK_PREVIOUS = 8,
};

struct finding {
    const struct runtime_target *target;
    struct ruby_vm *vm;
    bool needs_classes;
};

static bool is_vm(void *context, struct remote *memory, uint64_t guess)
{
    const struct ruby_vm *vm = context;
    uint64_t thread = remote_u64(memory, guess + vm->layout.vm.main_thread);
    return thread > REMOTE_PAGE_BYTES && remote_u64(memory, thread + vm->layout.thread.vm) == guess;
}

/* From 3.3 on the variable that points to it is hidden. */
static uint64_t find_address(const struct runtime_target *target, struct ruby_vm *vm)
{
    static uint64_t hint;
    uint64_t variable = runtime_symbol(target, "ruby_current_vm_ptr")
                            ?: ruby_variable_search(target, is_vm, vm, &hint);
    uint64_t address = remote_u64(target->memory, variable);
    return is_vm(vm, target->memory, address) ? address : 0;
}

/* The main ractor and thread are the first in their lists. The ractor points to its running
 * context, and in the next word to its main thread. */
static bool measure_ractor(struct ruby_vm *vm, struct remote *memory, uint64_t thread)
{
    const struct ruby_layout *layout = &vm->layout;
    uint64_t ractor = remote_u64(memory, vm->address + layout->vm.main_ractor);
    vm->ractor.link = remote_u64(memory, vm->address + layout->vm.ractors) - ractor;
    vm->ractor.threads = remote_u64(memory, thread + layout->thread.link + LINK_PREVIOUS) - ractor;
    /* Its scheduler may point to the thread too, but does so before that, and before the link. */
    vm->ractor.running_context = 0;
    for (uint64_t at = vm->ractor.threads; at < MIN(vm->ractor.link, MAX_RACTOR_BYTES);
         at += sizeof(at))
        if (remote_u64(memory, ractor + at + sizeof(at)) == thread &&
            ruby_vm_has_context(vm, memory, remote_u64(memory, ractor + at)))
            vm->ractor.running_context = at;
    return vm->ractor.link < MAX_RACTOR_BYTES && vm->ractor.running_context;
}

bool ruby_vm_has_context(const struct ruby_vm *vm, struct remote *memory, uint64_t guess)
{
    uint64_t thread = remote_u64(memory, guess + vm->layout.context.thread);
    bool has = remote_u64(memory, thread + vm->layout.thread.vm) == vm->address;
    memory->failed = false;
    return has;
}

uint64_t ruby_frames_end(const struct ruby_layout *layout, struct remote *memory, uint64_t context)
{
    return remote_u64(memory, context + layout->context.stack) +
           remote_u64(memory, context + layout->context.stack_words) * sizeof(uint64_t);
}

static struct error *misfit(const char *what)
{
    return error_new(ERROR_UNSUPPORTED, "its %s not laid out as usual", what);
}

/* The outermost frames are those that stay while the thread runs on. */
static struct error *check_frames(const struct ruby_vm *vm, struct remote *memory, uint64_t context)
{
    const struct ruby_layout *layout = &vm->layout;
    uint64_t frame = ruby_frames_end(layout, memory, context);
    uint64_t innermost = remote_u64(memory, context + layout->context.frame);
    if (!layout->frame.size || (frame - innermost) % layout->frame.size)
        return misfit("frames are");
    for (int i = 0; i < MAX_FRAMES_BEFORE_CODE && (frame -= layout->frame.size) >= innermost; i++) {
        struct ruby_code code = { &vm->classes, memory,
                                  .iseq = remote_u64(memory, frame + layout->frame.iseq),
                                  .pc = remote_u64(memory, frame + layout->frame.pc) };
        if (!code.iseq || !code.pc)
            continue;
        AUTO(buffer_release) struct buffer description = { 0 };
        uint32_t first_line;
        return ruby_code_describe(&code, &description, &first_line) && ruby_code_is_sound(&code)
                   ? NULL
                   : misfit("code is");
    }
    return error_new(ERROR_BUSY, "its main thread runs no Ruby code");
}

static struct error *check_layout(void *context, const void *layout)
{
    const struct finding *finding = context;
    const struct runtime_target *target = finding->target;
    struct ruby_vm *vm = finding->vm;
    struct remote *memory = target->memory;
    /* Ruby makes this class just after its VM. */
    uint64_t last_class =
        runtime_symbol(target, "rb_cISeq") ?: runtime_symbol(target, "rb_cRubyVM");
    if (!remote_u64(memory, last_class))
        return error_new(ERROR_BUSY, "its VM has not started");
    vm->classes = (struct ruby_classes){ .layout = layout };
    vm->address = find_address(target, vm);
    uint64_t thread = remote_u64(memory, vm->address + vm->layout.vm.main_thread);
    uint64_t running = remote_u64(memory, thread + vm->layout.thread.context);
    if (!vm->address || !ruby_vm_has_context(vm, memory, running) ||
        remote_u64(memory, running + vm->layout.context.native_bytes) < MIN_NATIVE_STACK_BYTES ||
        (layout_has(vm->layout.vm.ractors) && !measure_ractor(vm, memory, thread)))
        return misfit("threads are");
    TRY(check_frames(vm, memory, running));
    uint64_t object = remote_u64(memory, runtime_symbol(target, "rb_cObject"));
    if (!ruby_classes_learn(&vm->classes, memory, vm->address, object) && finding->needs_classes)
        return misfit("classes are");
    return NULL;
}

struct error *ruby_vm_find(const struct runtime_target *target, const char *version,
                           struct ruby_vm *vm)
{
    struct finding finding = { target, vm, .needs_classes = true };
    struct layout_query query = { &ruby_layout_spec, version, target->image, .check = check_layout,
                                  .context = &finding };
    vm->running_context = runtime_symbol(target, "ruby_current_execution_context_ptr");
    struct error *err = layout_resolve(&query, &vm->layout);
    if (!err || err->kind == ERROR_BUSY)
        return err;
    error_free(err);
    finding.needs_classes = false;
    return layout_resolve(&query, &vm->layout);
}

/* Each thread and fiber has an execution context, which knows the bounds of its native stack. */
static bool runs_at(const struct ruby_layout *layout, struct remote *memory, uint64_t context,
                    uint64_t sp)
{
    return context && remote_u64(memory, context + layout->context.native_top) - sp <
                          remote_u64(memory, context + layout->context.native_bytes);
}

/* `running` is the address of a pointer to the context that has the lock. */
static uint64_t search_threads(const struct ruby_layout *layout,
                               struct captured_stack *captured_stack, uint64_t head,
                               uint64_t running, uint64_t sp)
{
    struct remote *memory = captured_stack->memory;
    uint64_t context = running ? remote_u64(memory, running) : 0;
    if (runs_at(layout, memory, context, sp))
        return context;
    for (uint64_t link = remote_u64(memory, head);
         link != head && captured_stack_continues(captured_stack);
         link = remote_u64(memory, link)) {
        context = remote_u64(memory, link - layout->thread.link + layout->thread.context);
        if (runs_at(layout, memory, context, sp))
            return context;
    }
    return 0;
}

uint64_t ruby_vm_context_at(const struct ruby_vm *vm, struct captured_stack *captured_stack,
                            uint64_t sp)
{
    const struct ruby_layout *layout = &vm->layout;
    struct remote *memory = captured_stack->memory;
    if (!layout_has(layout->vm.ractors))
        return search_threads(layout, captured_stack, vm->address + layout->vm.threads,
                              vm->running_context, sp);
    uint64_t head = vm->address + layout->vm.ractors, context = 0;
    for (uint64_t link = remote_u64(memory, head);
         !context && link != head && captured_stack_continues(captured_stack);
         link = remote_u64(memory, link)) {
        uint64_t ractor = link - vm->ractor.link;
        context = search_threads(layout, captured_stack, ractor + vm->ractor.threads,
                                 ractor + vm->ractor.running_context, sp);
    }
    return context;
}
