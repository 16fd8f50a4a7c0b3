/* walk-stopped PID: the addresses that our unwinder finds on the stack of a stopped process's first
 * thread, innermost first, as eu-stack prints them; then "truncated" if it did not reach a root. */
#include "process/procfs.h"
#include "targets/maps.h"
#include "worker/walk.h"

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

static struct sample *take_sample(pid_t pid)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_SEIZE, pid, 0, 0) < 0 || ptrace(PTRACE_INTERRUPT, pid, 0, 0) < 0 ||
        waitpid(pid, NULL, 0) < 0 || ptrace(PTRACE_GETREGS, pid, 0, &r) < 0)
        return NULL;
    struct sample *sample = xcalloc(1, sizeof(*sample) + SAMPLE_MAX_DEEP_BYTES);
    sample->user =
        (struct registers){ { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                              r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
                            (1 << REGISTER_COUNT) - 1 };
    struct iovec here = { sample + 1, SAMPLE_MAX_DEEP_BYTES },
                 there = { (void *)r.rsp, here.iov_len };
    ssize_t size = process_vm_readv(pid, &here, 1, &there, 1, 0);
    sample->stack_bytes = size > 0 ? size : 0;
    return sample;
}

int main(int argc, char **argv)
{
    static struct process process;
    static struct walk walk = { .process = &process };
    pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    int dir;
    walk.sample = take_sample(pid);
    if (!walk.sample || procfs_open(pid, &dir) || maps_each(dir, add_mapping, &process))
        return 1;
    walk.request = request_new();
    walk_run(&walk);
    for (size_t i = 0; i < walk.frames.count; i++) {
        const struct walked_frame *frames = walk.frames.items;
        bool interrupted = !i || (frames[i - 1].site && frames[i - 1].site->rule.is_signal_frame);
        printf("0x%016" PRIx64 "\n", frames[i].pc + !interrupted);
    }
    if (!walk.whole)
        puts("truncated");
    return 0;
}
