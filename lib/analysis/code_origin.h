/* Whose code a function is, as far as its name, its source file and its module tell. */
#pragma once

#include "model/frame.h"

/* From the least to the most telling, for someone who asks what their program was doing. */
enum code_origin {
    CODE_NONE, /* a word such as [sleeping] */
    CODE_KERNEL,
    CODE_SYSTEM,   /* the C library, and a runtime's means of waiting */
    CODE_STANDARD, /* the rest of a language's own library */
    CODE_PACKAGE,  /* a library that was installed for all programs */
    CODE_OWN,
};

enum code_origin code_origin_of(const struct function *function);

/* Whether it is a program's own wrapper of a lock or a condition, as Monitor::wait is. */
bool code_is_means_of_waiting(const char *name);

/* Whether it is an allocator, or a program's own wrapper of one, as zmalloc and palloc are. */
bool code_is_means_of_allocating(const char *name);

/* Whether it is the first of the kernel's frames in a stack. */
bool code_enters_kernel(const char *name);

/* Whether it is where a program or a script begins, and so says nothing of what that was doing. */
bool code_is_entry(const char *name);
