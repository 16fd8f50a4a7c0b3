#include "runtimes/hotspot/nmethod.h"

#include "runtimes/hotspot/method.h"

#include <sys/param.h>

static uint64_t find_metadata(const struct vm *vm, uint64_t blob)
{
    const struct hotspot_layout *at = &vm->layout;
    if (at->blob.mutable_data.bytes)
        return vm_read(vm->memory, blob, at->blob.mutable_data) +
               vm_read(vm->memory, blob, at->blob.relocation_size);
    return blob + vm_read(vm->memory, blob, at->blob.data_offset) +
           vm_read(vm->memory, blob, at->nmethod.metadata_offset);
}

void nmethod_read(const struct vm *vm, const struct blob *blob, struct nmethod *out)
{
    __auto_type at = &vm->layout.nmethod;
    struct remote *memory = vm->memory;
    uint64_t self = blob->address;
    uint64_t data = at->immutable_data.bytes ? vm_read(memory, self, at->immutable_data) : self;
    uint64_t points = vm_read(memory, self, at->points_offset),
             points_end = vm_read(memory, self, at->points_end_offset),
             point_bytes = vm->layout.point.bytes.place;
    *out = (struct nmethod){
        .vm = vm,
        .code = blob->code,
        .verified_entry = at->verified_entry.bytes
                              ? vm_read(memory, self, at->verified_entry)
                              : blob->code + vm_read(memory, self, at->verified_entry_offset),
        .stubs = self + vm_read(memory, self, at->stub_offset),
        .original_pc_offset = vm_read(memory, self, at->original_pc_offset),
        .method = vm_read(memory, self, at->method),
        .metadata = find_metadata(vm, self),
        .scopes = at->scopes_begin.bytes ? vm_read(memory, self, at->scopes_begin)
                                         : data + vm_read(memory, self, at->scopes_offset),
        .points = data + points,
        .point_count = points < points_end && point_bytes ? (points_end - points) / point_bytes : 0,
    };
}

static struct point point_at(const struct nmethod *nmethod, size_t index)
{
    __auto_type at = &nmethod->vm->layout.point;
    struct remote *memory = nmethod->vm->memory;
    uint64_t entry = nmethod->points + index * at->bytes.place;
    /* The first entry is a sentinel at -1. */
    return (struct point){ nmethod->code + (int32_t)vm_read(memory, entry, at->pc_offset),
                           vm_read(memory, entry, at->scope_offset) };
}

static size_t points_before(const struct nmethod *nmethod, uint64_t pc)
{
    size_t low = 0;
    for (size_t high = nmethod->point_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (point_at(nmethod, middle).pc < pc)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct point nmethod_point_from(const struct nmethod *nmethod, uint64_t pc)
{
    size_t index = points_before(nmethod, pc);
    return index < nmethod->point_count ? point_at(nmethod, index)
                                        : (struct point){ .pc = UINT64_MAX };
}

struct point nmethod_point_before(const struct nmethod *nmethod, uint64_t pc)
{
    size_t count = points_before(nmethod, pc);
    return count > 1 ? point_at(nmethod, count - 1) : (struct point){ .pc = nmethod->code };
}

struct scope {
    uint32_t offset;
    uint32_t caller; /* 0 if it is not inlined */
    uint64_t method;
    uint32_t bytecode_index;
};

static struct scope read_scope(const struct nmethod *nmethod, uint32_t offset)
{
    if (!offset)
        return (struct scope){ .method = nmethod->method };
    const struct vm *vm = nmethod->vm;
    uint8_t bytes[15];
    remote_read(vm->memory, nmethod->scopes + offset, bytes, sizeof(bytes));
    struct cursor stream = cursor_over(bytes, sizeof(bytes));
    uint32_t caller = vm_coded_number(vm, &stream);
    /* Both count from 1. Bytecode 0 is the method's entry, which comes before its first one. */
    uint64_t method = vm_coded_number(vm, &stream);
    uint32_t bytecode = vm_coded_number(vm, &stream);
    uint64_t slot = nmethod->metadata + (method - 1) * sizeof(uint64_t);
    return (struct scope){ offset, caller, method ? remote_u64(vm->memory, slot) : 0,
                           MAX(bytecode, 1) - 1 };
}

/* Innermost first. */
static size_t read_chain(const struct nmethod *nmethod, uint32_t offset,
                         struct scope out[NMETHOD_MAX_FRAMES])
{
    size_t count = 0;
    do
        out[count] = read_scope(nmethod, offset);
    while ((offset = out[count++].caller) && count < NMETHOD_MAX_FRAMES);
    return count;
}

uint32_t nmethod_common_scope(const struct nmethod *nmethod, uint32_t scope, uint32_t other)
{
    struct scope ours[NMETHOD_MAX_FRAMES], theirs[NMETHOD_MAX_FRAMES];
    size_t i = read_chain(nmethod, scope, ours) - 1, j = read_chain(nmethod, other, theirs) - 1;
    for (; i && j; i--, j--)
        if (ours[i].bytecode_index != theirs[j].bytecode_index ||
            ours[i - 1].method != theirs[j - 1].method)
            break;
    return ours[i].offset;
}

size_t nmethod_frames(const struct nmethod *nmethod, uint32_t scope, struct walk *walk,
                      name_id out[NMETHOD_MAX_FRAMES])
{
    struct scope chain[NMETHOD_MAX_FRAMES];
    size_t depth = read_chain(nmethod, scope, chain), count = 0;
    if (chain[depth - 1].caller || chain[depth - 1].method != nmethod->method)
        return 0;
    for (size_t i = walk->request->inlines ? 0 : depth - 1; i < depth; i++) {
        struct method method;
        if (!method_read(nmethod->vm, chain[i].method, &method))
            return 0;
        out[count++] =
            method_frame(nmethod->vm, &method, chain[i].bytecode_index, i < depth - 1, walk);
    }
    return count;
}
