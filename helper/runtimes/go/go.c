/* Go. Its frames unwind natively, but the garbage collector, C calls and the vDSO run on a thread's
 * system stack, while their callers lie on the goroutine's; in a callback from C it is the other
 * way round. That second stack is read in the hold.
 *
 * The offsets are the start of the runtime's `g` and `m`, unchanged since Go 1.17 put g in r14 on
 * x86-64. */
#include "runtimes/go/go.h"

#include "base/text.h"
#include "runtimes/go/goroutines.h"
#include "runtimes/stack_copy.h"

#include <stdatomic.h>
#include <sys/param.h>

enum {
    G_SAVED_LINK = 96, /* or 88, once the field before it was dropped; a stack address follows it */
    M_G0 = 0,
    /* m.curg moves between versions, within these bounds. m.tls, below them, also holds g. */
    M_CURG_FIRST = 160,
    M_CURG_LAST = 256,

    REMEMBERED_THREADS = 1024,
    MAX_COPIED_BYTES = 64 << 10,
    MAX_SYSTEM_BYTES = 32 << 10,

    /* Where cgocallback keeps the system stack's pointer of the callback before it. */
    CALLBACK_OUTER_SP = BY_ARCHITECTURE(0, 16),
    CROSSCALL_BYTES = 192, /* on arm64 */
};

enum role {
    ROLE_ORDINARY = 1,
    ROLE_LEAVES_GOROUTINE, /* saved its place in g, and switched to the system stack */
    ROLE_BORROWS_STACK,    /* switched, but its frame pointer still leads back */
    ROLE_STARTS_SCHEDULER, /* switched for good: no goroutine is its caller */
    ROLE_SCHEDULES,
    ROLE_PLACEHOLDER, /* the pc that is saved in g; never really runs */
    ROLE_INJECTED,    /* called by a signal handler, from the middle of its caller */
    ROLE_CALLS_BACK,  /* switches to the goroutine's stack, with the same frame on both */
    ROLE_ENTERS_FROM_C,
};

static const struct {
    const char *name;
    enum role role;
} roles[] = {
    { "runtime.systemstack", ROLE_LEAVES_GOROUTINE },
    { "runtime.asmcgocall", ROLE_LEAVES_GOROUTINE },
    { "runtime.morestack", ROLE_LEAVES_GOROUTINE },
    { "runtime.nanotime1", ROLE_BORROWS_STACK },
    { "runtime.walltime", ROLE_BORROWS_STACK },
    { "runtime.vgetrandom1", ROLE_BORROWS_STACK },
    { "time.now", BY_ARCHITECTURE(ROLE_BORROWS_STACK, ROLE_ORDINARY) },
    { "runtime.mcall", ROLE_STARTS_SCHEDULER },
    { "runtime.goschedImpl", ROLE_SCHEDULES },
    { "runtime.schedule", ROLE_SCHEDULES },
    { "runtime.preemptPark", ROLE_SCHEDULES },
    { "runtime.systemstack_switch", ROLE_PLACEHOLDER },
    { "runtime.asyncPreempt", ROLE_INJECTED },
    { "runtime.sigpanic", ROLE_INJECTED },
    { "runtime.sigpanic0", ROLE_INJECTED },
    { "runtime.cgocallback", ROLE_CALLS_BACK },
    { "crosscall2", ROLE_ENTERS_FROM_C },
};

/* The start of a capture. The goroutine's stack follows, and then the system stack. */
struct goroutine {
    uint64_t saved_sp, saved_pc, saved_link;
};

struct go {
    const struct runtime_target *target;
    /* Learnt in captures. C code leaves no g in its register, so each thread's m is remembered. */
    _Atomic uint32_t curg_offset;
    struct {
        _Atomic uint64_t tid, m;
    } threads[REMEMBERED_THREADS];

    uint64_t callback_start, callback_end; /* the code of cgocallback */
    _Atomic bool has_called_back;

    struct goroutines goroutines;
    struct map role_of_site;
    struct goroutine goroutine;
    struct stack goroutine_stack; /* empty unless it was captured */
    struct stack system_stack;    /* likewise; it starts at the innermost callback */
    uint64_t callback_sp;         /* of the next one */
    bool scheduling;
};

static bool recognize(struct image *image, const char *path)
{
    (void)path;
    return image_is_go(image);
}

static struct error *attach(const struct runtime_target *target, struct buffer *version,
                            void **state)
{
    (void)version;
    struct go *go = xcalloc(1, sizeof(*go));
    go->target = target;
    if (image_go_bounds(target->image, "runtime.cgocallback", &go->callback_start,
                        &go->callback_end)) {
        go->callback_start += target->bias;
        go->callback_end += target->bias;
    }
    *state = go;
    return NULL;
}

static void detach(void *state)
{
    struct go *go = state;
    map_release(&go->role_of_site);
    goroutines_release(&go->goroutines);
    free(go);
}

static bool runs_on(struct remote *memory, uint64_t g, uint64_t sp)
{
    return remote_u64(memory, g + G_STACK_LOW) <= sp && sp < remote_u64(memory, g + G_STACK_HIGH);
}

static bool is_m(struct remote *memory, uint64_t m)
{
    return m && remote_u64(memory, remote_u64(memory, m + M_G0) + G_M) == m;
}

/* Returns the thread's m, or 0 if that is unknown or it is on a goroutine's stack. */
static uint64_t m_on_system_stack(struct go *go, const struct sample *sample, struct remote *memory)
{
    __auto_type thread = &go->threads[(uint32_t)sample->tid % REMEMBERED_THREADS];
    uint64_t g = sample->user.value[REGISTER_GOROUTINE], sp = sample->user.value[REGISTER_SP];
    uint64_t m = runs_on(memory, g, sp) ? remote_u64(memory, g + G_M) : 0;
    bool known = m && m == thread->m && thread->tid == (uint64_t)sample->tid && go->curg_offset;
    if (known && remote_u64(memory, m + go->curg_offset) == g)
        return 0;
    if (!is_m(memory, m)) {
        m = thread->tid == (uint64_t)sample->tid ? thread->m : 0;
        return is_m(memory, m) ? m : 0;
    }
    thread->tid = sample->tid;
    thread->m = m;
    bool on_g0 = remote_u64(memory, m + M_G0) == g;
    for (uint32_t at = M_CURG_FIRST; !on_g0 && !go->curg_offset && at <= M_CURG_LAST; at += 8)
        if (remote_u64(memory, m + at) == g)
            go->curg_offset = at;
    return on_g0 ? m : 0;
}

/* Returns the copy of its stack. */
static struct stack add_goroutine(struct remote *memory, uint64_t g, struct buffer *out)
{
    uint64_t low = remote_u64(memory, g + G_STACK_LOW), high = remote_u64(memory, g + G_STACK_HIGH);
    struct goroutine goroutine = { remote_u64(memory, g + G_SAVED_SP),
                                   remote_u64(memory, g + G_SAVED_PC), 0 };
    if (HAS_LINK_REGISTER)
        goroutine.saved_link = remote_u64(memory, g + G_SAVED_LINK);
    if (HAS_LINK_REGISTER && goroutine.saved_link - low < high - low)
        goroutine.saved_link = remote_u64(memory, g + G_SAVED_LINK - 8);
    /* A call of the vDSO saves no stack pointer, so a small stack is taken whole. */
    uint64_t start = low;
    if (high - low > MAX_COPIED_BYTES)
        start = goroutine.saved_sp > low && goroutine.saved_sp < high ? goroutine.saved_sp
                                                                      : high - MAX_COPIED_BYTES;
    buffer_add(out, &goroutine, sizeof(goroutine));
    return stack_copy_write(memory, start, MIN(high - start, MAX_COPIED_BYTES), out);
}

static bool is_in_callback(const struct go *go, uint64_t pc)
{
    return pc >= go->callback_start && pc < go->callback_end;
}

/* `stack` is what there is of a goroutine's, which ends at `high`. */
static bool may_be_called_back(const struct go *go, const struct sample *sample, struct stack stack,
                               uint64_t high)
{
    if (is_in_callback(go, sample->user.value[REGISTER_PC]) ||
        is_in_callback(go, sample->user.value[REGISTER_RETURN]))
        return true;
    uint64_t word;
    for (uint64_t at = stack.start; at < high; at += sizeof(word)) {
        if (!stack_read(&stack, at, &word))
            return go->has_called_back;
        if (is_in_callback(go, word))
            return true;
    }
    return false;
}

static void add_system_stack(struct remote *memory, uint64_t m, struct buffer *out)
{
    uint64_t sp = remote_u64(memory, remote_u64(memory, m + M_G0) + G_SAVED_SP);
    stack_copy_write(memory, sp, MAX_SYSTEM_BYTES, out);
}

static void capture(void *state, const struct sample *sample, struct remote *memory,
                    struct buffer *out)
{
    struct go *go = state;
    uint64_t sp = sample->user.value[REGISTER_SP], m = m_on_system_stack(go, sample, memory);
    uint64_t g = sample->user.value[REGISTER_GOROUTINE];
    if (m)
        g = go->curg_offset ? remote_u64(memory, m + go->curg_offset) : 0;
    bool on_goroutine = g && runs_on(memory, g, sp);
    if (!on_goroutine && (!m || !g || remote_u64(memory, g + G_M) != m))
        return;
    struct stack stack =
        on_goroutine ? (struct stack){ sp, sample_stack(sample), .size = sample->stack_bytes }
                     : add_goroutine(memory, g, out);
    if (!may_be_called_back(go, sample, stack, remote_u64(memory, g + G_STACK_HIGH)))
        return;
    if (on_goroutine) {
        buffer_add(out, &(struct goroutine){ 0 }, sizeof(struct goroutine));
        stack_copy_write(memory, 0, 0, out);
    }
    add_system_stack(memory, remote_u64(memory, g + G_M), out);
}

static void begin(void *state, struct walk *walk, struct cursor captured)
{
    struct go *go = state;
    walk->stacks_in_heap = true;
    cursor_copy(&captured, &go->goroutine, sizeof(go->goroutine));
    go->goroutine_stack = stack_copy_read(&captured);
    go->system_stack = stack_copy_read(&captured);
    go->callback_sp = go->system_stack.start;
    go->scheduling = false;
}

static enum role role_of(struct go *go, const struct site *site)
{
    enum role role = map_number(&go->role_of_site, (uintptr_t)site);
    struct go_function function;
    if (role)
        return role;
    role = ROLE_ORDINARY;
    if (image_go_function(go->target->image, site->named_at, &function))
        for (size_t i = 0; i < COUNT_OF(roles); i++)
            role = text_equal(function.name, roles[i].name) ? roles[i].role : role;
    map_set_number(&go->role_of_site, (uintptr_t)site, role);
    return role;
}

static enum step step_by_frame_size(struct walk *walk)
{
    struct unwind_rule rule = walk->site->rule;
    rule.kind = RULE_OFFSETS;
    return rule_apply(&rule, &walk->registers, &walk->stack);
}

static enum step return_to_goroutine(const struct go *go, struct walk *walk)
{
    /* Once the scheduler runs, the goroutine that was preempted is no longer this thread's. */
    if (go->scheduling)
        return STEP_ROOT;
    if (!go->goroutine_stack.size || !walk->depth)
        return STEP_STUCK;
    walk->stack = go->goroutine_stack;
    walk->registers = (struct registers){ 0 };
    registers_set(&walk->registers, REGISTER_SP, go->goroutine.saved_sp);
    registers_set(&walk->registers, REGISTER_PC, go->goroutine.saved_pc);
    if (go->goroutine.saved_link)
        registers_set(&walk->registers, REGISTER_RETURN, go->goroutine.saved_link);
    /* The placeholder's saved pc may be its very first byte. */
    walk->next_arrival = ARRIVAL_INTERRUPTED;
    return STEP_MOVED;
}

/* With a link register, the signal handler has also pushed that register's value. */
static enum step return_to_interrupted(struct walk *walk)
{
    enum step step = step_by_frame_size(walk);
    walk->next_arrival = ARRIVAL_INTERRUPTED;
    if (!HAS_LINK_REGISTER || step != STEP_MOVED)
        return step;
    uint64_t sp = walk->registers.value[REGISTER_SP], link;
    if (!stack_read(&walk->stack, sp, &link))
        return STEP_STUCK;
    registers_set(&walk->registers, REGISTER_RETURN, link);
    registers_set(&walk->registers, REGISTER_SP, sp + 16);
    return STEP_MOVED;
}

static enum step return_by_frame_pointer(const struct go *go, struct walk *walk)
{
    /* Its first and last instructions run with no frame. */
    uint64_t fp = walk->registers.value[REGISTER_FP];
    int32_t frame_bytes = walk->site->rule.frame_offset;
    /* On arm64 the frame pointer is just below the stack pointer, or else that of the caller. */
    if (HAS_LINK_REGISTER
            ? !frame_bytes || fp + 8 == walk->registers.value[REGISTER_SP] + frame_bytes
            : frame_bytes == 8)
        return step_by_frame_size(walk);
    if (HAS_LINK_REGISTER && !registers_know(&walk->registers, REGISTER_FP))
        return STEP_STUCK;
    if (fp - go->goroutine_stack.start < go->goroutine_stack.size)
        walk->stack = go->goroutine_stack;
    else if (fp - walk->stack.start >= walk->stack.size)
        return STEP_STUCK; /* not captured; a miss would be taken for a sign of a deep stack */
    registers_set(&walk->registers, REGISTER_SP, HAS_LINK_REGISTER ? fp + 8 : fp);
    if (!HAS_LINK_REGISTER)
        return rule_apply(&(struct unwind_rule){ .kind = RULE_FRAME_POINTER }, &walk->registers,
                          &walk->stack);
    /* Go's frames do not restore it, so it serves only once. */
    walk->registers.known &= ~(1ULL << REGISTER_FP);
    return step_by_frame_size(walk);
}

static bool is_entered_from_c(struct go *go, const struct walk *walk)
{
    struct go_function caller;
    return image_go_function(go->target->image,
                             walk->registers.value[REGISTER_PC] - 1 - go->target->bias, &caller) &&
           text_equal(caller.name, "crosscall2");
}

/* The frame on the goroutine's stack returns to where that called C, as if there were no C frames
 * between. Those are walked first, and lead back to that place. */
static enum step return_to_c(struct go *go, struct walk *walk)
{
    go->has_called_back = true;
    struct registers inside = walk->registers;
    enum step step = step_by_frame_size(walk);
    if (step != STEP_MOVED || is_entered_from_c(go, walk))
        return step;
    struct registers goroutine = walk->registers;
    struct stack goroutine_stack = walk->stack;
    walk->registers = inside;
    walk->registers.value[REGISTER_SP] = go->callback_sp;
    walk->stack = go->system_stack;
    if (stack_read(&walk->stack, go->callback_sp + CALLBACK_OUTER_SP, &go->callback_sp) &&
        step_by_frame_size(walk) == STEP_MOVED && is_entered_from_c(go, walk)) {
        go->goroutine_stack = goroutine_stack;
        go->goroutine =
            (struct goroutine){ goroutine.value[REGISTER_SP], goroutine.value[REGISTER_PC], 0 };
        return STEP_MOVED;
    }
    walk_add_generated(walk, "[native frames skipped]");
    walk->registers = goroutine;
    walk->stack = goroutine_stack;
    walk->next_arrival = ARRIVAL_INTERRUPTED;
    return STEP_MOVED;
}

/* On arm64 it lays its frame out as C does, with the frame's record at the top. */
static enum step leave_crosscall(struct walk *walk)
{
    struct unwind_rule rule = walk->site->rule;
    rule.kind = RULE_OFFSETS;
    if (HAS_LINK_REGISTER && rule.frame_offset == CROSSCALL_BYTES) {
        rule.saved_count = 0;
        if (walk->arrival == ARRIVAL_RETURN) {
            rule_save(&rule, REGISTER_PC, -8);
            rule_save(&rule, REGISTER_FP, -16);
        } else {
            rule.link_register = REGISTER_RETURN;
        }
    }
    return rule_apply(&rule, &walk->registers, &walk->stack);
}

static bool step(void *state, struct walk *walk, enum step *result)
{
    struct go *go = state;
    if (!walk->site || walk->mapping->module->tables.image != go->target->image)
        return false;
    enum role role = role_of(go, walk->site);
    go->scheduling |= role == ROLE_SCHEDULES;
    if (role == ROLE_ORDINARY || role == ROLE_SCHEDULES)
        return false;
    if (role != ROLE_PLACEHOLDER)
        walk_add_native(walk);
    *result = role == ROLE_STARTS_SCHEDULER   ? STEP_ROOT
              : role == ROLE_LEAVES_GOROUTINE ? return_to_goroutine(go, walk)
              : role == ROLE_INJECTED         ? return_to_interrupted(walk)
              : role == ROLE_BORROWS_STACK    ? return_by_frame_pointer(go, walk)
              : role == ROLE_CALLS_BACK       ? return_to_c(go, walk)
              : role == ROLE_ENTERS_FROM_C    ? leave_crosscall(walk)
                                              : step_by_frame_size(walk);
    return true;
}

static void list_tasks(void *state, struct task_reader *reader)
{
    struct go *go = state;
    goroutines_list(&go->goroutines, go->target, reader);
}

const struct runtime go_runtime = {
    .name = "Go",
    .native = true,
    .recognize = recognize,
    .attach = attach,
    .detach = detach,
    .capture = capture,
    .begin = begin,
    .step = step,
    .waits = &(const struct runtime_waits){ FRAME_GOROUTINES, .list_tasks = list_tasks },
};
