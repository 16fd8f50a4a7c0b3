/* walk-stopped PID: the addresses that our unwinder finds on the stack of a stopped process's first
 * thread, innermost first, as eu-stack prints them; then "truncated" if it did not reach a root.
 *
 * walk-stopped PID STEPS: walks after each of so many instructions instead, and prints the places
 * where the stack is cut short, or has changed by other than that instruction's call or return. */
#include "os/procfs.h"
#include "process/walk.h"
#include "targets/maps.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

static struct modules modules = { .calls = -1, .debug_dirs = "" };

static void add_mapping(void *process, struct mapped_range *range)
{
    static uint32_t last_file;
    struct module *module = modules_get(&modules, range->inode ? ++last_file : 0, range->path);
    if (module && range->inode) {
        module->opened = true;
        module->tables.image = image_open(open(range->path, O_RDONLY), range->path, NULL);
    }
    mappings_add(&((struct process *)process)->mappings,
                 (struct mapping){ range->start, range->end, range->offset, module });
}

static void set_registers(struct registers *to, const struct user_regs_struct *r)
{
#ifdef __aarch64__
    memcpy(to->value, r, sizeof(to->value));
#else
    *to =
        (struct registers){ { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8,
                              r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->rip } };
#endif
    to->known = (1ULL << REGISTER_COUNT) - 1;
}

/* Once the process has stopped. */
static void walk_process(pid_t pid, struct walk *walk)
{
    static uint64_t space[(sizeof(struct sample) + SAMPLE_MAX_DEEP_BYTES) / sizeof(uint64_t)];
    struct sample *sample = (struct sample *)space;
    walk->sample = sample;
    struct user_regs_struct registers;
    if (waitpid(pid, NULL, 0) < 0 || ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS,
                                            &(struct iovec){ &registers, sizeof(registers) }))
        exit(1);
    set_registers(&sample->user, &registers);
    struct iovec here = { sample + 1, SAMPLE_MAX_DEEP_BYTES },
                 there = { (void *)sample->user.value[REGISTER_SP], here.iov_len };
    ssize_t size = process_vm_readv(pid, &here, 1, &there, 1, 0);
    sample->stack_bytes = size > 0 ? size : 0;
    walk_run(walk);
}

static void print_addresses(const struct walk *walk)
{
    for (size_t i = 0; i < walk->frames.count; i++) {
        const struct walked_frame *frames = walk->frames.items;
        bool interrupted = !i || (frames[i - 1].site && frames[i - 1].site->rule.is_signal_frame);
        printf("0x%016" PRIx64 "\n", frames[i].pc + !interrupted);
    }
    if (!walk->whole)
        puts("truncated");
}

/* Both are innermost first. */
static bool is_one_step_on(const struct walked_frame *before, size_t before_count,
                           const struct walked_frame *now, size_t count)
{
    bool called = count == before_count + 1 && now[1].pc - before->pc < 15;
    bool returned = count + 1 == before_count && now->pc == before[1].pc + 1;
    if (!called && !returned && count != before_count)
        return false;
    for (size_t outer = 1; outer < count - called; outer++)
        if (now[count - outer].pc != before[before_count - outer].pc)
            return false;
    return true;
}

static void print_wrong_steps(pid_t pid, struct walk *walk, long steps)
{
    static struct walked_frame before[WALK_MAX_FRAMES];
    for (long step = 0; step < steps; step++) {
        size_t count = walk->frames.count;
        memcpy(before, walk->frames.items, count * sizeof(*before));
        if (ptrace(PTRACE_SINGLESTEP, pid, 0, 0) < 0)
            exit(1);
        walk_process(pid, walk);
        const struct walked_frame *now = walk->frames.items;
        if (!walk->whole || !is_one_step_on(before, count, now, walk->frames.count))
            printf("%s at %s+%#" PRIx64 "\n", walk->whole ? "wrong" : "truncated",
                   now->site ? now->module->path : "", now->site ? now->site->named_at : now->pc);
    }
}

int main(int argc, char **argv)
{
    static struct process process;
    static struct walk walk = { .process = &process };
    pid_t pid = argc > 1 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    int dir;
    if (ptrace(PTRACE_SEIZE, pid, 0, 0) < 0 || ptrace(PTRACE_INTERRUPT, pid, 0, 0) < 0 ||
        procfs_open(pid, &dir) ||
        maps_each((struct maps_file){ openat(dir, "maps", O_RDONLY) }, add_mapping, &process))
        return 1;
    walk.request = request_new();
    walk_process(pid, &walk);
    if (argc > 2)
        print_wrong_steps(pid, &walk, strtol(argv[2], NULL, 10));
    else
        print_addresses(&walk);
    /* Or the last step's SIGTRAP would reach it. */
    return ptrace(PTRACE_DETACH, pid, 0, 0) < 0;
}
