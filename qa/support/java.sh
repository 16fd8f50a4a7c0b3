# shellcheck shell=bash
# For the tests and the benchmark of Java. qa/support/runtimes.sh describes workloads.

# shellcheck source=qa/support/runtimes.sh
source "$ROOT/qa/support/runtimes.sh"

export JAVA_SPLIT=('Requests\.parse' 20 'Requests\.query' 50 'Requests\.render' 30)

# java_home VERSION: Debian's for 17, else conda-forge's, which needs no more than the C library.
java_home() {
    local prefix
    if (($1 == 17)); then
        echo /usr/lib/jvm/java-17-openjdk-amd64
        return
    fi
    prefix=$("$ROOT/qa/conda-prefix" "openjdk=$1" --no-deps) || return
    [[ -d $prefix/lib/jvm ]] && prefix+=/lib/jvm
    echo "$prefix"
}

# Leaves the classes in the current directory. Compiling takes seconds, so tests share the result.
build_java_workloads() {
    local sources=("$WORKLOADS"/java/*.java) classes
    classes=$BUILT/java-classes/$(cat "${sources[@]}" | cksum | tr ' ' -)
    mkdir -p "$classes"
    (
        flock 9
        [[ -e $classes/built ]] || "$(java_home 17)/bin/javac" -J-XX:TieredStopAtLevel=1 \
            --release 8 -d "$classes" "${sources[@]}"
        touch "$classes/built"
    ) 9>"$classes/lock"
    cp "$classes"/*.class .
}

# start_java VERSION ARGUMENT...: in namespaces of its own, under another uid.
start_java() {
    local home
    home=$(java_home "$1")
    shift
    build_java_workloads
    start_contained_workload "$home/bin/java" "-Dwarm=${JAVA_WARM:-2000}" "$@"
}

# own_stacks FILE: without the library's methods and what they call, or inlined C.
own_stacks() {
    sed -E -e 's/;[^;]*\.(c|h|cpp|hpp):[0-9]+\)_\[i\]//g' \
        -e 's/;(java|jdk|sun)\.[^;]*_\[[ij]\].* ([0-9]+)$/ \2/' "$1"
}
