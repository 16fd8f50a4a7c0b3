#include "process/walk.h"

#include "process/moved_code.h"
#include "worker/attachments.h"
#include "worker/frame_search.h"
#include "worker/naming.h"

frame_id walk_script_frame(struct walk *walk, struct source_frame source, bool inlined)
{
    struct frame frame = naming_frame_of(source, FUNCTION_KIND_SCRIPT);
    frame.flags = (inlined ? FRAME_IS_INLINED : 0) | (walk->request->lines ? FRAME_SHOWS_LINE : 0);
    return naming_add(walk->table, frame);
}

static void add_frame(struct walk *walk, struct walked_frame frame)
{
    if (walk->frames.count < WALK_MAX_FRAMES)
        *ARRAY_PUSH(&walk->frames) = frame;
}

void walk_add_script(struct walk *walk, frame_id frame)
{
    add_frame(walk, (struct walked_frame){ .role = FRAME_SCRIPT, .name = frame });
}

void walk_add_generated(struct walk *walk, const char *name)
{
    frame_id frame = naming_add(walk->table, frame_of_kind(FUNCTION_KIND_NATIVE, name));
    add_frame(walk, (struct walked_frame){ .role = FRAME_GENERATED, .name = frame });
}

frame_id walk_script_label(struct walk *walk, const char *label)
{
    struct frame frame = frame_of_kind(FUNCTION_KIND_SCRIPT, label);
    frame.flags = FRAME_IS_UNMARKED;
    return naming_add(walk->table, frame);
}

void walk_add_stand_in(struct walk *walk, const char *name)
{
    struct frame frame = frame_of_kind(FUNCTION_KIND_NATIVE, name);
    frame.flags = walk_wants_script(walk) ? FRAME_IS_COVERED : 0;
    add_frame(walk, (struct walked_frame){ .role = FRAME_GENERATED,
                                           .name = naming_add(walk->table, frame) });
}

void walk_add_native(struct walk *walk)
{
    add_frame(walk,
              (struct walked_frame){ .role = walk->covers_native ? FRAME_COVERED : FRAME_NATIVE,
                                     .pc = walk_pc(walk),
                                     .sp = walk->registers.value[REGISTER_SP],
                                     .module = walk->mapping ? walk->mapping->module : NULL,
                                     .site = walk->site });
}

/* Looks the pc up. `doubtful` says that no unwind table led here, so it must be a return address.
 */
static bool arrive(struct walk *walk, bool doubtful)
{
    struct mapping *mapping = mappings_find(&walk->process->mappings, walk_pc(walk));
    if (mapping && mapping->original) {
        if (moved_code_settle(&walk->process->mappings, walk->process->pid, walk_pc(walk)))
            walk->process->examine_ns = 0;
        mapping = mappings_find(&walk->process->mappings, walk_pc(walk));
    }
    walk->mapping = mapping;
    walk->site = NULL;
    walk->covers_native = false;
    if (!mapping || !mapping_image(mapping))
        return mapping || !walk->depth;
    uint64_t address = walk->registers.value[REGISTER_PC] - mapping->bias;
    walk->site = module_site(mapping->module, address, walk->arrival);
    return !doubtful || module_site_follows_call(mapping->module, walk->site, address);
}

static bool runtime_takes_over(struct walk *walk, enum step *step)
{
    ARRAY_EACH (each, &walk->process->attachments) {
        walk->next_arrival = ARRIVAL_RETURN;
        if ((*each)->runtime->step && (*each)->runtime->step((*each)->state, walk, step)) {
            walk->arrival = walk->next_arrival;
            return true;
        }
    }
    return false;
}

static void leave_signal_stack(struct walk *walk)
{
    uint64_t sp = walk->registers.value[REGISTER_SP];
    if (walk->interrupted_stack.size && walk->interrupted_stack.start == sp) {
        walk->stack = walk->interrupted_stack;
    } else if (sp - walk->stack.start >= walk->stack.size && !walk->process->has_signal_stacks) {
        walk->process->has_signal_stacks = true;
        walk->process->examine_ns = 0;
    }
}

static enum step step_natively(struct walk *walk, bool *doubtful)
{
    static const struct unwind_rule unknown_code = { .kind = RULE_FRAME_POINTER, .inferred = true };
    const struct unwind_rule *rule = walk->site ? &walk->site->rule : &unknown_code;
    walk_add_native(walk);
    /* A file that cannot be read most likely has no frame pointers, and they would skip frames. */
    bool unreadable =
        walk->mapping && walk->mapping->module && !walk->mapping->module->file && !walk->site;
    if (!walk->mapping || unreadable)
        return STEP_STUCK;
    /* It was never called, and will not return. */
    if (walk->site && walk->site->is_planted)
        return STEP_ROOT;
    *doubtful =
        rule->inferred || (HAS_LINK_REGISTER && !registers_know(&walk->registers, REGISTER_SP));
    enum step step = rule_apply(rule, &walk->registers, &walk->stack);
    walk->arrival = rule->is_signal_frame ? ARRIVAL_INTERRUPTED : ARRIVAL_RETURN;
    if (step == STEP_MOVED && rule->is_signal_frame)
        leave_signal_stack(walk);
    /* Coroutine libraries end their stacks with a return address of 0. On arm64, so does entry code
     * that jumps rather than calls, and it clears the frame pointer too. */
    bool ends = step == STEP_MOVED && !walk->registers.value[REGISTER_PC] &&
                (!rule->inferred || (HAS_LINK_REGISTER && rule->kind == RULE_OFFSETS &&
                                     !walk->registers.value[REGISTER_FP]));
    return ends ? STEP_ROOT : step;
}

static bool walk_frames(struct walk *walk)
{
    enum step step = STEP_MOVED;
    for (bool doubtful = false; step == STEP_MOVED; walk->depth++) {
        if (walk->frames.count == WALK_MAX_FRAMES || walk->depth == WALK_MAX_FRAMES ||
            !arrive(walk, doubtful))
            return false;
        doubtful = false;
        walk->stack.missed = 0;
        if (!HAS_LINK_REGISTER && walk->sample->flags & SAMPLE_OF_BLOCKED)
            frame_search(walk);
        if (!runtime_takes_over(walk, &step))
            step = step_natively(walk, &doubtful);
    }
    return step == STEP_ROOT && walk->frames.count < WALK_MAX_FRAMES;
}

void walk_run(struct walk *walk)
{
    const struct sample *sample = walk->sample;
    walk->registers = sample->user;
    walk->arrival = sample->flags & SAMPLE_IN_KERNEL ? ARRIVAL_IN_KERNEL : ARRIVAL_INTERRUPTED;
    walk->stack = (struct stack){ sample->user.value[REGISTER_SP], sample_stack(sample),
                                  sample->stack_bytes - sample->far_bytes,
                                  .far_start = sample->far_start, sample->far_bytes };
    if (sample->flags & SAMPLE_32_BIT)
        walk->stack.size = walk->stack.far_size = 0;
    walk->interrupted_stack = (struct stack){ 0 };
    walk->depth = walk->frames.count = 0;
    walk->miss = SCRIPT_NOT_MISSED;
    walk->stacks_in_heap = false;

    ARRAY_EACH (each, &walk->process->attachments) {
        remote_forget((*each)->target.memory, (*each)->memory_fd);
        if ((*each)->runtime->begin)
            (*each)->runtime->begin((*each)->state, walk, attachment_capture(*each, sample));
    }
    walk->whole = walk_frames(walk);
    ARRAY_EACH (each, &walk->process->attachments)
        if ((*each)->runtime->end)
            (*each)->runtime->end((*each)->state, walk);
}
