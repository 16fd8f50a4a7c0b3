#include "worker/blame/interrupts.h"

#include "base/text.h"

/* Where x86-64 and arm64 enter an interrupt, and the thread that does the work which was put off.
 */
static const char *const entries[] = {
    "asm_sysvec_", "asm_common_interrupt", "el1h_64_irq", "el0t_64_irq", "el1_irq",
    "el0_irq",     "run_ksoftirqd",        "run_ktimerd", NULL
};
static const char *const timers[] = { "hrtimer_wakeup", "__hrtimer_run_queues", "call_timer_fn",
                                      "process_timeout", NULL };

/* How many of the kernel's innermost frames lead up to one of those, or 0. */
static size_t depth_of(struct naming *naming, const struct sample *sample,
                       const char *const *functions)
{
    for (size_t i = 0; i < sample->kernel_depth; i++) {
        frame_id frame = naming_kernel_frame(naming, sample->kernel[i] - (i > 0)).frame;
        const char *name = frame_table_get(&naming->table, frame)->function.name;
        for (const char *const *function = functions; *function; function++)
            if (text_starts_with(name, *function))
                return i + 1;
    }
    return 0;
}

bool interrupt_frames(struct naming *naming, const struct sample *sample, bool shows_kernel,
                      frame_list *out)
{
    if (!(sample->flags & (SAMPLE_IN_INTERRUPT | SAMPLE_IN_SOFT_INTERRUPT)))
        return false;
    size_t depth = depth_of(naming, sample, entries);
    bool is_timer = depth_of(naming, sample, timers);
    /* A thread that sends to a local socket delivers the data itself, in a soft interrupt. */
    if (!(sample->flags & SAMPLE_IN_INTERRUPT) && !depth && !is_timer && sample->kernel_depth)
        return false;
    frame_id word =
        naming_add_word(naming, FUNCTION_KIND_STATE, is_timer ? FRAME_TIMER : FRAME_INTERRUPT);
    *ARRAY_PUSH(out) = word;
    while (shows_kernel && depth--) {
        frame_id frame = naming_kernel_frame(naming, sample->kernel[depth] - (depth > 0)).frame;
        *ARRAY_PUSH(out) = frame;
    }
    return true;
}
