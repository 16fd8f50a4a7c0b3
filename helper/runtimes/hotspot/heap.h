/* How one VM lays out references, objects and arrays. Nothing here is cached, so any thread may use
 * it with a remote of its own. The collector of garbage may move an object while it is read. */
#pragma once

#include "runtimes/hotspot/vm.h"

struct heap {
    bool compressed, coloured; /* how references are kept */
    uint64_t base;
    unsigned shift;

    bool compressed_classes, compact_headers;
    uint64_t class_base;
    unsigned class_shift;
    bool aligns_arrays; /* their items start at a multiple of 8, whatever their size */
};

struct heap heap_of(const struct vm *vm);

/* The object that the field or item at that address refers to, or 0. */
uint64_t heap_reference(const struct heap *heap, struct remote *memory, uint64_t address);

/* Likewise for one of the VM's own variables, which are never compressed. */
uint64_t heap_root(const struct heap *heap, struct remote *memory, uint64_t address);

/* Likewise for an OopHandle or a WeakHandle, which points to such a variable. */
uint64_t heap_handle(const struct heap *heap, struct remote *memory, uint64_t address);

uint64_t heap_class_of(const struct heap *heap, struct remote *memory, uint64_t object);

struct heap_array {
    uint64_t items;
    uint32_t length;
};

struct heap_array heap_array(const struct heap *heap, struct remote *memory, uint64_t array,
                             size_t item_bytes);

static inline size_t heap_reference_bytes(const struct heap *heap)
{
    return heap->compressed ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* One of the classes that the VM itself knows, from Java 17 on; or 0. */
uint64_t heap_well_known_class(const struct vm *vm, const char *name);

/* Of a field that the class itself declares, in its objects or if static in its mirror; or 0. NULL
 * asks for the last field that the VM has added, from Java 21 on. */
uint32_t heap_field_offset(const struct vm *vm, uint64_t class, const char *name);
