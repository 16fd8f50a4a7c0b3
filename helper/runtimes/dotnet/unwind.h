/* Unwinding managed code on x86-64. It has Windows's unwind information, also on Linux: a list of
 * what the prologue does, last first. Epilogues are recognised by their instructions. */
#pragma once

#include "runtimes/dotnet/code.h"
#include "unwind/rule.h"

/* `interrupted` unless `pc` is a return address. */
bool dotnet_unwind_rule(struct remote *memory, const struct dotnet_code *code, uint64_t pc,
                        bool interrupted, struct unwind_rule *rule);
