#include "runtimes/ruby/variables.h"

#include <gelf.h>
#include <sys/param.h>

enum {
    MAX_SEARCHED_BYTES = 4 << 20,
    ADDRESS_BITS = 48,
};

static bool points_outside(const struct runtime_target *target, uint64_t value)
{
    return value % sizeof(value) == 0 && value > REMOTE_PAGE_BYTES && !(value >> ADDRESS_BITS) &&
           !image_bytes_at(target->image, value - target->bias).size;
}

uint64_t ruby_variable_search(const struct runtime_target *target,
                              bool (*fits)(void *context, struct remote *memory, uint64_t value),
                              void *context, uint64_t *hint)
{
    if (*hint && fits(context, target->memory, remote_u64(target->memory, *hint + target->bias)))
        return *hint + target->bias;
    GElf_Phdr segment;
    size_t left = MAX_SEARCHED_BYTES / sizeof(uint64_t);
    for (int i = 0; gelf_getphdr(image_elf(target->image), i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
            continue;
        uint64_t start = roundup(segment.p_vaddr + target->bias, sizeof(start));
        for (uint64_t at = start; at - start < segment.p_memsz && left; at += sizeof(at), left--) {
            uint64_t value = remote_u64(target->memory, at);
            target->memory->failed = false;
            if (points_outside(target, value) && fits(context, target->memory, value)) {
                *hint = at - target->bias;
                return at;
            }
        }
    }
    return 0;
}
