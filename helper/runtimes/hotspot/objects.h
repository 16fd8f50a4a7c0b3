/* Java objects, read by the names of their fields. Only for the worker's main thread. */
#pragma once

#include "runtimes/hotspot/heap.h"

/* Set `vm`, and leave the rest zero. */
struct objects {
    const struct vm *vm;
    bool is_open;
    struct heap heap;
    struct map offsets; /* by class and name, plus 1 */
};

/* Call it before each batch of reads: classes may have been unloaded since the last. */
void objects_open(struct objects *objects);
void heap_objects_release(struct objects *objects);

/* The address of a field of the object's class or of a superclass, or 0. Names must be literals. */
uint64_t objects_field(struct objects *objects, uint64_t object, const char *name);

/* These give 0 if there is no such object or field. */
uint64_t objects_reference(struct objects *objects, uint64_t object, const char *name);
uint32_t objects_int(struct objects *objects, uint64_t object, const char *name);
uint64_t objects_long(struct objects *objects, uint64_t object, const char *name);

/* The address of a static field, or 0. From Java 10 on. */
uint64_t objects_static_field(struct objects *objects, uint64_t class, const char *name);

/* Such as "java.util.HashMap$Node", or "class Shop" for a Class. False if it is no object. */
bool objects_class_name(struct objects *objects, uint64_t object, char *out, size_t size);

/* A String in UTF-8, cut to fit. */
void objects_string(struct objects *objects, uint64_t string, char *out, size_t size);
