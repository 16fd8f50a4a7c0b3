# Functions as hand-written assembly has them. `nameless` is there to be stripped.
    .text
    .globl unwound, bare, outer, entry, __outer
unwound:                        # no type and no size, but an unwind entry
    .cfi_startproc
    nop
    ret
    .cfi_endproc
    int3
nameless:
    .cfi_startproc
    ret
    .cfi_endproc

    .type __outer, @function
    .type outer, @function
    .type entry, @function
__outer:
outer:
    nop
entry:                          # inside another
    nop
    .size entry, . - entry
    ret
    .size outer, . - outer
    .size __outer, . - __outer
    int3

bare:                           # nothing but the section's end bounds it
    nop
    ret
    .section .note.GNU-stack, "", @progbits
