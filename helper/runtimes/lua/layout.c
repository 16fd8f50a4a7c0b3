#include "runtimes/lua/layout.h"

#include "base/memory.h"

#define LAYOUT struct puc_layout

static const struct layout_field fields[] = {
    LAYOUT_FIELD(object.type, "lua_State.tt"),
    LAYOUT_FIELD(object.is_prototype, "LUA_TPROTO|=10"),
    LAYOUT_FIELD(value.size, "sizeof TValue"),
    LAYOUT_FIELD(value.type, "TValue.tt_|TValue.tt"),

    LAYOUT_FIELD(thread.status, "lua_State.status"),
    LAYOUT_FIELD(thread.shared, "lua_State.l_G"),
    LAYOUT_FIELD(thread.call, "lua_State.ci"),
    LAYOUT_FIELD(thread.stack, "lua_State.stack"),
    LAYOUT_FIELD(thread.stack_end, "lua_State.stack_last"),
    LAYOUT_FIELD(thread.jump, "lua_State.errorJmp"),
    LAYOUT_FIELD(thread.first_call, "lua_State.base_ci"),
    LAYOUT_OPTIONAL(thread.instruction, "lua_State.savedpc"),
    LAYOUT_OPTIONAL(thread.globals, "lua_State.l_gt"),
    LAYOUT_FIELD(registry, "global_State.l_registry"),

    LAYOUT_FIELD(call.size, "sizeof CallInfo"),
    LAYOUT_FIELD(call.function, "CallInfo.func"),
    LAYOUT_FIELD(call.instruction, "CallInfo.u.l.savedpc|CallInfo.savedpc"),
    LAYOUT_OPTIONAL(call.previous, "CallInfo.previous"),

    LAYOUT_FIELD(closure.prototype, "LClosure.p"),
    LAYOUT_FIELD(closure.upvalues, "LClosure.upvals"),
    LAYOUT_FIELD(closure.c_function, "CClosure.f"),
    LAYOUT_FIELD(closure.c_upvalue_count, "CClosure.nupvalues"),
    LAYOUT_FIELD(closure.c_upvalues, "CClosure.upvalue"),
    LAYOUT_OPTIONAL(closure.is_c, "CClosure.isC"),

    LAYOUT_FIELD(prototype.code, "Proto.code"),
    LAYOUT_FIELD(prototype.code_count, "Proto.sizecode"),
    LAYOUT_FIELD(prototype.constants, "Proto.k"),
    LAYOUT_FIELD(prototype.constant_count, "Proto.sizek"),
    LAYOUT_FIELD(prototype.children, "Proto.p"),
    LAYOUT_FIELD(prototype.child_count, "Proto.sizep"),
    LAYOUT_FIELD(prototype.source, "Proto.source"),
    LAYOUT_FIELD(prototype.first_line, "Proto.linedefined"),
    LAYOUT_FIELD(prototype.last_line, "Proto.lastlinedefined"),
    LAYOUT_FIELD(prototype.lines, "Proto.lineinfo"),
    LAYOUT_FIELD(prototype.line_count, "Proto.sizelineinfo"),
    LAYOUT_OPTIONAL(prototype.line_marks, "Proto.abslineinfo"),
    LAYOUT_OPTIONAL(prototype.line_mark_count, "Proto.sizeabslineinfo"),
    LAYOUT_FIELD(prototype.locals, "Proto.locvars"),
    LAYOUT_FIELD(prototype.local_count, "Proto.sizelocvars"),
    LAYOUT_FIELD(prototype.upvalues, "Proto.upvalues"),
    LAYOUT_FIELD(prototype.upvalue_count, "Proto.sizeupvalues"),
    LAYOUT_OPTIONAL(prototype.capture_count, "Proto.nups"),

    LAYOUT_FIELD(local.size, "sizeof LocVar"),
    LAYOUT_FIELD(local.start, "LocVar.startpc"),
    LAYOUT_FIELD(local.end, "LocVar.endpc"),
    LAYOUT_FIELD(upvalue.description_size, "sizeof Upvaldesc|=8"),
    LAYOUT_FIELD(upvalue.value, "UpVal.v"),

    LAYOUT_FIELD(table.nodes, "Table.node"),
    LAYOUT_FIELD(table.node_count_log2, "Table.lsizenode"),
    LAYOUT_FIELD(table.metatable, "Table.metatable"),
    LAYOUT_FIELD(table.node_size, "sizeof Node"),
    LAYOUT_FIELD(table.key, "Node.u.key_val|Node.i_key"),
    LAYOUT_FIELD(table.key_type, "Node.u.key_tt|Node.i_key.nk.tt_|Node.i_key.nk.tt"),

    LAYOUT_FIELD(string.text, "TString.contents|sizeof UTString|sizeof TString"),
    LAYOUT_OPTIONAL(string.deallocator, "TString.falloc"),

    LAYOUT_FIELD(operand.operation_bits, "SIZE_OP|=7"),
    LAYOUT_FIELD(operand.a, "POS_A|=7"),
    LAYOUT_FIELD(operand.b, "POS_B|=16"),
    LAYOUT_FIELD(operand.b_bits, "SIZE_B|=8"),
    LAYOUT_FIELD(operand.c, "POS_C|=24"),
    LAYOUT_FIELD(operand.bx, "POS_Bx|=15"),
    LAYOUT_OPTIONAL(operand.constant_flag, "BITRK"),

    LAYOUT_FIELD(operation.call, "OP_CALL"),
    LAYOUT_FIELD(operation.tail_call, "OP_TAILCALL"),
    LAYOUT_FIELD(operation.closure, "OP_CLOSURE"),
    LAYOUT_FIELD(operation.move, "OP_MOVE"),
    LAYOUT_FIELD(operation.set_upvalue, "OP_SETUPVAL"),
    LAYOUT_FIELD(operation.set_table, "OP_SETTABLE"),
    LAYOUT_OPTIONAL(operation.set_global, "OP_SETGLOBAL"),
    LAYOUT_OPTIONAL(operation.set_upvalue_field, "OP_SETTABUP"),
    LAYOUT_OPTIONAL(operation.set_field, "OP_SETFIELD"),
};

const struct layout_spec lua_layout_spec = {
    .fields = fields, .field_count = COUNT_OF(fields), .table =
#include "layouts/lua.inc"
};
