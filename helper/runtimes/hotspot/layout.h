/* Where one version of HotSpot keeps what a walk needs. layout.c names each field's source. */
#pragma once

#include "runtimes/hotspot/vmstructs.h"

struct hotspot_layout {
    /* What the exported tables do not say. */
    int bytecode_pointer_slot;  /* of an interpreted frame, in words from its frame pointer */
    uint8_t caller_sp_register; /* while an interpreted method is being entered */
    uint8_t lowest_coded_byte;  /* compressed numbers avoid smaller bytes */

    /* A field that only some versions have also tells which way a thing is done. */
    struct vm_field call_stub_return, interpreter, only_heap, heaps;
    struct {
        struct vm_field length, items;
    } array;
    struct {
        struct vm_field memory, segment_map, segment_shift, low, limit, block_bytes, block_used;
    } heap;
    struct {
        struct vm_field buffer, end, codelet_size, codelet_description;
    } queue;
    struct {
        struct vm_field name, size, frame_words, frame_complete, code_begin, code_offset,
            data_offset, mutable_data, relocation_size;
    } blob;
    struct {
        struct vm_field method, compile_id, stub_offset, original_pc_offset, verified_entry,
            verified_entry_offset, immutable_data, metadata_offset, scopes_begin, scopes_offset,
            points_offset, points_end_offset;
    } nmethod;
    struct {
        struct vm_field bytes, pc_offset, scope_offset;
    } point;
    struct {
        struct vm_field constant_part, header_bytes, words, pool, flags, code_size, name_index;
    } method;
    struct {
        struct vm_field header_bytes, length, holder, file_index;
    } pool;
    struct {
        struct vm_field name, file_index;
    } class;
    struct {
        struct vm_field length, body;
    } symbol;
};

/* `version` is 8 for Java 8, and so on. ERROR_UNSUPPORTED says why this VM cannot be walked. */
struct error *hotspot_layout_find(const struct vmstructs *structs, unsigned version,
                                  struct hotspot_layout *out);
