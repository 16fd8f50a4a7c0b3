# shellcheck shell=bash
# Runtimes that are recognised, but whose frames cannot be read.
# shellcheck source=qa/support/interpreters.sh
source "$ROOT/qa/support/interpreters.sh"

test_an_old_dotnet_has_native_frames_and_a_reason() {
    expect_native_frames_and_reason 'long g_dacTable; char id[] = "@(#)Version 6.0.3624.51421";' \
        '.NET 6.0.36 frames are missing: only .NET 8 and later can be read'
}

test_each_is_named_by_a_note_and_by_doctor() {
    local name report
    expect_native_frames_and_reason \
        'long enif_make_atom, scm_call_n, mono_jit_exec, pypy_setup_home, Rf_eval, Tcl_EvalObjv;' \
        'frames are missing: pmdaflamegraph cannot read this runtime'
    spawn ./impostor
    wait_until grep -q impostor "/proc/$SPAWNED/comm"
    report=$(pmflamegraph doctor -p "$SPAWNED" || true)
    for name in Erlang Guile Mono PyPy R Tcl; do
        expect_contains "$(<record.log)" " $name frames are missing"
        expect_contains "$report" "runtime $name: native frames only"
    done
    expect_lacks "$report" "no language runtime"
}
