#include "runtimes/hotspot/estimate.h"

#include "runtimes/hotspot/machine.h"

enum {
    MAX_INSTRUCTIONS = 512,
    /* From the start of the code for a failed check to its call into the VM. */
    MAX_TRAP_BYTES = 64,
    /* From the end of a counted loop to the safepoint that was moved out of it. */
    MAX_POLL_BYTES = 32,
};

/* Whether an instruction tells of a scope: it is a point, or a check that branches to one. */
static bool tells_scope(const struct nmethod *nmethod, uint64_t pc, struct onward onward,
                        struct point *out)
{
    struct point point = nmethod_point_from(nmethod, pc);
    bool tells = point.pc == pc;
    if (!tells && onward.goes_on && onward.destination > pc + MAX_TRAP_BYTES) {
        point = nmethod_point_from(nmethod, onward.destination + 1);
        tells = point.pc - onward.destination <= MAX_TRAP_BYTES;
    }
    if (tells)
        *out = (struct point){ pc, point.scope };
    return tells;
}

static struct point look_back(const struct code_copy *code, const struct nmethod *nmethod,
                              uint64_t pc)
{
    struct point last = nmethod_point_before(nmethod, pc);
    struct onward onward;
    for (uint64_t at = last.pc; at < pc && instruction_onward(code, at, &onward); at = onward.next)
        tells_scope(nmethod, at, onward, &last);
    return last;
}

/* Code is laid out with its likely path straight on. Within a loop, what is passed last also comes
 * before the instruction. */
uint32_t estimate_scope(const struct code_copy *code, const struct nmethod *nmethod, uint64_t pc)
{
    struct point before = look_back(code, nmethod, pc), after = { 0 }, last = { 0 };
    struct onward onward;
    uint64_t at = pc, loop_end = 0;
    for (int i = 0; i < MAX_INSTRUCTIONS && instruction_onward(code, at, &onward); i++) {
        if (tells_scope(nmethod, at, onward, &last) && !after.pc)
            after = last;
        if (after.pc == at && onward.may_poll && at - loop_end <= MAX_POLL_BYTES)
            return after.scope;
        bool loops = onward.destination >= nmethod->code && onward.destination <= pc;
        bool loop_holds_before = onward.destination <= before.pc;
        if (loops && (after.pc || loop_holds_before)) {
            if (!after.pc)
                after = before;
            else if (!loop_holds_before)
                before = last;
            break;
        }
        loop_end = loops ? at : loop_end;
        at = onward.goes_on ? onward.next : onward.destination;
    }
    return nmethod_common_scope(nmethod, after.scope, before.scope);
}
