/* The description of its own types that HotSpot exports for debuggers. */
#pragma once

#include "runtimes/runtime.h"

struct vm_field {
    uint64_t place; /* a member's offset, a static's address, or a type's size */
    uint8_t bytes;  /* of its value; 0 if this VM has no such field */
};

struct vmstructs {
    struct names *names; /* "Type::field", and "Type" */
    ARRAY(struct vm_field) fields;
};

/* ERROR_BUSY while the library is being loaded. Release it even then. */
struct error *vmstructs_read(const struct runtime_target *target, struct vmstructs *out);
void vmstructs_release(struct vmstructs *structs);

struct vm_field vmstructs_find(const struct vmstructs *structs, const char *name);

/* The unsigned value of a member of `object`, or of a static if that is 0. */
static inline uint64_t vm_read(struct remote *memory, uint64_t object, struct vm_field field)
{
    uint64_t value = 0;
    remote_read(memory, object + field.place, &value, field.bytes);
    return value;
}
