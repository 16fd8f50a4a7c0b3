# shellcheck shell=bash
# On the guest's kernel, a process that is stuck in an exec blocks whoever reads its /proc/PID/stat,
# including every ps and pgrep.
# shellcheck source=qa/support/stalls.sh
source "$ROOT/qa/support/stalls.sh"
wrap_test() { in_stalling_sandbox "$@"; }

test_a_caller_and_a_target_that_are_stuck_in_an_exec() {
    mount_stalling mounted
    : >mounted/file
    spawn bash -c 'sleep 600 & wait'
    bystander=$SPAWNED
    spawn_stuck_caller caller mounted/file
    stuck=$SPAWNED agent=$(agent_pid)
    stall
    echo x >&3
    wait_until grep -q answered called
    expect_failure 124 "" timeout 0.1 cat "/proc/$stuck/stat"
    waiting=$(start_job "pid=$stuck seconds=0.2")
    expect_job "$(start_job "pid=$bystander seconds=0.2")" "done"
    expect_equal "$(job_value "$waiting" state)" running
    expect_same_agent_to_answer "$agent"

    recover
    expect_job "$waiting" "done"
}
