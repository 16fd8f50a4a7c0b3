/* How asking a JVM for a perf map went: the one byte that CALL_ASK_JVM's pipe carries. */
#pragma once

enum jvm_answer {
    JVM_WROTE_MAP,
    JVM_TOO_YOUNG, /* ask again later */
    JVM_NOT_LAUNCHED,
    JVM_STOPPED,
    JVM_NO_HANDLER,
    JVM_NOT_TO_BE_SIGNALLED,
    JVM_OUT_OF_REACH,
    JVM_SILENT,
    JVM_REFUSED,
    JVM_ANSWER_COUNT
};
