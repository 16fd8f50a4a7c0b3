#include "runtimes/perl/layout.h"

#include "base/memory.h"

#define LAYOUT struct perl_layout

static const struct layout_field fields[] = {
    LAYOUT_OPTIONAL(interpreter.statement, "interpreter.Icurcop"),
    LAYOUT_OPTIONAL(interpreter.stack, "interpreter.Icurstackinfo"),
    LAYOUT_OPTIONAL(interpreter.main_package, "interpreter.Idefstash"),
    LAYOUT_OPTIONAL(interpreter.top_jump, "interpreter.Itop_env"),
    LAYOUT_OPTIONAL(interpreter.first_jump, "interpreter.Istart_env"),

    LAYOUT_FIELD(stack.contexts, "stackinfo.si_cxstack"),
    LAYOUT_FIELD(stack.previous, "stackinfo.si_prev"),
    LAYOUT_FIELD(stack.top_index, "stackinfo.si_cxix"),
    LAYOUT_FIELD(stack.type, "stackinfo.si_type"),
    LAYOUT_FIELD(stack.is_main, "PERLSI_MAIN|=1"),

    LAYOUT_FIELD(context.size, "sizeof context"),
    LAYOUT_FIELD(context.calling_statement, "context.cx_u.cx_blk.blku_oldcop"),
    LAYOUT_FIELD(context.return_op, "context.cx_u.cx_blk.blk_u.blku_sub.retop"),
    LAYOUT_FIELD(context.sub, "context.cx_u.cx_blk.blk_u.blku_sub.cv"),
    LAYOUT_FIELD(context.earlier_depth, "context.cx_u.cx_blk.blk_u.blku_sub.olddepth"),
    LAYOUT_FIELD(context.required_name, "context.cx_u.cx_blk.blk_u.blku_eval.old_namesv"),

    LAYOUT_FIELD(kind.mask, "CXTYPEMASK|=15"),
    LAYOUT_FIELD(kind.sort, "CXt_NULL|=0"),
    LAYOUT_FIELD(kind.block, "CXt_BLOCK|=2"),
    LAYOUT_FIELD(kind.sub, "CXt_SUB|=9"),
    LAYOUT_FIELD(kind.eval, "CXt_EVAL|=11"),
    LAYOUT_FIELD(kind.defer, "CXt_DEFER|=13"),
    LAYOUT_FIELD(flag.sub_in_pattern, "CXp_SUB_RE|=0x40"),
    LAYOUT_FIELD(flag.fake_sub, "CXp_SUB_RE_FAKE|=0x80"),
    LAYOUT_FIELD(flag.eval_block, "CXp_EVALBLOCK|CXp_TRYBLOCK|=0x40"),

    LAYOUT_FIELD(op.next, "op.op_next"),
    LAYOUT_FIELD(op.type_bit, "bit op.op_type"),
    LAYOUT_FIELD(op.line, "cop.cop_line"),
    LAYOUT_OPTIONAL(op.file, "cop.cop_file"),
    LAYOUT_OPTIONAL(op.file_glob, "cop.cop_filegv"),
    LAYOUT_FIELD(op_type.statement, "OP_NEXTSTATE"),
    LAYOUT_FIELD(op_type.debugged_statement, "OP_DBSTATE"),
    LAYOUT_FIELD(op_type.enter_try, "OP_ENTERTRY"),
    LAYOUT_OPTIONAL(op_type.enter_try_catch, "OP_ENTERTRYCATCH"),
    LAYOUT_FIELD(op_type.enter_eval, "OP_ENTEREVAL"),
    LAYOUT_FIELD(op_type.require, "OP_REQUIRE"),
    LAYOUT_FIELD(op_type.count, "OP_max"),

    LAYOUT_FIELD(value.type, "sv.sv_flags"),
    LAYOUT_FIELD(value.is_sub, "SVt_PVCV"),
    LAYOUT_FIELD(value.buckets, "sv.sv_u.svu_hash"),

    LAYOUT_FIELD(sub.package, "xpvcv.xcv_stash"),
    LAYOUT_FIELD(sub.first_op, "xpvcv.xcv_start_u"),
    LAYOUT_FIELD(sub.glob, "xpvcv.xcv_gv_u"),
    LAYOUT_FIELD(sub.file, "xpvcv.xcv_file"),
    LAYOUT_FIELD(sub.flags, "xpvcv.xcv_flags"),
    LAYOUT_FIELD(sub.depth, "xpvcv.xcv_depth"),
    LAYOUT_FIELD(sub.has_no_glob, "CVf_NAMED|=0x8000"),

    LAYOUT_FIELD(glob.name, "xpvgv.xiv_u.xivu_namehek"),
    LAYOUT_FIELD(glob.package, "xpvgv.xnv_u.xgv_stash"),

    LAYOUT_OPTIONAL(package.extra, "xpvhv_with_aux.xhv_aux"),
    LAYOUT_FIELD(package.last_bucket, "xpvhv.xhv_max"),
    LAYOUT_FIELD(package.name, "xpvhv_aux.xhv_name_u"),
    LAYOUT_FIELD(package.name_count, "xpvhv_aux.xhv_name_count"),

    LAYOUT_FIELD(key.length, "hek.hek_len"),
    LAYOUT_FIELD(key.text, "hek.hek_key"),
    LAYOUT_FIELD(key.is_utf8, "HVhek_UTF8|=1"),
};

const struct layout_spec perl_layout_spec = {
    .fields = fields, .field_count = COUNT_OF(fields), .table =
#include "layouts/perl.inc"
};
