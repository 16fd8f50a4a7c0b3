/* Prints where our table for a version of Perl disagrees with that version's headers. */
#include <EXTERN.h>
#include <perl.h>

#include "../layout.h"
#include "runtimes/perl/versions.h"

static void check_contexts(const struct perl_layout *our)
{
    SAME(our->interpreter.size, sizeof(PerlInterpreter));
    AT(our->interpreter.statement, PerlInterpreter, Icurcop);
    AT(our->interpreter.stack, PerlInterpreter, Icurstackinfo);
    AT(our->interpreter.top_jump, PerlInterpreter, Itop_env);
    AT(our->interpreter.first_jump, PerlInterpreter, Istart_env);
    AT(our->stack.contexts, PERL_SI, si_cxstack);
    AT(our->stack.previous, PERL_SI, si_prev);
    AT(our->stack.top_index, PERL_SI, si_cxix);
    SAME(our->context.size, sizeof(PERL_CONTEXT));
    AT(our->context.calling_statement, PERL_CONTEXT, blk_oldcop);
    AT(our->context.return_op, PERL_CONTEXT, blk_sub.retop);
    AT(our->context.return_op, PERL_CONTEXT, blk_eval.retop);
    AT(our->context.sub, PERL_CONTEXT, blk_sub.cv);
    AT(our->context.earlier_depth, PERL_CONTEXT, blk_sub.olddepth);
    AT(our->context.required_name, PERL_CONTEXT, blk_eval.old_namesv);
    SAME(PERL_IN_SORT, CXt_NULL);
    SAME(PERL_IN_BLOCK, CXt_BLOCK);
    SAME(PERL_IN_SUB, CXt_SUB);
    SAME(PERL_IN_EVAL, CXt_EVAL);
    SAME(PERL_IN_DEFER, CXt_DEFER);
    SAME(PERL_SUB_IS_IN_PATTERN, CXp_SUB_RE);
    SAME(PERL_SUB_IS_FAKE, CXp_SUB_RE_FAKE);
    SAME(PERL_EVAL_IS_BLOCK, CXp_EVALBLOCK);
}

static void check_code(const struct perl_layout *our)
{
    AT(our->op.next, OP, op_next);
    AT(our->op.function, OP, op_ppaddr);
    AT(our->op.line, COP, cop_line);
    AT(our->op.file, COP, cop_file);
    AT(our->sub.package, XPVCV, xcv_stash);
    AT(our->sub.first_op, XPVCV, xcv_start_u);
    AT(our->sub.glob, XPVCV, xcv_gv_u);
    AT(our->sub.file, XPVCV, xcv_file);
    AT(our->sub.flags, XPVCV, xcv_flags);
    AT(our->sub.depth, XPVCV, xcv_depth);
    AT(our->glob.name, XPVGV, xiv_u.xivu_namehek);
    AT(our->glob.package, XPVGV, xnv_u.xgv_stash);
    AT(our->package.name, struct xpvhv_with_aux, xhv_aux.xhv_name_u);
    AT(our->package.name_count, struct xpvhv_with_aux, xhv_aux.xhv_name_count);
    AT(PERL_VALUE_TYPE, SV, sv_flags);
    AT(PERL_KEY_LENGTH, HEK, hek_len);
    AT(PERL_KEY_TEXT, HEK, hek_key);
    SAME(PERL_TYPE_SUB, SVt_PVCV);
    SAME(PERL_SUB_HAS_NO_GLOB, CVf_NAMED);
    SAME(PERL_KEY_IS_UTF8, HVhek_UTF8);
}

int main(void)
{
    check_contexts(perl_layout_of(PERL_VERSION));
    check_code(perl_layout_of(PERL_VERSION));
    return 0;
}
