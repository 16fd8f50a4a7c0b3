/* One running HotSpot: its version and flags, and the blobs of code that it has generated. */
#pragma once

#include "runtimes/hotspot/layout.h"

enum {
    VM_MAX_HEAPS = 8,
    VM_LABEL_BYTES = 64,
};

struct code_heap {
    uint64_t start, end, segment_map;
    unsigned segment_shift;
};

struct vm {
    struct remote *memory;
    struct vmstructs structs;
    unsigned version; /* 8 for Java 8, and so on */

    /* Set by vm_survey(). */
    struct hotspot_layout layout;
    uint64_t call_stub_return; /* where Java code returns to the native code that called it */
    struct code_heap heaps[VM_MAX_HEAPS];
    size_t heap_count;
};

/* A compiled method, a stub, or the interpreter. */
struct blob {
    uint64_t address, end, code;
    uint64_t frame_complete; /* where the prologue ends */
    uint32_t frame_bytes;    /* with the return address; 0 if it has no fixed size */
    bool is_method;
    uint32_t compile_id; /* no two methods have the same */
    char name[VM_LABEL_BYTES];
};

/* A piece of the interpreter, such as the code for one bytecode. */
struct codelet {
    uint64_t start, end;
    char description[VM_LABEL_BYTES];
};

/* ERROR_BUSY until the VM is ready to run Java code. Release it whatever the result. */
struct error *vm_open(const struct runtime_target *target, struct buffer *release, struct vm *vm);
void vm_release(struct vm *vm);

/* Prepares for the calls below vm_flag(), or says why this VM cannot be walked. */
struct error *vm_survey(struct vm *vm);

/* 0 if this VM has no such field. */
uint64_t vm_read_named(const struct vm *vm, uint64_t object, const char *name);

enum vm_flag {
    VM_FLAG_UNKNOWN,
    VM_FLAG_OFF,
    VM_FLAG_ON,
};

/* One of the -XX:+ options. */
enum vm_flag vm_flag(const struct vm *vm, const char *name);

/* NULL unless the address is in the code cache. Reads no memory. */
const struct code_heap *vm_heap_at(const struct vm *vm, uint64_t pc);

bool vm_blob_at(const struct vm *vm, uint64_t pc, struct blob *out);
bool vm_codelet_at(const struct vm *vm, uint64_t pc, struct codelet *out);

/* The name of the intrinsic that starts at that address, or NULL. It lasts as long as the VM. */
const char *vm_routine_name(const struct vm *vm, uint64_t entry);

/* The text of a Symbol, or of one in a constant pool. It is cut to fit. */
bool vm_symbol(const struct vm *vm, uint64_t symbol, char *out, size_t size);
bool vm_constant(const struct vm *vm, uint64_t pool, uint64_t index, char *out, size_t size);

/* Reads a number in the UNSIGNED5 coding of scopes and line tables. */
uint32_t vm_coded_number(const struct vm *vm, struct cursor *stream);
