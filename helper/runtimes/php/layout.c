#include "runtimes/php/layout.h"

#include "base/memory.h"

#define LAYOUT struct php_layout

static const struct layout_field fields[] = {
    LAYOUT_FIELD(globals.frame, "_zend_executor_globals.current_execute_data"),
    LAYOUT_FIELD(globals.stack_page_size, "_zend_executor_globals.vm_stack_page_size"),

    LAYOUT_FIELD(frame.instruction, "_zend_execute_data.opline"),
    LAYOUT_FIELD(frame.function, "_zend_execute_data.func"),
    LAYOUT_FIELD(frame.object, "_zend_execute_data.This.value"),
    LAYOUT_FIELD(frame.flags, "_zend_execute_data.This.u1"),
    LAYOUT_FIELD(frame.caller, "_zend_execute_data.prev_execute_data"),
    LAYOUT_FIELD(called_from_native, "ZEND_CALL_TOP|=0x20000"),

    LAYOUT_FIELD(function.type, "_zend_op_array.type"),
    LAYOUT_FIELD(function.name, "_zend_op_array.function_name"),
    LAYOUT_FIELD(function.owner, "_zend_op_array.scope"),
    LAYOUT_FIELD(function.code, "_zend_op_array.opcodes"),
    LAYOUT_FIELD(function.code_length, "_zend_op_array.last"),
    LAYOUT_FIELD(function.file, "_zend_op_array.filename"),
    LAYOUT_FIELD(function.first_line, "_zend_op_array.line_start"),
    LAYOUT_FIELD(function.is_builtin, "ZEND_INTERNAL_FUNCTION|=1"),

    LAYOUT_FIELD(instruction.size, "sizeof _zend_op"),
    LAYOUT_FIELD(instruction.line, "_zend_op.lineno"),

    LAYOUT_FIELD(generator.placeholder, "_zend_generator.execute_fake"),
    LAYOUT_FIELD(generator.frame, "_zend_generator.execute_data"),
    LAYOUT_FIELD(generator.delegate, "_zend_generator.node.parent"),

    LAYOUT_FIELD(string.type, "_zend_string.gc.u.type_info"),
    LAYOUT_FIELD(string.length, "_zend_string.len"),
    LAYOUT_FIELD(string.text, "_zend_string.val"),

    LAYOUT_FIELD(class_name, "_zend_class_entry.name"),
};

const struct layout_spec php_layout_spec = {
    .fields = fields, .field_count = COUNT_OF(fields), .table =
#include "layouts/php.inc"
};
