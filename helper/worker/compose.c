#include "worker/compose.h"

#include "collector/message.h"

static void add_label(struct naming *naming, const char *label, struct composed *out)
{
    name_id name = naming_spell(naming->names, (struct source_frame){ .name = label }, "");
    *ARRAY_PUSH(&out->frames) = name;
}

static void add_owners(struct naming *naming, const struct walk *walk, struct composed *out)
{
    const struct sample *sample = walk->sample;
    char label[64];
    if (request_has(walk->request, KEY_SCOPE)) {
        snprintf(label, sizeof(label), "[container %s]", walk->process->container);
        add_label(naming, *walk->process->container ? label : "[host]", out);
    }
    add_label(naming, sample->process_name, out);
    if (walk->request->threads) {
        snprintf(label, sizeof(label), "%s" FRAME_THREAD_ID "%d)", sample->thread_name,
                 sample->tid);
        add_label(naming, label, out);
    }
}

static void add_user_frames(struct naming *naming, const struct walk *walk, struct composed *out)
{
    bool script_shown = walk_wants_script(walk) && !walk->miss;
    bool native_shown = walk->request->frames != FRAMES_SCRIPT;
    for (size_t i = walk->frames.count; i--;) {
        const struct walked_frame *frame = &walk->frames.items[i];
        size_t before = out->frames.count;
        if (frame->role == FRAME_SCRIPT ? script_shown
                                        : frame->role == FRAME_GENERATED && native_shown) {
            *ARRAY_PUSH(&out->frames) = frame->name;
        } else if (frame->role == FRAME_NATIVE && !frame->site) {
            /* What a perf map or jitdump names is a language's frame too. */
            bool named = naming_add_native(naming, walk, frame, &out->frames);
            out->unnamed |= !named && native_shown;
            out->frames.count = named || native_shown ? out->frames.count : before;
        } else if (native_shown && (frame->role == FRAME_NATIVE ||
                                    (frame->role == FRAME_COVERED && !script_shown))) {
            out->unnamed |= !naming_add_native(naming, walk, frame, &out->frames);
        }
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
        *ARRAY_PUSH(&out->frames) =
            naming_spell(naming->names, (struct source_frame){ .name = name }, FRAME_KERNEL_MARK);
    }
}

static void add_kernel_frames(struct naming *naming, const struct sample *sample,
                              struct composed *out)
{
    if (sample->kernel_text_bytes)
        add_kernel_text(naming, sample, out);
    else if (sample->flags & SAMPLE_IN_KERNEL && !sample->kernel_depth)
        add_label(naming, "[kernel]" FRAME_KERNEL_MARK, out);
    for (size_t i = sample->kernel_depth; i--;) {
        struct kernel_frame frame = kernel_frame_at(naming, sample, i);
        *ARRAY_PUSH(&out->frames) = frame.name;
        out->unnamed |= !frame.named;
    }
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

/* Drops the outermost frames after the first `kept` until the stack fits in a message. */
static bool cut_to_fit(const struct naming *naming, size_t kept, name_list *frames)
{
    size_t bytes = 0, first = frames->count;
    while (first > kept && bytes < MESSAGE_MAX_STACK_BYTES - 8192)
        bytes += names_length(naming->names, frames->items[--first]) + 1;
    if (first == kept)
        return false;
    memmove(frames->items + kept, frames->items + first, (frames->count - first) * sizeof(name_id));
    frames->count -= first - kept;
    return true;
}

static void insert_label(struct naming *naming, const char *label, size_t at, struct composed *out)
{
    add_label(naming, label, out);
    name_id *frames = out->frames.items, name = frames[out->frames.count - 1];
    memmove(frames + at + 1, frames + at, (out->frames.count - 1 - at) * sizeof(name_id));
    frames[at] = name;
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
    memset(out->thread, 0, COMM_BYTES);
    memcpy(out->thread, sample->thread_name, strnlen(sample->thread_name, COMM_BYTES - 1));
    out->miss = walk->miss;
    out->unnamed = false;
    out->truncated = (has_user_stack && (!walk->whole || sample->flags & SAMPLE_UNSEEN)) ||
                     (sample->flags & SAMPLE_KERNEL_CUT && !script_alone);

    add_owners(naming, walk, out);
    size_t owners = out->frames.count;
    if (has_user_stack)
        add_user_frames(naming, walk, out);
    if (!script_alone && walk->request->stacks != STACKS_USER)
        add_kernel_frames(naming, sample, out);
    else if (script_alone && out->frames.count == owners && !walk->miss &&
             (sample->user.known || sample->flags & SAMPLE_IN_KERNEL))
        add_label(naming, "[native code]", out);

    out->truncated |= cut_to_fit(naming, owners, &out->frames);
    if (walk->miss)
        insert_label(naming, walk->miss == SCRIPT_LATE ? FRAME_LATE : FRAME_UNREADABLE, owners,
                     out);
    if (out->truncated)
        insert_label(naming, FRAME_TRUNCATED, owners, out);
}

void compose_unsampled(struct naming *naming, const char *frame, struct composed *out)
{
    *out = (struct composed){ .frames = out->frames };
    out->frames.count = 0;
    add_label(naming, frame, out);
}

void compose_reason(struct naming *naming, enum charge_reason reason, name_list *frames)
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
    };
    for (size_t i = 0; i < COUNT_OF(*labels) && labels[reason][i]; i++)
        *ARRAY_PUSH(frames) = names_intern_text(naming->names, labels[reason][i]);
}
