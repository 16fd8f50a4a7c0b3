#include "sampler/sandbox_note.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "os/container.h"

static bool is_gvisor(int dir, const char *comm)
{
    char program[16];
    return (text_equal(comm, "exe") || text_starts_with(comm, "gvisor_")) &&
           file_read_text(dir, "cmdline", program, sizeof(program)) &&
           text_equal(program, "runsc-sandbox");
}

static bool is_hypervisor(const char *comm)
{
    static const char *const names[] = { "qemu-system", "qemu-kvm", "cloud-hypervis", "firecracker",
                                         "stratovirt" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(comm, names[i]))
            return true;
    return false;
}

const char *sandbox_note(const struct tracked_process *process, int dir, const char *comm)
{
    if (is_gvisor(dir, comm))
        return "A container runs under gVisor, so its stacks are gVisor's, not its programs'. To "
               "see those, run it under runc or crun.";
    if (is_hypervisor(comm) && process->cgroup && cgroup_container_id(process->cgroup))
        return "A container runs a virtual machine, as Kata does, so its stacks are the "
               "hypervisor's. To see its programs, profile inside the machine.";
    return NULL;
}
