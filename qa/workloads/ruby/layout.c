/* Prints where our table for a version of Ruby disagrees with the header that its JIT compiles
 * with. RUBY_HEADER and VERSION name them. */
#include RUBY_HEADER

#include "../layout.h"
/* The header has its own copy of the C library's. */
#define _STDINT_H
#include "runtimes/ruby/versions.h"

static void check_threads(const struct ruby_layout *our)
{
    AT(our->vm.ractors, rb_vm_t, ractor.set);
    AT(our->ractor.link, rb_ractor_t, vmlr_node);
    AT(our->ractor.threads, rb_ractor_t, threads.set);
    AT(our->ractor.running_context, rb_ractor_t, threads.running_ec);
    AT(our->thread.link, rb_thread_t, lt_node);
    AT(our->thread.context, rb_thread_t, ec);
    AT(our->context.stack, rb_execution_context_t, vm_stack);
    AT(our->context.stack_words, rb_execution_context_t, vm_stack_size);
    AT(our->context.frame, rb_execution_context_t, cfp);
    AT(our->context.native_top, rb_execution_context_t, machine.stack_start);
    AT(our->context.native_bytes, rb_execution_context_t, machine.stack_maxsize);
    SAME(our->frame.size, sizeof(rb_control_frame_t));
    AT(our->frame.pc, rb_control_frame_t, pc);
    AT(our->frame.iseq, rb_control_frame_t, iseq);
    AT(our->frame.environment, rb_control_frame_t, ep);
    SAME(RUBY_FRAME_KIND, VM_FRAME_MAGIC_MASK);
    SAME(RUBY_FRAME_DUMMY, VM_FRAME_MAGIC_DUMMY);
    SAME(RUBY_FRAME_ENDS_LOOP, VM_FRAME_FLAG_FINISH);
    SAME(RUBY_FRAME_IS_NATIVE, VM_FRAME_FLAG_CFRAME);
}

static void check_code(const struct ruby_layout *our)
{
    typedef struct rb_iseq_constant_body body;
    AT(our->iseq.body, rb_iseq_t, body);
    AT(our->body.code_words, body, iseq_size);
    AT(our->body.code, body, iseq_encoded);
    AT(our->body.path, body, location.pathobj);
    AT(our->body.label, body, location.label);
    AT(our->body.first_line, body, location.first_lineno);
    AT(our->body.lines, body, insns_info.body);
    AT(our->body.line_count, body, insns_info.size);
    AT(our->body.line_index, body, insns_info.succ_index_table);
    SAME(our->body.line_size, sizeof(struct iseq_insn_info_entry));
    AT(our->string.length, struct RString, as.heap.len);
    AT(our->string.pointer, struct RString, as.heap.ptr);
    AT(our->string.embedded, struct RString, as.embed.ary);
    SAME(our->string.is_outside, RSTRING_NOEMBED);
    SAME(our->string.embedded_length_mask, RSTRING_EMBED_LEN_MASK);
    SAME(our->string.embedded_length_shift, RSTRING_EMBED_LEN_SHIFT);
    AT(our->array.pointer, struct RArray, as.heap.ptr);
    AT(our->array.embedded, struct RArray, as.ary);
    SAME(our->array.is_embedded, RARRAY_EMBED_FLAG);
}

int main(void)
{
    check_threads(ruby_layout_of(VERSION));
    check_code(ruby_layout_of(VERSION));
    return 0;
}
