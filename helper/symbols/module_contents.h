/* What a file offers for unwinding and naming its code. In each list, what falls short is first. */
#pragma once

struct module_contents {
    enum {
        UNWINDING_NONE,
        UNWINDING_EH_FRAME,
        UNWINDING_DEBUG_FRAME,
        UNWINDING_GO,
    } unwinding;
    enum {
        SYMBOLS_NONE,
        SYMBOLS_EXPORTED,
        SYMBOLS_ALL,
        SYMBOLS_SEPARATE,
        SYMBOLS_EMBEDDED,
        SYMBOLS_GO,
    } symbols;
    enum {
        DWARF_NONE,
        DWARF_INCOMPLETE, /* what dwz moved out of it is missing */
        DWARF_OWN,
        DWARF_SEPARATE,
        DWARF_GO,
    } dwarf;
};
