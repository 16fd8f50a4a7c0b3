# shellcheck shell=bash disable=SC2119
# Naming a stored profile later.
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

record_stripped_app() {
    build_app "$@"
    cp app whole
    split_app
    record_app
    expect_share app.folded ';\[app\+0x[0-9a-f]+\]$' 90 100
}

expect_named_later() {
    pmflamegraph symbolize app.pb.gz "$@" >named.folded
    expect_share named.folded ';main;exported_work;hidden_work$' 90 100
    expect_equal "$(folded_count named.folded)" "$(folded_count app.folded)" "the total"
}

unnamed_in() {
    jq '.. | .unnamed? // empty' "$1"
}

test_frames_are_named_on_a_machine_that_has_only_the_debug_file() {
    record_stripped_app
    rm app
    expect_named_later --file whole
    expect_named_later -f app.debug
    file_by_build_id app.debug 'debug files'
    expect_named_later --debug-dir 'debug files'
    FLAMEGRAPH_DEBUG_DIRS="$PWD/debug files" expect_named_later
}

test_the_program_at_the_same_path_is_used_only_if_it_is_the_same_build() {
    record_stripped_app
    cp whole app
    expect_named_later
    build_app -DROUNDS=999999
    pmflamegraph symbolize app.pb.gz -f app >named.folded 2>log
    expect_contains "$(cat log)" "Found no debug file for $PWD/app, build id $(build_id_of whole)"
    expect_share named.folded hidden_work 0 0
}

test_the_result_is_counted_anew_and_can_be_named_further() {
    # Without the machine's debug files the C library has unnamed frames too; a static one has none.
    record_stripped_app -static
    pmflamegraph symbolize app.pb.gz -o again.pb.gz -o before.json
    pmflamegraph symbolize again.pb.gz -f whole -o after.json -o after.svg
    expect_equal "$(unnamed_in before.json)" "$(folded_count app.folded '\[app\+|\[unknown')"
    expect_between "$(unnamed_in after.json)" 0 15 "the number of unnamed samples"
    expect_contains "$(cat after.svg)" hidden_work
}

test_what_cannot_be_named_is_explained() {
    record_stripped_app -Wl,--build-id=none
    expect_contains "$(pmflamegraph symbolize app.pb.gz -f whole 2>&1)" 'frames have no build id'
    expect_contains "$(pmflamegraph symbolize app.pb.gz -f app.log 2>&1)" 'app.log is of no use'
    expect_contains "$(pmflamegraph symbolize app.folded 2>&1)" 'nothing to name'
    expect_failure 2 'give one profile' pmflamegraph symbolize
    expect_failure 1 'cannot find absent' pmflamegraph symbolize app.pb.gz -d absent
    expect_failure 2 absent.pb.gz pmflamegraph symbolize absent.pb.gz
}
