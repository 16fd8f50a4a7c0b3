#include "runtimes/v8/layout.h"

#include "base/memory.h"

/* What the metadata does not tell. */
static const struct {
    unsigned major, minor;
    struct v8_layout layout;
} versions[] = {
    /* Node.js 18 */
    { 10,
      2,
      {
          .code = { .deoptimization = 16, .positions = 24 },
          .bytecode.positions = 32,
          .scope = { .flags = 12, .locals = 32 },
          .blob_entry_bytes = 28,
      } },
    /* Node.js 20 */
    { 11,
      3,
      {
          .instructions.code = 8,
          .code = { .deoptimization = 16, .positions = 24 },
          .bytecode.positions = 32,
          .scope = { .flags = 12, .locals = 32 },
          .blob_entry_bytes = 32,
      } },
    /* Node.js 22 */
    { 12,
      4,
      {
          .instructions.code = 8,
          .code = { .deoptimization = 8, .positions = 16 },
          .bytecode.positions = 24,
          .scope = { .flags = 12, .locals = 32, .module_type = 3 },
          .blob_entry_bytes = 12,
      } },
    /* Node.js 24 */
    { 13,
      6,
      {
          .instructions.code = 8,
          .code = { .deoptimization = 8, .positions = 16 },
          .bytecode.positions = 24,
          .scope = { .flags = 8, .positions = 32, .locals = 48, .module_type = 5 },
          .blob_entry_bytes = 12,
      } },
};

#define LAYOUT struct v8_layout

/* Each name follows "v8dbg_". A number stands for the one version that lacks the constant. */
static const struct layout_field fields[] = {
    /* clang-format off */
    LAYOUT_FIELD(instructions.header, "class_InstructionStream__instruction_start__uintptr_t"
                                      "|class_Code__instruction_start__uintptr_t"),
    LAYOUT_FIELD(code.flags, "class_Code__flags__uint32_t|=48"),
    LAYOUT_FIELD(code.size, "class_Code__instruction_size__int|=56"),
    LAYOUT_FIELD(deoptimization.literals, "DeoptimizationDataLiteralArrayIndex|=2"),
    LAYOUT_FIELD(deoptimization.shared, "DeoptimizationDataWrappedSharedFunctionInfoIndex"
                                        "|DeoptimizationDataSharedFunctionInfoIndex|=6"),
    LAYOUT_FIELD(deoptimization.inlinings, "DeoptimizationDataInliningPositionsIndex|=7"),
    LAYOUT_FIELD(bytecode.data, "class_BytecodeArray__data__uintptr_t"),
    LAYOUT_FIELD(shared.scope,
                 "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"
                 "|class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_"
                 "|class_SharedFunctionInfo__name_or_scope_info__Object"),
    LAYOUT_FIELD(shared.script, "class_SharedFunctionInfo__script__Tagged_HeapObject_"
                                "|class_SharedFunctionInfo__script_or_debug_info__HeapObject"),
    LAYOUT_FIELD(function_shared, "class_JSFunction__shared__SharedFunctionInfo"),
    LAYOUT_FIELD(baseline_kind, "CodeKindBaseline"),
    LAYOUT_FIELD(integer_shift, "SmiShiftSize"),

    LAYOUT_FIELD(types[V8_SHARED], "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
    LAYOUT_FIELD(types[V8_INSTRUCTIONS], "type_InstructionStream__INSTRUCTION_STREAM_TYPE"
                                         "|type_Code__CODE_TYPE"),
    LAYOUT_FIELD(types[V8_CODE], "type_Code__CODE_TYPE"),
    LAYOUT_FIELD(types[V8_BYTECODE], "type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
    LAYOUT_FIELD(types[V8_SCOPE], "type_ScopeInfo__SCOPE_INFO_TYPE"),
    LAYOUT_FIELD(types[V8_SCRIPT], "type_Script__SCRIPT_TYPE"),
    LAYOUT_OPTIONAL(types[V8_BYTE_ARRAY], "type_ByteArray__BYTE_ARRAY_TYPE"),
    LAYOUT_OPTIONAL(types[V8_DEBUG_INFO], "type_DebugInfo__DEBUG_INFO_TYPE"),
    LAYOUT_OPTIONAL(types[V8_FIXED_ARRAY], "type_FixedArray__FIXED_ARRAY_TYPE"),
    LAYOUT_OPTIONAL(types[V8_ODDBALL], "type_Oddball__ODDBALL_TYPE"),
    LAYOUT_OPTIONAL(types[V8_PROTECTED_ARRAY],
                    "type_ProtectedFixedArray__PROTECTED_FIXED_ARRAY_TYPE"),
    LAYOUT_OPTIONAL(types[V8_SHARED_WRAPPER],
                    "type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"),
    LAYOUT_OPTIONAL(types[V8_TRUSTED_ARRAY], "type_TrustedFixedArray__TRUSTED_FIXED_ARRAY_TYPE"),
    LAYOUT_OPTIONAL(types[V8_TRUSTED_BYTES], "type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE"),
    LAYOUT_OPTIONAL(types[V8_TRUSTED_WEAK_ARRAY],
                    "type_TrustedWeakFixedArray__TRUSTED_WEAK_FIXED_ARRAY_TYPE"),
    LAYOUT_OPTIONAL(types[V8_WEAK_ARRAY], "type_WeakFixedArray__WEAK_FIXED_ARRAY_TYPE"),
    /* clang-format on */
};

static const struct layout_spec spec = { fields, COUNT_OF(fields), NULL };

/* 0 if there is no such symbol. */
static uint32_t constant(struct image *image, const char *symbol)
{
    struct cursor bytes = runtime_constant(image, symbol);
    return cursor_u32(&bytes);
}

static bool look_up(void *image, const char *name, layout_value *value)
{
    char symbol[128];
    snprintf(symbol, sizeof(symbol), "v8dbg_%s", name);
    *value = (uint16_t)constant(image, symbol);
    return runtime_defines(image, symbol);
}

static struct error *check(void *context, const void *candidate)
{
    (void)context;
    const struct v8_layout *layout = candidate;
    return layout->integer_shift == 31
               ? NULL
               : error_new(ERROR_UNSUPPORTED, "it was built with pointer compression");
}

struct error *v8_layout_read(struct image *image, struct buffer *name, struct v8_layout *layout)
{
    unsigned major = constant(image, "_ZN2v88internal7Version6major_E");
    unsigned minor = constant(image, "_ZN2v88internal7Version6minor_E");
    if (major)
        buffer_printf(name, "(V8 %u.%u)", major, minor);
    size_t row = 0;
    while (row < COUNT_OF(versions) &&
           (versions[row].major != major || versions[row].minor != minor))
        row++;
    if (row == COUNT_OF(versions))
        return error_new(ERROR_UNSUPPORTED,
                         "only Node.js 18, 20, 22 and 24 can be read; start this one with "
                         "--perf-basic-prof to have its functions named");
    *layout = versions[row].layout;
    AUTO(error_free)
    struct error *err = layout_resolve(
        &(struct layout_query){ &spec, "", .look_up = look_up, .check = check, .context = image },
        layout);
    /* Neither a debug package nor a table would help. */
    if (!err)
        return NULL;
    return layout->function_shared
               ? check(NULL, layout)
               : error_new(ERROR_UNSUPPORTED, "it was built without post-mortem metadata");
}
