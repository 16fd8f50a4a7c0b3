#include "runtimes/ruby/layout.h"

#include "base/memory.h"

#define LAYOUT struct ruby_layout

static const struct layout_field fields[] = {
    LAYOUT_FIELD(vm.main_thread, "rb_vm_struct.ractor.main_thread|rb_vm_struct.main_thread"),
    LAYOUT_OPTIONAL(vm.main_ractor, "rb_vm_struct.ractor.main_ractor"),
    LAYOUT_OPTIONAL(vm.ractors, "rb_vm_struct.ractor.set"),
    LAYOUT_OPTIONAL(vm.threads, "rb_vm_struct.living_threads"),

    LAYOUT_FIELD(thread.link, "rb_thread_struct.lt_node|rb_thread_struct.vmlt_node"),
    LAYOUT_FIELD(thread.vm, "rb_thread_struct.vm"),
    LAYOUT_FIELD(thread.context, "rb_thread_struct.ec"),

    LAYOUT_FIELD(context.stack, "rb_execution_context_struct.vm_stack"),
    LAYOUT_FIELD(context.stack_words, "rb_execution_context_struct.vm_stack_size"),
    LAYOUT_FIELD(context.frame, "rb_execution_context_struct.cfp"),
    LAYOUT_FIELD(context.thread, "rb_execution_context_struct.thread_ptr"),
    LAYOUT_FIELD(context.native_top, "rb_execution_context_struct.machine.stack_start"),
    LAYOUT_FIELD(context.native_bytes, "rb_execution_context_struct.machine.stack_maxsize"),

    LAYOUT_FIELD(frame.size, "sizeof rb_control_frame_struct"),
    LAYOUT_FIELD(frame.pc, "rb_control_frame_struct.pc"),
    LAYOUT_FIELD(frame.iseq, "rb_control_frame_struct.iseq"),
    LAYOUT_FIELD(frame.environment, "rb_control_frame_struct.ep"),

    LAYOUT_FIELD(iseq.body, "rb_iseq_struct.body"),
    LAYOUT_FIELD(body.code_words, "rb_iseq_constant_body.iseq_size"),
    LAYOUT_FIELD(body.code, "rb_iseq_constant_body.iseq_encoded"),
    LAYOUT_FIELD(body.path, "rb_iseq_constant_body.location.pathobj"),
    LAYOUT_FIELD(body.label, "rb_iseq_constant_body.location.label"),
    LAYOUT_FIELD(body.first_line, "rb_iseq_constant_body.location.first_lineno"),
    LAYOUT_FIELD(body.first_line_size, "sizeof rb_iseq_constant_body.location.first_lineno"),
    LAYOUT_FIELD(body.lines, "rb_iseq_constant_body.insns_info.body"),
    LAYOUT_FIELD(body.line_count, "rb_iseq_constant_body.insns_info.size"),
    LAYOUT_FIELD(body.line_index, "rb_iseq_constant_body.insns_info.succ_index_table"),
    LAYOUT_FIELD(body.line_size, "sizeof iseq_insn_info_entry"),

    LAYOUT_FIELD(string.length, "RString.len|RString.as.heap.len"),
    LAYOUT_FIELD(string.pointer, "RString.as.heap.ptr"),
    LAYOUT_FIELD(string.embedded, "RString.as.embed.ary|RString.as.ary"),
    LAYOUT_FIELD(array.pointer, "RArray.as.heap.ptr"),
    LAYOUT_FIELD(array.embedded, "RArray.as.ary"),

    LAYOUT_FIELD(method.definition, "rb_callable_method_entry_struct.def"),
    LAYOUT_FIELD(method.id, "rb_method_definition_struct.original_id"),
    LAYOUT_FIELD(method.owner, "rb_callable_method_entry_struct.owner"),
    LAYOUT_FIELD(method.in_specials, "vm_svar.cref_or_me"),

    LAYOUT_FIELD(class.size, "sizeof RClass"),
    LAYOUT_OPTIONAL(class.extension, "RClass.ptr"),
    LAYOUT_FIELD(class.is_singleton, "RUBY_FL_SINGLETON"),
    LAYOUT_OPTIONAL(class.name, "rb_classext_struct.classpath"),
    LAYOUT_OPTIONAL(class.attached, "rb_classext_struct.as.singleton_class.attached_object"),
    LAYOUT_OPTIONAL(class.table, "rb_classext_struct.iv_tbl"),
    LAYOUT_OPTIONAL(class.array, "rb_classext_struct.iv_ptr"),

    LAYOUT_FIELD(table.entries, "st_table.entries"),
    LAYOUT_FIELD(table.end, "st_table.entries_bound"),
    LAYOUT_FIELD(table.entry_size, "sizeof st_table_entry|=24"),
    LAYOUT_FIELD(table.key, "st_table_entry.key|=8"),
    LAYOUT_FIELD(table.value, "st_table_entry.record|=16"),

    LAYOUT_OPTIONAL(shape.size, "sizeof rb_shape"),
    LAYOUT_OPTIONAL(shape.key, "rb_shape.edge_name"),
    LAYOUT_OPTIONAL(shape.next_index, "rb_shape.next_iv_index"),
    LAYOUT_OPTIONAL(shape.parent, "rb_shape.parent_id"),
};

const struct layout_spec ruby_layout_spec = {
    .fields = fields, .field_count = COUNT_OF(fields), .table =
#include "layouts/ruby.inc"
};
