#include "runtimes/v8/layout.h"

#include "base/memory.h"

static const struct v8_version versions[] = {
    {
        /* Node.js 18 */
        .major = 10,
        .minor = 2,
        .instructions = { .header = 128 },
        .code = { .deoptimization = 16, .positions = 24, .flags = 48, .size = 40 },
        .deoptimization = { .literals = 2, .shared = 6, .inlinings = 7 },
        .bytecode = { .positions = 32, .data = 56 },
        .shared = { .scope = 16, .script = 32 },
        .scope = { .flags = 12, .locals = 32 },
        .function_shared = 24,
        .baseline_kind = 11,
        .blob_entry_bytes = 28,
    },
    {
        /* Node.js 20 */
        .major = 11,
        .minor = 3,
        .instructions = { .header = 16, .code = 8 },
        .code = { .deoptimization = 16, .positions = 24, .flags = 48, .size = 56 },
        .deoptimization = { .literals = 2, .shared = 6, .inlinings = 7 },
        .bytecode = { .positions = 32, .data = 54 },
        .shared = { .scope = 16, .script = 32 },
        .scope = { .flags = 12, .locals = 32 },
        .function_shared = 24,
        .baseline_kind = 11,
        .blob_entry_bytes = 32,
    },
    {
        /* Node.js 22 */
        .major = 12,
        .minor = 4,
        .instructions = { .header = 32, .code = 8 },
        .code = { .deoptimization = 8, .positions = 16, .flags = 48, .size = 52 },
        .deoptimization = { .literals = 2, .shared = 6, .inlinings = 7 },
        .bytecode = { .positions = 24, .data = 64 },
        .shared = { .scope = 16, .script = 32 },
        .scope = { .flags = 12, .locals = 32, .module_type = 3 },
        .function_shared = 32,
        .baseline_kind = 10,
        .blob_entry_bytes = 12,
    },
    {
        /* Node.js 24 */
        .major = 13,
        .minor = 6,
        .instructions = { .header = 32, .code = 8 },
        .code = { .deoptimization = 8, .positions = 16, .flags = 52, .size = 56 },
        .deoptimization = { .literals = 3, .shared = 7, .inlinings = 8 },
        .bytecode = { .positions = 24, .data = 64 },
        .shared = { .scope = 24, .script = 40 },
        .scope = { .flags = 8, .positions = 32, .locals = 48, .module_type = 5 },
        .function_shared = 32,
        .baseline_kind = 10,
        .blob_entry_bytes = 12,
    },
};

/* Types are numbered when V8 is built, and exported for debuggers. */
static const char *const type_symbols[V8_TYPE_COUNT] = {
    [V8_BYTE_ARRAY] = "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE",
    [V8_BYTECODE] = "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE",
    [V8_CODE] = "v8dbg_type_Code__CODE_TYPE",
    [V8_DEBUG_INFO] = "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE",
    [V8_FIXED_ARRAY] = "v8dbg_type_FixedArray__FIXED_ARRAY_TYPE",
    [V8_INSTRUCTIONS] = "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE",
    [V8_ODDBALL] = "v8dbg_type_Oddball__ODDBALL_TYPE",
    [V8_PROTECTED_ARRAY] = "v8dbg_type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE",
    [V8_SCOPE] = "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE",
    [V8_SCRIPT] = "v8dbg_type_Script__SCRIPT_TYPE",
    [V8_SHARED] = "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE",
    [V8_SHARED_WRAPPER] = "v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE",
    [V8_TRUSTED_ARRAY] = "v8dbg_type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE",
    [V8_TRUSTED_BYTES] = "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE",
    [V8_TRUSTED_WEAK_ARRAY] = "v8dbg_type_TrustedWeakFixedArray__TRUSTED_WEAK_FIXED_ARRAY_TYPE",
    [V8_WEAK_ARRAY] = "v8dbg_type_WeakFixedArray__WEAK_FIXED_ARRAY_TYPE",
};

/* 0 if there is no such symbol. */
static uint32_t constant(struct image *image, const char *symbol)
{
    struct cursor bytes = runtime_constant(image, symbol);
    return cursor_u32(&bytes);
}

struct error *v8_layout_read(struct image *image, struct buffer *name, struct v8_layout *layout)
{
    unsigned major = constant(image, "_ZN2v88internal7Version6major_E");
    unsigned minor = constant(image, "_ZN2v88internal7Version6minor_E");
    if (major)
        buffer_printf(name, "(V8 %u.%u)", major, minor);
    const struct v8_version *version = NULL;
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (versions[i].major == major && versions[i].minor == minor)
            version = &versions[i];
    if (!version)
        return error_new(ERROR_UNSUPPORTED,
                         "only Node.js 18, 20, 22 and 24 can be read; start this one with "
                         "--perf-basic-prof to have its functions named");
    layout->version = *version;
    for (enum v8_type type = 0; type < V8_TYPE_COUNT; type++) {
        bool is_code = type == V8_INSTRUCTIONS && !version->instructions.code;
        uint16_t number = constant(image, type_symbols[is_code ? V8_CODE : type]);
        layout->types[type] = number ? number : -1;
    }
    if (layout->types[V8_SHARED] < 0)
        return error_new(ERROR_UNSUPPORTED, "it was built without post-mortem metadata");
    if (constant(image, "v8dbg_SmiShiftSize") != 31)
        return error_new(ERROR_UNSUPPORTED, "it was built with pointer compression");
    return NULL;
}
