#include "runtimes/python/layout.h"

#include "base/memory.h"

#define LAYOUT struct python_layout

/* From 3.13 on, _PyRuntime starts with the offsets that debuggers need. */
#define PUBLISHED(member) .published = "_Py_DebugOffsets." member

static const struct layout_field fields[] = {
    /* clang-format off */
    LAYOUT_FIELD(lists.first_interpreter, "pyruntimestate.interpreters.head", PUBLISHED("runtime_state.interpreters_head")),
    LAYOUT_FIELD(lists.next_interpreter, "_is.next", PUBLISHED("interpreter_state.next")),
    LAYOUT_FIELD(lists.first_thread, "_is.threads.head|_is.tstate_head", PUBLISHED("interpreter_state.threads_head")),

    LAYOUT_FIELD(thread.next, "_ts.next", PUBLISHED("thread_state.next")),
    LAYOUT_FIELD(thread.interpreter, "_ts.interp", PUBLISHED("thread_state.interp")),
    LAYOUT_FIELD(thread.pthread, "_ts.thread_id", PUBLISHED("thread_state.thread_id")),
    LAYOUT_FIELD(thread.serial, "_ts.id"),
    LAYOUT_OPTIONAL(thread.frame, "_ts.current_frame|_ts.frame", PUBLISHED("thread_state.current_frame")),
    LAYOUT_OPTIONAL(thread.cframe, "_ts.cframe"),
    LAYOUT_OPTIONAL(cframe.frame, "_PyCFrame.current_frame"),
    LAYOUT_OPTIONAL(cframe.previous, "_PyCFrame.previous"),

    LAYOUT_FIELD(frame.previous, "_PyInterpreterFrame.previous|_frame.f_back", PUBLISHED("interpreter_frame.previous")),
    LAYOUT_FIELD(frame.code, "_PyInterpreterFrame.f_executable|_PyInterpreterFrame.f_code|_frame.f_code", PUBLISHED("interpreter_frame.executable")),
    LAYOUT_OPTIONAL(frame.function, "_PyInterpreterFrame.f_funcobj|_PyInterpreterFrame.f_func"),
    LAYOUT_FIELD(frame.globals, "_PyInterpreterFrame.f_globals|_frame.f_globals"),
    LAYOUT_FIELD(frame.instruction, "_PyInterpreterFrame.instr_ptr|_PyInterpreterFrame.prev_instr|_frame.f_lasti", PUBLISHED("interpreter_frame.instr_ptr")),
    LAYOUT_FIELD(frame.locals, "_PyInterpreterFrame.localsplus|_frame.f_localsplus", PUBLISHED("interpreter_frame.localsplus")),
    LAYOUT_OPTIONAL(frame.owner, "_PyInterpreterFrame.owner", PUBLISHED("interpreter_frame.owner")),
    LAYOUT_OPTIONAL(frame.is_entry, "_PyInterpreterFrame.is_entry"),
    LAYOUT_OPTIONAL(frame.bytecode_copy, "_PyInterpreterFrame.tlbc_index", PUBLISHED("interpreter_frame.tlbc_index")),
    LAYOUT_OPTIONAL(owner.generator, "FRAME_OWNED_BY_GENERATOR"),
    LAYOUT_OPTIONAL(owner.loop, "FRAME_OWNED_BY_INTERPRETER|FRAME_OWNED_BY_CSTACK"),

    LAYOUT_FIELD(code.first_line, "PyCodeObject.co_firstlineno", PUBLISHED("code_object.firstlineno")),
    LAYOUT_FIELD(code.file, "PyCodeObject.co_filename", PUBLISHED("code_object.filename")),
    LAYOUT_FIELD(code.name, "PyCodeObject.co_qualname|PyCodeObject.co_name", PUBLISHED("code_object.qualname")),
    LAYOUT_FIELD(code.lines, "PyCodeObject.co_linetable|PyCodeObject.co_lnotab", PUBLISHED("code_object.linetable")),
    LAYOUT_OPTIONAL(code.lnotab, "PyCodeObject.co_lnotab"),
    LAYOUT_OPTIONAL(code.bytecode, "PyCodeObject.co_code_adaptive", PUBLISHED("code_object.co_code_adaptive")),
    LAYOUT_OPTIONAL(code.first_traceable, "PyCodeObject._co_firsttraceable"),
    LAYOUT_OPTIONAL(code.bytecode_copies, "PyCodeObject.co_tlbc", PUBLISHED("code_object.co_tlbc")),
    LAYOUT_OPTIONAL(code.copies_items, "_PyCodeArray.entries"),

    LAYOUT_FIELD(object.type, "_object.ob_type", PUBLISHED("pyobject.ob_type")),
    LAYOUT_OPTIONAL(object.gil_free_owner, "_object.ob_tid"),
    LAYOUT_FIELD(type.name, "_typeobject.tp_name", PUBLISHED("type_object.tp_name")),
    LAYOUT_FIELD(type.members, "_typeobject.tp_members"),
    LAYOUT_FIELD(type.member_size, "sizeof PyMemberDef"),
    LAYOUT_FIELD(type.member_offset, "PyMemberDef.offset"),
    LAYOUT_FIELD(type.object_size, "_typeobject.tp_basicsize", PUBLISHED("type_object.tp_basicsize")),
    LAYOUT_FIELD(type.dict, "_typeobject.tp_dictoffset", PUBLISHED("type_object.tp_dictoffset")),
    LAYOUT_FIELD(type.shared_keys, "_heaptypeobject.ht_cached_keys", PUBLISHED("heap_type_object.ht_cached_keys")),

    LAYOUT_FIELD(bytes.length, "PyBytesObject.ob_base.ob_size", PUBLISHED("bytes_object.ob_size")),
    LAYOUT_FIELD(bytes.data, "PyBytesObject.ob_sval", PUBLISHED("bytes_object.ob_sval")),
    LAYOUT_FIELD(text.length, "PyASCIIObject.length", PUBLISHED("unicode_object.length")),
    LAYOUT_FIELD(text.kind_bit, "bit PyASCIIObject.state.kind"),
    LAYOUT_FIELD(text.ascii, "sizeof PyASCIIObject", PUBLISHED("unicode_object.asciiobject_size")),
    LAYOUT_FIELD(text.compact, "sizeof PyCompactUnicodeObject", PUBLISHED("unicode_object.compactunicodeobject_size")),

    LAYOUT_FIELD(dict.keys, "PyDictObject.ma_keys", PUBLISHED("dict_object.ma_keys")),
    LAYOUT_FIELD(dict.values, "PyDictObject.ma_values", PUBLISHED("dict_object.ma_values")),
    LAYOUT_OPTIONAL(dict.tagged_with_values, "PyDictOrValues.values"),
    /* Before 3.11 the header of these is not installed. */
    LAYOUT_OPTIONAL(keys.index_log, "_dictkeysobject.dk_log2_index_bytes"),
    LAYOUT_OPTIONAL(keys.kind, "_dictkeysobject.dk_kind"),
    LAYOUT_FIELD(keys.count, "_dictkeysobject.dk_nentries|=32"),
    LAYOUT_FIELD(keys.index, "_dictkeysobject.dk_indices|=40"),
    LAYOUT_FIELD(values.items, "_dictvalues.values|=0"),
    LAYOUT_OPTIONAL(values.valid, "_dictvalues.valid"),

    /* For tasks and locks. */
    LAYOUT_FIELD(lists.modules, "_is.imports.modules|_is.modules", PUBLISHED("interpreter_state.imports_modules")),
    LAYOUT_OPTIONAL(thread.tasks, "_PyThreadStateImpl.asyncio_tasks_head"),
    LAYOUT_FIELD(coroutine.frame, "_PyCoroObject.cr_iframe|PyCoroObject.cr_iframe|PyCoroObject.cr_frame", PUBLISHED("gen_object.gi_iframe")),
    LAYOUT_OPTIONAL(coroutine.state, "_PyCoroObject.cr_frame_state|PyCoroObject.cr_frame_state", PUBLISHED("gen_object.gi_frame_state")),
    LAYOUT_FIELD(coroutine.executing, "FRAME_EXECUTING|=1"),
    LAYOUT_OPTIONAL(frame.state, "_frame.f_state|_frame.f_executing"),
    LAYOUT_OPTIONAL(frame.top_pointer, "_PyInterpreterFrame.stackpointer|_frame.f_stacktop"),
    LAYOUT_OPTIONAL(frame.top_index, "_PyInterpreterFrame.stacktop|_frame.f_stackdepth"),
    LAYOUT_OPTIONAL(frame.operands, "_frame.f_valuestack"),
    LAYOUT_OPTIONAL(code.local_count, "PyCodeObject.co_nlocalsplus"),
    LAYOUT_OPTIONAL(code.handlers, "PyCodeObject.co_exceptiontable"),
    LAYOUT_OPTIONAL(frame.block_count, "_frame.f_iblock"),
    LAYOUT_OPTIONAL(frame.blocks, "_frame.f_blockstack"),
    LAYOUT_FIELD(object.head, "sizeof _object"),
    LAYOUT_FIELD(type.base, "_typeobject.tp_base"),
    LAYOUT_FIELD(set.mask, "PySetObject.mask"),
    LAYOUT_FIELD(set.table, "PySetObject.table"),
    LAYOUT_FIELD(method.definition, "PyCFunctionObject.m_ml"),
    LAYOUT_FIELD(method.self, "PyCFunctionObject.m_self"),
    LAYOUT_FIELD(method.unbound_definition, "PyMethodDescrObject.d_method"),
    /* clang-format on */
};

const struct layout_spec python_layout_spec = {
    .fields = fields, .field_count = COUNT_OF(fields), .table =
#include "layouts/python.inc"
};
