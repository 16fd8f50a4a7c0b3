/* Where V8 keeps things, without pointer compression. Offsets are in bytes, from an
 * object's first byte or from a frame pointer. */
#pragma once

#include "runtimes/layout/layout.h"
#include "runtimes/runtime.h"

/* The same in every supported version. */
enum {
    V8_FRAME_CONTEXT = -8, /* or twice the frame's type, if it is no JavaScript function's */
    V8_FRAME_FUNCTION = -16,
    V8_FRAME_BYTECODE = -32,
    V8_FRAME_BYTECODE_OFFSET = -40,
    V8_FRAME_TYPE_WASM = 4,
    V8_FRAME_TYPE_WASM_TO_JS = 5,

    V8_REGISTER_CLOSURE = BY_ARCHITECTURE(X86_RDI, 1), /* on entry to a function */
    V8_REGISTER_BYTECODE = BY_ARCHITECTURE(X86_R12, 20),
    V8_REGISTER_BYTECODE_OFFSET = BY_ARCHITECTURE(X86_R9, 19),

    V8_MAP_TYPE = 12,
    V8_ARRAY_LENGTH = 8,
    V8_ARRAY_DATA = 16,
    V8_WRAPPER_SHARED = 8,
    V8_DEBUG_INFO_SCRIPT = 24,

    V8_SCRIPT_SOURCE = 8,
    V8_SCRIPT_NAME = 16,
    V8_SCRIPT_LINE_OFFSET = 24,
    V8_SCRIPT_ID = 64,

    V8_SCOPE_LOCAL_COUNT = 24,
    V8_SCOPE_MAX_LISTED_NAMES = 74, /* more are kept in one hash table */
    V8_SCOPE_TYPE_MASK = 15,
    V8_SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
    V8_SCOPE_HAS_NAME = 3 << 12,
    V8_SCOPE_HAS_INFERRED_NAME = 1 << 14,

    V8_STRING_HASH = 8,
    V8_STRING_LENGTH = 12,
    V8_STRING_DATA = 16,   /* characters, another string, or an external resource */
    V8_STRING_SECOND = 24, /* a pair's other half, a slice's offset, or external characters */
    V8_STRING_TYPES = 128, /* those below this are strings, and made of the following bits */
    V8_STRING_FORM = 7,
    V8_STRING_ONE_BYTE = 8,
    V8_STRING_UNCACHED = 16,

    V8_CODE_ALIGNMENT = BY_ARCHITECTURE(64, 32),
    V8_CODE_KIND_MASK = 15,

    V8_BLOB_TABLE = 24, /* in the embedded data: each builtin's offset and size */
};

enum v8_string_form {
    V8_STRING_SEQUENTIAL = 0,
    V8_STRING_PAIR = 1,
    V8_STRING_EXTERNAL = 2,
    V8_STRING_SLICE = 3,
    V8_STRING_THIN = 5,
};

/* The first two have these numbers in every version. */
enum v8_code_kind {
    V8_KIND_BUILTIN = 2,
    V8_KIND_REGEXP = 3,
    V8_KIND_STUB,
    V8_KIND_BASELINE,
    V8_KIND_OPTIMIZED,
};

enum v8_type {
    V8_BYTE_ARRAY,
    V8_BYTECODE,
    V8_CODE,
    V8_DEBUG_INFO,
    V8_FIXED_ARRAY,
    V8_INSTRUCTIONS, /* the object that holds machine code: the Code itself before V8 11 */
    V8_ODDBALL,      /* undefined and the like */
    V8_PROTECTED_ARRAY,
    V8_SCOPE,
    V8_SCRIPT,
    V8_SHARED,
    V8_SHARED_WRAPPER,
    V8_TRUSTED_ARRAY,
    V8_TRUSTED_BYTES,
    V8_TRUSTED_WEAK_ARRAY,
    V8_WEAK_ARRAY,
    V8_TYPE_COUNT
};

/* layout.c says which of these V8 exports for debuggers, and which go by its version. */
struct v8_layout {
    struct {
        layout_value header; /* the bytes before the machine code */
        unsigned code;       /* 0 if this is the Code itself */
    } instructions;
    struct {
        unsigned deoptimization; /* in baseline code, the bytecode */
        unsigned positions;      /* in baseline code, the size of each bytecode's instructions */
        layout_value flags, size;
    } code;
    struct {
        layout_value literals, shared, inlinings; /* indexes */
    } deoptimization;
    struct {
        unsigned positions;
        layout_value data;
    } bytecode;
    struct {
        layout_value scope, script;
    } shared;
    struct {
        unsigned flags;
        unsigned positions; /* 0 if they follow the names */
        unsigned locals;
        unsigned module_type; /* which has one more word before its locals; 0 if none does */
    } scope;
    layout_value function_shared;
    layout_value baseline_kind; /* the optimisers' follow it */
    layout_value integer_shift;
    unsigned blob_entry_bytes;
    layout_value types[V8_TYPE_COUNT]; /* LAYOUT_ABSENT for one that this version lacks */
};

/* Appends the version to `name`, even if it is not supported. */
struct error *v8_layout_read(struct image *image, struct buffer *name, struct v8_layout *layout);
