/* Where V8 keeps things on x86-64, without pointer compression. Offsets are in bytes, from an
 * object's first byte or from a frame pointer. */
#pragma once

#include "runtimes/runtime.h"

/* The same in every supported version. */
enum {
    V8_FRAME_CONTEXT = -8, /* or twice the frame's type, if it is no JavaScript function's */
    V8_FRAME_FUNCTION = -16,
    V8_FRAME_BYTECODE = -32,
    V8_FRAME_BYTECODE_OFFSET = -40,
    V8_FRAME_TYPE_WASM = 4,

    V8_MAP_TYPE = 12,
    V8_ARRAY_LENGTH = 8,
    V8_ARRAY_DATA = 16,
    V8_FUNCTION_SHARED = 24,
    V8_SHARED_SCOPE = 16,
    V8_SHARED_SCRIPT = 32,
    V8_DEBUG_INFO_SCRIPT = 24,
    V8_BYTECODE_POSITIONS = 32,

    V8_SCRIPT_SOURCE = 8,
    V8_SCRIPT_NAME = 16,
    V8_SCRIPT_LINE_OFFSET = 24,
    V8_SCRIPT_ID = 64,

    V8_SCOPE_FLAGS = 8,
    V8_SCOPE_LOCAL_COUNT = 24,
    V8_SCOPE_LOCALS = 32,
    V8_SCOPE_MAX_LISTED_NAMES = 74, /* more are kept in one hash table */
    V8_SCOPE_HAS_CLASS_VARIABLE = 1 << 10,
    V8_SCOPE_HAS_NAME = 3 << 12,
    V8_SCOPE_HAS_INFERRED_NAME = 1 << 14,

    V8_STRING_LENGTH = 12,
    V8_STRING_DATA = 16,   /* characters, another string, or an external resource */
    V8_STRING_SECOND = 24, /* a pair's other half, a slice's offset, or external characters */
    V8_STRING_TYPES = 128, /* those below this are strings, and made of the following bits */
    V8_STRING_FORM = 7,
    V8_STRING_ONE_BYTE = 8,
    V8_STRING_UNCACHED = 16,

    V8_CODE_ALIGNMENT = 64,
    V8_CODE_DEOPTIMIZATION = 16, /* in baseline code, the bytecode */
    V8_CODE_POSITIONS = 24,      /* in baseline code, the size of each bytecode's instructions */
    V8_CODE_FLAGS = 48,
    V8_CODE_KIND_MASK = 15,
    V8_BASELINE_PROLOGUE_CALL = 15, /* the latest offset of the call that builds the frame */

    /* Elements of the deoptimization data. */
    V8_DEOPTIMIZATION_LITERALS = 2,
    V8_DEOPTIMIZATION_SHARED = 6,
    V8_DEOPTIMIZATION_INLININGS = 7,

    V8_BLOB_TABLE = 24, /* in the embedded data: each builtin's offset and size */
};

enum v8_string_form {
    V8_STRING_SEQUENTIAL = 0,
    V8_STRING_PAIR = 1,
    V8_STRING_EXTERNAL = 2,
    V8_STRING_SLICE = 3,
    V8_STRING_THIN = 5,
};

enum v8_code_kind {
    V8_KIND_BUILTIN = 2,
    V8_KIND_REGEXP = 3,
    V8_KIND_BASELINE = 11,
    V8_KIND_MAGLEV = 12,
    V8_KIND_TURBOFAN = 13,
};

enum v8_type {
    V8_BYTE_ARRAY,
    V8_BYTECODE,
    V8_CODE,
    V8_DEBUG_INFO,
    V8_FIXED_ARRAY,
    V8_INSTRUCTIONS, /* the object that holds machine code: the Code itself before V8 11 */
    V8_ODDBALL,      /* undefined and the like */
    V8_SCOPE,
    V8_SCRIPT,
    V8_SHARED,
    V8_WEAK_ARRAY,
    V8_TYPE_COUNT
};

struct v8_version {
    unsigned major, minor;
    unsigned instructions_header; /* the bytes of V8_INSTRUCTIONS before the machine code */
    unsigned instructions_code;   /* its field that leads to the Code, or 0 if it is the Code */
    unsigned code_size;
    unsigned bytecode_data;
    unsigned blob_entry_bytes;
};

struct v8_layout {
    struct v8_version version;
    uint16_t types[V8_TYPE_COUNT];
};

bool v8_layout_present(struct image *image);

/* Appends the version to `name`, even if it is not supported. */
struct error *v8_layout_read(struct image *image, struct buffer *name, struct v8_layout *layout);
