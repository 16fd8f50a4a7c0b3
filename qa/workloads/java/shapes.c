/* The native half of Shapes.java. It declares the little of JNI that it needs, so that it builds
 * without a JDK's headers. */
#include <stddef.h>

/* Places in the table of functions, from the JNI specification. */
enum {
    GET_STATIC_METHOD_ID = 113,
    CALL_STATIC_VOID_METHOD_A = 143,
};

typedef void (*const *environment)(void);
typedef void *method_finder(environment *, void *, const char *, const char *);
typedef void method_caller(environment *, void *, void *, const void *);

static volatile unsigned long sink;

__attribute__((noinline)) static void spin_in_c(void)
{
    for (int i = 0; i < 30000; i++)
        sink++;
}

void Java_Shapes_throughC(environment *jni, void *class);
void Java_Shapes_throughC(environment *jni, void *class)
{
    void *method = ((method_finder *)(*jni)[GET_STATIC_METHOD_ID])(jni, class, "calledBack", "()V");
    ((method_caller *)(*jni)[CALL_STATIC_VOID_METHOD_A])(jni, class, method, NULL);
    spin_in_c();
    sink++; /* so that the call above is no jump */
}
