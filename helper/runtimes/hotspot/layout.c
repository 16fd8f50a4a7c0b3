#include "runtimes/hotspot/layout.h"

enum {
    OLDEST = 8,
    NEWEST = 25,
};

/* A later row overrides an earlier one. */
static const struct {
    unsigned since;
    int bytecode_pointer_slot;
    uint8_t caller_sp_register, lowest_coded_byte;
} conventions[] = {
    { 8, -7, BY_ARCHITECTURE(X86_R13, 13), 0 },
    { 9, BY_ARCHITECTURE(-8, -9), BY_ARCHITECTURE(X86_R13, 13), 0 },
    { 20, BY_ARCHITECTURE(-8, -9), BY_ARCHITECTURE(X86_R13, 19), 1 },
};

#define AT(member) offsetof(struct hotspot_layout, member)

/* Each is needed from one version to another, under the first of its names that the VM knows. */
static const struct {
    size_t member;
    unsigned since, until;
    const char *names[2];
} sources[] = {
    /* clang-format off */
    { AT(call_stub_return), OLDEST, NEWEST, { "StubRoutines::_call_stub_return_address" } },
    { AT(interpreter), OLDEST, NEWEST, { "AbstractInterpreter::_code" } },
    { AT(only_heap), OLDEST, 8, { "CodeCache::_heap" } },
    { AT(heaps), 9, NEWEST, { "CodeCache::_heaps" } },
    { AT(array.length), 9, NEWEST, { "GrowableArrayBase::_len", "GenericGrowableArray::_len" } },
    { AT(array.items), 9, NEWEST, { "GrowableArray<int>::_data" } },

    { AT(heap.memory), OLDEST, NEWEST, { "CodeHeap::_memory" } },
    { AT(heap.segment_map), OLDEST, NEWEST, { "CodeHeap::_segmap" } },
    { AT(heap.segment_shift), OLDEST, NEWEST, { "CodeHeap::_log2_segment_size" } },
    { AT(heap.low), OLDEST, NEWEST, { "VirtualSpace::_low_boundary" } },
    { AT(heap.limit), OLDEST, NEWEST, { "VirtualSpace::_high_boundary" } },
    { AT(heap.block_bytes), OLDEST, NEWEST, { "HeapBlock" } },
    { AT(heap.block_used), OLDEST, NEWEST, { "HeapBlock::Header::_used" } },

    { AT(queue.buffer), OLDEST, NEWEST, { "StubQueue::_stub_buffer" } },
    { AT(queue.end), OLDEST, NEWEST, { "StubQueue::_queue_end" } },
    { AT(queue.codelet_size), OLDEST, NEWEST, { "InterpreterCodelet::_size" } },
    { AT(queue.codelet_description), OLDEST, NEWEST, { "InterpreterCodelet::_description" } },

    { AT(blob.name), OLDEST, NEWEST, { "CodeBlob::_name" } },
    { AT(blob.size), OLDEST, NEWEST, { "CodeBlob::_size" } },
    { AT(blob.frame_words), OLDEST, NEWEST, { "CodeBlob::_frame_size" } },
    { AT(blob.frame_complete), OLDEST, NEWEST, { "CodeBlob::_frame_complete_offset" } },
    { AT(blob.code_offset), OLDEST, 8, { "CodeBlob::_code_offset" } },
    { AT(blob.code_begin), 9, 22, { "CodeBlob::_code_begin" } },
    { AT(blob.code_offset), 23, NEWEST, { "CodeBlob::_code_offset" } },
    { AT(blob.data_offset), 23, 24, { "CodeBlob::_data_offset" } },
    { AT(blob.mutable_data), 25, NEWEST, { "CodeBlob::_mutable_data" } },
    { AT(blob.relocation_size), 25, NEWEST, { "CodeBlob::_relocation_size" } },

    { AT(nmethod.method), OLDEST, NEWEST, { "nmethod::_method", "CompiledMethod::_method" } },
    { AT(nmethod.compile_id), OLDEST, NEWEST, { "nmethod::_compile_id" } },
    { AT(nmethod.stub_offset), OLDEST, NEWEST, { "nmethod::_stub_offset" } },
    { AT(nmethod.original_pc_offset), OLDEST, NEWEST, { "nmethod::_orig_pc_offset" } },
    { AT(nmethod.verified_entry), OLDEST, 22, { "nmethod::_verified_entry_point" } },
    { AT(nmethod.verified_entry_offset), 23, NEWEST, { "nmethod::_verified_entry_offset" } },
    { AT(nmethod.immutable_data), 23, NEWEST, { "nmethod::_immutable_data" } },
    { AT(nmethod.metadata_offset), OLDEST, 24, { "nmethod::_metadata_offset" } },
    { AT(nmethod.scopes_offset), OLDEST, 8, { "nmethod::_scopes_data_offset" } },
    { AT(nmethod.scopes_begin), 9, 22, { "CompiledMethod::_scopes_data_begin" } },
    { AT(nmethod.scopes_offset), 23, NEWEST, { "nmethod::_scopes_data_offset" } },
    { AT(nmethod.points_offset), OLDEST, NEWEST, { "nmethod::_scopes_pcs_offset" } },
    { AT(nmethod.points_end_offset), OLDEST, 22, { "nmethod::_dependencies_offset" } },
    { AT(nmethod.points_end_offset), 23, NEWEST, { "nmethod::_scopes_data_offset" } },

    { AT(point.bytes), OLDEST, NEWEST, { "PcDesc" } },
    { AT(point.pc_offset), OLDEST, NEWEST, { "PcDesc::_pc_offset" } },
    { AT(point.scope_offset), OLDEST, NEWEST, { "PcDesc::_scope_decode_offset" } },

    { AT(method.constant_part), OLDEST, NEWEST, { "Method::_constMethod" } },
    { AT(method.header_bytes), OLDEST, NEWEST, { "ConstMethod" } },
    { AT(method.words), OLDEST, NEWEST, { "ConstMethod::_constMethod_size" } },
    { AT(method.pool), OLDEST, NEWEST, { "ConstMethod::_constants" } },
    { AT(method.flags), OLDEST, NEWEST, { "ConstMethod::_flags._flags", "ConstMethod::_flags" } },
    { AT(method.code_size), OLDEST, NEWEST, { "ConstMethod::_code_size" } },
    { AT(method.name_index), OLDEST, NEWEST, { "ConstMethod::_name_index" } },

    { AT(pool.header_bytes), OLDEST, NEWEST, { "ConstantPool" } },
    { AT(pool.length), OLDEST, NEWEST, { "ConstantPool::_length" } },
    { AT(pool.holder), OLDEST, NEWEST, { "ConstantPool::_pool_holder" } },
    { AT(pool.file_index), 15, NEWEST, { "ConstantPool::_source_file_name_index" } },
    { AT(class.file_index), OLDEST, 14, { "InstanceKlass::_source_file_name_index" } },
    { AT(class.name), OLDEST, NEWEST, { "Klass::_name" } },
    { AT(symbol.length), OLDEST, NEWEST, { "Symbol::_length" } },
    { AT(symbol.body), OLDEST, NEWEST, { "Symbol::_body" } },
    /* clang-format on */
};

struct error *hotspot_layout_find(const struct vmstructs *structs, unsigned version,
                                  struct hotspot_layout *out)
{
    if (version < OLDEST || version > NEWEST)
        return error_new(ERROR_UNSUPPORTED, "only versions %d to %d are known", OLDEST, NEWEST);
    *out = (struct hotspot_layout){ 0 };
    for (size_t i = 0; i < COUNT_OF(conventions) && conventions[i].since <= version; i++) {
        out->bytecode_pointer_slot = conventions[i].bytecode_pointer_slot;
        out->caller_sp_register = conventions[i].caller_sp_register;
        out->lowest_coded_byte = conventions[i].lowest_coded_byte;
    }
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        if (version < sources[i].since || version > sources[i].until)
            continue;
        struct vm_field field = vmstructs_find(structs, sources[i].names[0]);
        if (!field.bytes && sources[i].names[1])
            field = vmstructs_find(structs, sources[i].names[1]);
        if (!field.bytes)
            return error_new(ERROR_UNSUPPORTED, "this build does not describe %s",
                             sources[i].names[0]);
        memcpy((char *)out + sources[i].member, &field, sizeof(field));
    }
    return NULL;
}
