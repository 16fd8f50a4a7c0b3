# shellcheck shell=bash
# Java: every JVM runs as pid 1 of its own namespaces, under another uid.

# shellcheck source=qa/support/java.sh
source "$ROOT/qa/support/java.sh"

MAIN='(Requests|Shapes)\.main'

# Keeps the main thread's stacks: how much the compilers run depends on the machine's load.
record_java() {
    local file=$1 samples=$2
    shift 2
    record_target all.folded "$samples" threads=yes "$@"
    sed -nE 's/^java;java \(tid [0-9]+\)/java/p' all.folded >"$file"
}

# expect_sound FILE CALLS: nearly all stacks are whole, and none has a call that cannot happen.
expect_sound() {
    expect_between "$(whole_share "$1" "$MAIN")" 93 100 "the share of whole stacks"
    own_stacks "$1" >own.folded
    expect_possible_pairs own.folded "$WORKLOADS/java/$2.calls"
}

check_version() {
    start_java "$1" Requests
    record_java x.folded 600 lines=yes
    expect_sound x.folded requests
    expect_between "$(split_error x.folded "${JAVA_SPLIT[@]}")" 0 12 "the error of the split"
    local hot call
    hot=$(grep -n 'the hot line' "$WORKLOADS/java/Requests.java" | cut -d: -f1)
    call=$(grep -n 'the call of query' "$WORKLOADS/java/Requests.java" | cut -d: -f1)
    expect_share x.folded "serve \\(Requests.java:$call\\)_\\[[ij]\\];Requests.query" 90 100 query
    local lines="$((hot - 1))|$hot"
    # There the JVM records no point after this loop, which leaves the method's first line.
    [[ $(uname -m) != aarch64 ]] || lines+="|$((hot - 2))"
    expect_share x.folded "spin \\(Requests.java:($lines)\\)" 80 100
    expect_share x.folded '^java;[^;]*;[^;]*;(Thread)?JavaMain.*;\[call_stub\];Requests.main' 90 100
    stop_workload

    # The interpreter and compiled code call each other, and do little else.
    JAVA_WARM=200 start_java "$1" -XX:-Inline '-XX:CompileCommand=exclude,*.next' Shapes calls
    wait_until finds_the_rare_call
}

# Only one sample in 200 is there.
finds_the_rare_call() {
    record_java x.folded 700
    expect_sound x.folded shapes
    grep -q 'Wide.next[^;]*;Shapes.many' x.folded
}

test_java_17() { check_version 17; }

has_inlined_frames() {
    record_java x.folded 100
    grep -q 'Requests.fetch (Requests.java:[0-9]*)_\[i\];Requests.spin' x.folded
}

names_the_hot_method() {
    record_java x.folded 300
    grep -q "time is in Requests.spin itself.*DebugNonSafepoints" record.log
}

test_inlined_methods_are_marked_and_the_keys_choose_frames() {
    start_java 17 Requests
    wait_until has_inlined_frames
    wait_until names_the_hot_method
    record_java x.folded 100 inlines=no
    expect_share x.folded '\.java:[0-9]+\)_\[i\]' 0 0
    expect_share x.folded 'Requests.spin|Requests.serve|Requests.main' 90 100
    record_target x.folded 100 frames=script
    expect_share x.folded '^java;Requests.main \(Requests.java:[0-9]+\)_\[j\]' 90 100 Requests
    expect_files_lack call_stub x.folded
    record_java x.folded 100 frames=native
    expect_share x.folded 'JavaMain;.*\[call_stub\];\[Java code\]' 90 100
    expect_files_lack Requests x.folded
}

sees_the_smallest_method() {
    record_java x.folded 100
    grep -q 'Requests.spin [^;]*;Requests.mix [^;]*_\[i\]' x.folded
}

test_a_jvm_that_records_every_scope_shows_every_inlined_method() {
    start_java 17 -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints Requests
    wait_until sees_the_smallest_method
    record_java x.folded 300
    expect_files_lack DebugNonSafepoints record.log
}

test_a_java_profile_gets_the_colours_of_java() {
    echo 'java;start_thread;A.main (A.java:3)_[j];A.f (A.java:9)_[i] 5' >java.folded
    sed 's/\.java/.py/g' java.folded >python.folded
    expect_contains "$(pmflamegraph render java.folded)" '>Java<'
    expect_output_lacks '>Java<' pmflamegraph render python.folded
    expect_output_lacks '>Java<' pmflamegraph render --colors hot java.folded
}

test_interpreted_methods() {
    JAVA_WARM=1 start_java 17 -Xint Shapes calls
    record_java x.folded 700
    expect_sound x.folded shapes
    expect_share x.folded 'Shapes.many [^;]*_\[j\];Shapes.leaf' 1 100
}

test_prologues_epilogues_and_dispatch() {
    start_java 17 -XX:-Inline Shapes calls
    record_java x.folded 700
    expect_sound x.folded shapes
    expect_share x.folded 'Shapes.calls [^;]*;\[vtable chunks\]' 0.5 100
}

test_the_library_with_its_intrinsics_and_system_calls() {
    JAVA_WARM=1000 start_java 17 Shapes library
    record_java x.folded 1000
    expect_sound x.folded shapes
    expect_share x.folded 'Shapes.library.*;\[jbyte_[a-z_]*arraycopy\]' 0.5 100
    expect_share x.folded 'Shapes.library.*java.nio.file.Files.readAllBytes.*_\[k\]' 0.5 100
    expect_share x.folded 'fillInStackTrace [^;]*;.*JVM_FillInStackTrace' 0.1 100
}

test_java_calls_c_which_calls_java() {
    gcc -O2 -shared -fPIC -o libshapes.so "$WORKLOADS/java/shapes.c"
    start_java 17 Shapes jni
    record_java x.folded 300
    expect_sound x.folded shapes
    local native='Shapes.throughC \(Shapes.java\)_\[j\];Java_Shapes_throughC'
    expect_share x.folded "$native;spin_in_c" 3 97
    expect_share x.folded "$native;.*\\[call_stub\\];Shapes.calledBack" 3 97
}

test_a_stack_deeper_than_the_copy() {
    JAVA_WARM=200 start_java 17 Shapes deep
    record_target x.folded 300 frames=script
    awk -F';' '/Shapes.main.*Shapes.spin/ { print gsub(/Shapes.descend/, "") }' x.folded >depths
    expect_equal "$(sort -u depths)" 3001 "the depth of the recursion"
}

test_reused_addresses_get_new_names() {
    JAVA_WARM=1 start_java 17 Shapes reload
    record_java x.folded 1000
    expect_share x.folded 'runEven.*Even.even' 5 100
    expect_share x.folded 'runOdd.*Odd.odd' 5 100
    expect_share x.folded 'runEven.*Odd.odd|runOdd.*Even.even' 0 2
}

test_a_jvm_from_its_start() {
    build_java_workloads
    pmflamegraph record --local hz=999 -o x.folded -- "$(java_home 17)/bin/javac" -d classes \
        "$WORKLOADS/java/Progress.java" 2>record.log
    expect_share x.folded 'com.sun.tools.javac.Main.main' 30 100 JavaMain
}

test_a_jvm_that_is_first_seen_with_half_of_its_tables() {
    gcc -D_GNU_SOURCE -shared -fPIC -o slow_tables.so "$WORKLOADS/java/slow_tables.c"
    pmflamegraph record --local -o x.folded -- env "LD_PRELOAD=$PWD/slow_tables.so" \
        "$(java_home 17)/bin/javac" -d classes "$WORKLOADS/java/Progress.java" 2>record.log
    expect_share x.folded ';dlopen' 1 90
    expect_share x.folded 'com.sun.tools.javac.Main.main' 30 100 JavaMain
    expect_files_lack 'cannot be walked' record.log
}

# Makes jdk/bin/java, whose tables lack a field that walking needs.
build_strange_java() {
    local home
    home=$(java_home 17)
    mkdir jdk
    cp -r "$home/bin" jdk
    cp -rs "$home/lib" jdk
    rm jdk/lib/server/libjvm.so jdk/lib/libjli.so
    cp "$home/lib/libjli.so" jdk/lib
    LC_ALL=C sed 's/_scopes_pcs_offset/_scopes_pcs_OFFSET/' "$home/lib/server/libjvm.so" \
        >jdk/lib/server/libjvm.so
    build_java_workloads
}

start_strange_java() {
    build_strange_java
    start_contained_workload jdk/bin/java -Dwarm=2000 "$@" Requests
}

names_come_from_a_map() {
    record_target x.folded 100
    grep -q 'asked for a perf map' record.log && grep -q 'Requests\.' x.folded
}

expect_undisturbed() {
    kill -0 "$TARGET"
    expect_files_lack 'Full thread dump' workload.log
    expect_output_lacks .attach_pid ls -A "/proc/$TARGET/root/tmp"
}

# A method that is compiled after the map was written has no name, so the compilers must be done.
most_stacks_are_named() {
    record_target x.folded 200
    (expect_share x.folded 'start_thread;.*Requests\.(spin|serve|main).*_\[j\]' 50 100 JavaMain)
}

test_a_jvm_that_cannot_be_walked_is_asked_for_a_perf_map() {
    start_strange_java -XX:+PreserveFramePointer
    wait_until names_come_from_a_map
    expect_contains "$(<record.log)" 'Java 17 cannot be walked: this build does not describe'
    expect_equal "$(stat -c %u "/proc/$TARGET/root/tmp/perf-1.map")" "$CONTAINED_UID"
    wait_until most_stacks_are_named
    expect_undisturbed
}

test_a_jvm_of_root_is_asked_too() {
    need_root "to give it a /tmp of its own"
    build_strange_java
    start_workload unshare --mount sh -ec 'mount -t tmpfs tmpfs /tmp; mkdir /tmp/app
        mount --no-canonicalize --bind . /tmp/app; cd /tmp/app
        exec jdk/bin/java -Dwarm=2000 Requests'
    wait_until names_come_from_a_map
    expect_undisturbed
}

test_a_jvm_that_would_die_of_sigquit_is_asked_without_it() {
    start_strange_java -Xrs
    wait_until names_come_from_a_map
    expect_share x.folded '^java;\[truncated\];[^;]*Requests\.' 95 100 'Requests\.'
    rm "/proc/$TARGET/root/tmp/.java_pid1"
    record_target x.folded 100
    expect_contains "$(<record.log)" 'No perf map was had from the JVM'
    expect_undisturbed
}

test_a_jvm_that_forbids_attaching_is_left_alone() {
    start_strange_java -XX:+DisableAttachMechanism
    expect_contains "$(pmflamegraph doctor -p "$TARGET" || true)" "shows only the names that a perf map gives"
    record_target x.folded 100
    expect_contains "$(<record.log)" 'started with -XX:+DisableAttachMechanism'
    expect_files_lack Requests x.folded
    expect_undisturbed
}

has_given_up_asking() {
    record_target x.folded 100
    grep -q 'it did not answer' record.log
}

test_a_jvm_whose_socket_is_unusable_is_not_signalled() {
    start_strange_java
    touch "/proc/$TARGET/root/tmp/.java_pid1"
    wait_until has_given_up_asking
    expect_undisturbed
}
