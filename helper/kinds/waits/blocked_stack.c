#include "kinds/waits/blocked_stack.h"

#include "base/clock.h"
#include "model/frame.h"
#include "os/restrictions.h"
#include "targets/process_access.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    MAX_KERNEL_TEXT_BYTES = 8192,
    MAX_RETAKES = 8,
};

bool blocked_stack_falls_short(const struct waits *waits, const struct blocked_stack *blocked_stack,
                               pid_t pid, pid_t tid)
{
    const struct hold_slots *hold_slots = waits->sampler->hold_slots;
    if (waits->hurried || !blocked_stack->sp || blocked_stack->retakes >= MAX_RETAKES)
        return false;
    return (!blocked_stack->captured && pid_set_has(&hold_slots->wants_capture, pid)) ||
           (blocked_stack->stack_bytes >= SAMPLE_STACK_BYTES &&
            hold_slots_missing_stack(hold_slots, tid, blocked_stack->sp, blocked_stack->stack_bytes)
                .bytes);
}

/* For a thread whose registers are not to be had. */
static enum sighting read_state(struct thread_files *files)
{
    char state = thread_files_state(files);
    return state == 'R' ? SEEN_RUNNABLE : state == 'X' ? SEEN_GONE : SEEN_BLOCKED;
}

/* The file holds "running"; or a call's number, its arguments, sp and pc; or "-1", sp and pc. */
static enum sighting read_registers(struct waits *waits, struct thread_files *files,
                                    struct sample *sample)
{
    char text[256], *at = text;
    if (process_read(files->pid, files->tid, PROC_SYSCALL, text, sizeof(text)) < 0) {
        bool refused = errno == EPERM || errno == EACCES;
        enum sighting state = read_state(files);
        if (state == SEEN_BLOCKED && refused && !waits->told_of_refusal)
            queue_note(waits->sampler->queue,
                       "Some blocked threads' stacks cannot be read, and show as " FRAME_TRUNCATED
                       ": %s.",
                       restriction_on_memory(monitor_facts()->may_read_others));
        waits->told_of_refusal |= state == SEEN_BLOCKED && refused;
        sample->flags |= SAMPLE_UNSEEN;
        return state;
    }
    if (text[0] == 'r')
        return SEEN_RUNNABLE;
    long number = strtol(at, &at, 10);
    bool in_call = number >= 0;
    sample->system_call = (int16_t)(number <= INT16_MAX ? number : -1);
    struct registers registers = { 0 };
    for (size_t i = 0; in_call && i < COUNT_OF(registers_in_system_call); i++)
        registers_set(&registers, registers_in_system_call[i], strtoull(at, &at, 16));
    registers_set(&registers, REGISTER_SP, strtoull(at, &at, 16));
    registers_set(&registers, REGISTER_PC, strtoull(at, &at, 16));
    /* Neither a zombie nor a thread of the kernel's own has a user mode. */
    if (!registers.value[REGISTER_PC])
        return read_state(files);
    sample->user = registers;
    return SEEN_BLOCKED;
}

/* Appends up to `size` bytes; fewer where the stack's mapping ends. */
static size_t read_stack(int memory, struct sample *sample, uint64_t address, size_t size)
{
    uint8_t *end = (uint8_t *)sample_stack(sample) + sample->stack_bytes;
    ssize_t got = size ? pread(memory, end, size, (off_t)address) : 0;
    size = got < 0 ? 0 : got & ~7L;
    sample->stack_bytes += size;
    return size;
}

static void read_deep_stack(const struct hold_slots *hold_slots, int memory, struct sample *sample)
{
    uint64_t sp = sample->user.value[REGISTER_SP];
    struct missing_stack missing =
        hold_slots_missing_stack(hold_slots, sample->tid, sp, sample->stack_bytes);
    read_stack(memory, sample, sp + sample->stack_bytes, missing.bytes - missing.far_bytes);
    sample->far_start = missing.far_start;
    sample->far_bytes = read_stack(memory, sample, missing.far_start, missing.far_bytes);
}

/* From the stack pointer to the end of what was read. */
static uint32_t extent_of(const struct sample *sample)
{
    return sample->far_bytes
               ? sample->far_start + sample->far_bytes - sample->user.value[REGISTER_SP]
               : sample->stack_bytes;
}

static bool has_stood_still(struct thread_files *files, const struct schedstat *before)
{
    struct schedstat after;
    return thread_files_schedstat(files, &after) && after.arrivals == before->arrivals;
}

/* Appends the rest of a deep stack, and what the worker reads of language runtimes' heaps. */
static void read_more(struct sampler *sampler, int memory, struct sample *sample)
{
    struct mailbox *mailbox = &sampler->hold_slots->mailboxes[sampler->cpus.count];
    size_t captured = 0;
    if (pid_set_has(&sampler->hold_slots->wants_capture, sample->pid) &&
        mailbox->state == MAILBOX_IDLE) {
        memcpy(mailbox->sample, sample, sample_size(sample));
        mailbox_ask(mailbox);
        mailbox_await(mailbox);
        captured = mailbox_answer(mailbox).bytes;
    }
    if (sample->stack_bytes == SAMPLE_STACK_BYTES)
        read_deep_stack(sampler->hold_slots, memory, sample);
    memcpy((uint8_t *)sample_capture(sample), mailbox->capture, captured);
    sample->capture_bytes = captured;
}

/* A copy of a shallow stack runs on into its neighbour's guard and unused end. Should those zeros
 * be a part of a deep stack instead, the worker asks for more of it. */
static void drop_trailing_zeros(struct sample *sample)
{
    static const uint8_t zeros[4096];
    uint8_t *stack = (uint8_t *)sample_stack(sample);
    size_t size = sample->stack_bytes;
    while (size > sizeof(zeros) && memcmp(stack + size - sizeof(zeros), zeros, sizeof(zeros)) == 0)
        size -= sizeof(zeros);
    memmove(stack + size, sample_capture(sample), sample->capture_bytes);
    sample->stack_bytes = size;
}

/* Returns false if the thread has run. */
static bool read_user_mode(struct waits *waits, struct thread_files *files,
                           const struct schedstat *before, struct sample *sample)
{
    /* After the registers, so that they are known to be of a program that the owner may read. */
    int memory = proc_scan_memory(&waits->proc_scan, files->pid);
    if (memory < 0) {
        sample->user = (struct registers){ 0 };
        sample->flags |= SAMPLE_UNSEEN;
        return true;
    }
    read_stack(memory, sample, sample->user.value[REGISTER_SP], SAMPLE_STACK_BYTES);
    if (!has_stood_still(files, before))
        return false;
    if (!waits->hurried)
        read_more(waits->sampler, memory, sample);
    if (waits->is_for_dump && sample->stack_bytes == SAMPLE_STACK_BYTES)
        drop_trailing_zeros(sample);
    return true;
}

enum sighting blocked_stack_take(struct waits *waits, struct thread_files *files,
                                 const struct schedstat *before, struct blocked_stack *out)
{
    struct sampler *sampler = waits->sampler;
    if (!waits->scratch)
        waits->scratch = xmalloc(sizeof(struct sample) + SAMPLE_MAX_DEEP_BYTES +
                                 SAMPLE_MAX_CAPTURE_BYTES + MAX_KERNEL_TEXT_BYTES);
    struct sample *sample = waits->scratch;
    *sample = (struct sample){ .time_ns = clock_monotonic_ns(),
                               .pid = files->pid,
                               .tid = files->tid,
                               .flags = SAMPLE_IN_KERNEL | SAMPLE_OF_BLOCKED,
                               .arrivals = before->arrivals,
                               .system_call = -1 };
    enum sighting sighting = read_registers(waits, files, sample);
    if (sighting != SEEN_BLOCKED)
        return sighting;
    bool is_spared = waits->spares_futexes && sample->system_call == SYS_futex;
    if (waits->is_for_dump && !is_spared)
        sample->state = thread_files_state(files);
    if (!has_stood_still(files, before) ||
        (sample->user.known && !read_user_mode(waits, files, before, sample)))
        return SEEN_FLEETING;
    if (sampler->plan.kernel_frames && sampler->plan.stacks != STACKS_USER &&
        waits->samples_switches && !is_spared) {
        ssize_t length = process_read(files->pid, files->tid, PROC_STACK,
                                      (char *)sample_kernel_text(sample), MAX_KERNEL_TEXT_BYTES);
        sample->kernel_text_bytes = MAX(length, 0);
    }
    if (!has_stood_still(files, before))
        return SEEN_FLEETING;
    /* Not those during which the collector itself was kept waiting. */
    uint64_t took_ns = MIN(clock_monotonic_ns() - sample->time_ns, 2 * waits->snapshot_ns);
    waits->snapshots++;
    waits->snapshot_ns = (7 * waits->snapshot_ns + took_ns) / 8;
    *out = (struct blocked_stack){ drainer_keep_own(&sampler->drainer, sample), extent_of(sample),
                                   sample->user.value[REGISTER_SP], sample->capture_bytes > 0, 0 };
    return SEEN_BLOCKED;
}
