#include "worker/compose.h"

#include "blocks/block.h"
#include "model/spelling.h"

enum {
    /* What spelling adds to a frame's name and file, at most. */
    PLACE_AND_MARK_BYTES = 20,
    COVERED_FRAME_BYTES = 8, /* these take no text, but must be few enough too */
    MAX_STACK_BYTES = BLOCK_MAX_STACK_BYTES - 24576,
};

static void add_word(struct naming *naming, enum function_kind kind, const char *word,
                     struct composed *out)
{
    frame_id frame = naming_add_word(naming, kind, word);
    *ARRAY_PUSH(&out->frames) = frame;
}

static void add_group(struct naming *naming, const char *label, const char *value,
                      struct composed *out)
{
    AUTO(buffer_release) struct buffer name = { 0 };
    spelling_add_group(&name, label, *value ? value : NULL);
    add_word(naming, FUNCTION_KIND_GROUP, buffer_text(&name), out);
}

/* A frame for each level below the one that the request names. */
static void add_groups(struct naming *naming, const struct walk *walk, struct composed *out)
{
    const struct request *request = walk->request;
    const struct container_labels *labels = &walk->process->labels;
    bool is_host = request_has(request, KEY_SCOPE);
    if (is_host && *labels->pod)
        add_group(naming, LABEL_NAMESPACE, labels->namespace, out);
    if (*labels->pod && (is_host || (request->namespace && !request->pod)))
        add_group(naming, LABEL_POD, labels->pod, out);
    if (*labels->pod ? *labels->container && !request->container &&
                           (is_host || request->namespace || request->pod)
                     : is_host)
        add_group(naming, LABEL_CONTAINER, labels->container, out);
}

static void add_owners(struct naming *naming, const struct walk *walk, struct composed *out)
{
    const struct sample *sample = walk->sample;
    AUTO(buffer_release) struct buffer name = { 0 };
    add_groups(naming, walk, out);
    add_word(naming, FUNCTION_KIND_NATIVE, sample->process_name, out);
    if (walk->request->threads) {
        buffer_printf(&name, "%s" FRAME_THREAD_ID "%d)", out->thread, sample->tid);
        add_word(naming, FUNCTION_KIND_THREAD, buffer_text(&name), out);
    }
    out->owners = out->frames.count;
}

static void add_native_frame(struct naming *naming, const struct walk *walk,
                             const struct walked_frame *frame, frame_list *out)
{
    bool script_alone = walk->request->frames == FRAMES_SCRIPT;
    if (script_alone && (frame->site || frame->role == FRAME_COVERED))
        return;
    size_t first = out->count;
    naming_add_native(naming, walk, frame, out);
    /* What a perf map or jitdump names is a language's frame too. */
    if (script_alone &&
        frame_table_get(&naming->table, out->items[first])->function.kind != FUNCTION_KIND_JIT)
        out->count = first;
    bool covered = frame->role == FRAME_COVERED && walk_wants_script(walk) && !walk->miss;
    for (size_t i = first; covered && i < out->count; i++)
        out->items[i] = naming_cover(naming, out->items[i]);
}

static void add_user_frames(struct naming *naming, const struct walk *walk, struct composed *out)
{
    for (size_t i = walk->frames.count; i--;) {
        const struct walked_frame *frame = &walk->frames.items[i];
        if (frame->role == FRAME_NATIVE || frame->role == FRAME_COVERED)
            add_native_frame(naming, walk, frame, &out->frames);
        else if (frame->role == FRAME_SCRIPT ? walk_wants_script(walk) && !walk->miss
                                             : walk->request->frames != FRAMES_SCRIPT)
            *ARRAY_PUSH(&out->frames) = frame->name;
    }
}

static struct kernel_frame kernel_frame_at(struct naming *naming, const struct sample *sample,
                                           size_t index)
{
    /* All but the first are return addresses. */
    return naming_kernel_frame(naming, sample->kernel[index] - (index > 0));
}

/* Its lines are "[<0>] name+0x1f/0x80 [module]", innermost first. */
static void add_kernel_text(struct naming *naming, const struct sample *sample,
                            struct composed *out)
{
    AUTO(free) char *text = xstrndup(sample_kernel_text(sample), sample->kernel_text_bytes);
    for (char *line; (line = strrchr(text, '<'));) {
        *line = '\0';
        char *name = line + 1 + strcspn(line + 1, " ");
        name += *name == ' ';
        name[strcspn(name, "+\n")] = '\0';
        add_word(naming, FUNCTION_KIND_KERNEL, name, out);
    }
}

static void add_kernel_frames(struct naming *naming, const struct sample *sample,
                              struct composed *out)
{
    if (sample->kernel_text_bytes)
        add_kernel_text(naming, sample, out);
    else if (sample->flags & SAMPLE_IN_KERNEL && !sample->kernel_depth)
        add_word(naming, FUNCTION_KIND_KERNEL, "[kernel]", out);
    for (size_t i = sample->kernel_depth; i--;)
        *ARRAY_PUSH(&out->frames) = kernel_frame_at(naming, sample, i).frame;
}

/* In exit and exec the registers outlive the stack. The kernel's frames are then all there is. */
static bool has_lost_user_stack(struct naming *naming, const struct walk *walk)
{
    static const char exiting[] = " do_exit+";
    if (memmem(sample_kernel_text(walk->sample), walk->sample->kernel_text_bytes, exiting,
               strlen(exiting)))
        return !walk->whole || walk->sample->flags & SAMPLE_UNSEEN;
    for (size_t i = 0; !walk->whole && walk->depth <= 1 && i < walk->sample->kernel_depth; i++)
        if (kernel_frame_at(naming, walk->sample, i).drops_user_stack)
            return true;
    return false;
}

static void insert_after_owners(struct composed *stack, frame_id frame)
{
    frame_id *end = ARRAY_PUSH(&stack->frames), *place = stack->frames.items + stack->owners;
    memmove(place + 1, place, (end - place) * sizeof(*place));
    *place = frame;
}

static size_t bytes_of(const struct frame *frame)
{
    const struct function *function = &frame->function;
    if (frame->flags & FRAME_IS_COVERED)
        return COVERED_FRAME_BYTES;
    bool has_place = function->file &&
                     (function->kind == FUNCTION_KIND_SCRIPT || frame->flags & FRAME_SHOWS_LINE);
    return strlen(function->name) +
           (has_place ? strlen(function->file) + PLACE_AND_MARK_BYTES : sizeof(FRAME_KERNEL_MARK));
}

void compose_cut_to_fit(struct naming *naming, struct composed *stack)
{
    frame_list *frames = &stack->frames;
    size_t bytes = 0, first = frames->count;
    while (first > stack->owners && bytes < MAX_STACK_BYTES)
        bytes += bytes_of(frame_table_get(&naming->table, frames->items[--first]));
    if (first == stack->owners)
        return;
    memmove(frames->items + stack->owners, frames->items + first,
            (frames->count - first) * sizeof(frame_id));
    frames->count -= first - stack->owners;
    insert_after_owners(stack, naming_add_word(naming, FUNCTION_KIND_STATE, FRAME_TRUNCATED));
    stack->truncated = true;
}

void compose_stack(struct naming *naming, const struct walk *walk, struct composed *out)
{
    const struct sample *sample = walk->sample;
    bool script_alone = walk->request->frames == FRAMES_SCRIPT;
    bool has_user_stack = !has_lost_user_stack(naming, walk);
    out->frames.count = 0;
    out->pid = sample->pid;
    out->tid = sample->tid;
    out->cgroup = walk->process->cgroup;
    out->container = walk->process->container;
    memset(out->thread, 0, sizeof(out->thread));
    if (walk->thread_name)
        memcpy(out->thread, walk->thread_name, strnlen(walk->thread_name, sizeof(out->thread) - 1));
    else
        memcpy(out->thread, sample->thread_name, strnlen(sample->thread_name, COMM_BYTES - 1));
    out->miss = walk->miss;
    out->truncated = (has_user_stack && (!walk->whole || sample->flags & SAMPLE_UNSEEN)) ||
                     (sample->flags & SAMPLE_KERNEL_CUT && !script_alone);

    add_owners(naming, walk, out);
    if (has_user_stack)
        add_user_frames(naming, walk, out);
    if (!script_alone && walk->request->stacks != STACKS_USER)
        add_kernel_frames(naming, sample, out);
    else if (script_alone && out->frames.count == out->owners && !walk->miss &&
             (sample->user.known || sample->flags & SAMPLE_IN_KERNEL))
        add_word(naming, FUNCTION_KIND_STATE, FRAME_NATIVE_CODE, out);

    if (walk->miss)
        insert_after_owners(
            out,
            naming_add(&naming->table,
                       (struct frame){
                           .function = { walk->miss == SCRIPT_LATE ? FRAME_LATE : FRAME_UNREADABLE,
                                         .kind = FUNCTION_KIND_SCRIPT },
                           .flags = FRAME_IS_UNMARKED }));
    if (out->truncated)
        insert_after_owners(out, naming_add_word(naming, FUNCTION_KIND_STATE, FRAME_TRUNCATED));
}

struct composed composed_copy(const struct composed *stack)
{
    struct composed copy = *stack;
    copy.frames.capacity = stack->frames.count + 2; /* with room for a reason */
    copy.frames.items = xreallocarray(NULL, copy.frames.capacity, sizeof(frame_id));
    memcpy(copy.frames.items, stack->frames.items, stack->frames.count * sizeof(frame_id));
    return copy;
}

void compose_unsampled(struct naming *naming, const char *frame, struct composed *out)
{
    *out = (struct composed){ .frames = out->frames };
    out->frames.count = 0;
    add_word(naming, FUNCTION_KIND_STATE, frame, out);
}

void compose_reason(struct naming *naming, enum charge_reason reason, frame_list *frames)
{
    static const char *const labels[][2] = {
        [CHARGE_SLEEPING] = { FRAME_SLEEPING },
        [CHARGE_RUNNABLE] = { FRAME_RUNNABLE },
        [CHARGE_PREEMPTED] = { FRAME_RUNNABLE, FRAME_PREEMPTED },
        [CHARGE_WOKEN] = { FRAME_RUNNABLE, FRAME_WOKEN },
        [CHARGE_NEW_THREAD] = { FRAME_RUNNABLE, FRAME_NEW_THREAD },
        [CHARGE_UNSAMPLED] = { FRAME_UNSAMPLED },
        [CHARGE_STACKLESS] = { FRAME_STACKLESS },
        [CHARGE_READ] = { FRAME_READ },
        [CHARGE_WRITE] = { FRAME_WRITE },
        [CHARGE_COPY] = { FRAME_COPY },
        [CHARGE_BUFFERED] = { FRAME_BUFFERED },
        [CHARGE_SYNC] = { FRAME_SYNC },
    };
    for (size_t i = 0; i < COUNT_OF(*labels) && labels[reason][i]; i++)
        *ARRAY_PUSH(frames) = naming_add_word(naming, FUNCTION_KIND_STATE, labels[reason][i]);
}
