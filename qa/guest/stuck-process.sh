# shellcheck shell=bash
# A process whose address space stays locked blocks every ps on its machine, so this is the guest's.
# shellcheck source=qa/support/stalls.sh
source "$ROOT/qa/support/stalls.sh"
wrap_test() { in_stalling_sandbox "$@"; }

test_a_caller_and_a_target_whose_address_space_is_locked() {
    mount_stalling mounted
    echo text >backing/file
    spawn bash -c 'sleep 600 & wait'
    bystander=$SPAWNED
    spawn_stuck_caller caller mounted/file
    stuck=$SPAWNED agent=$(agent_pid)
    stall
    echo x >&3
    wait_until grep -q answered called
    expect_failure 124 "" timeout 0.1 cat "/proc/$stuck/cmdline"
    waiting=$(start_job "pid=$stuck seconds=0.2")
    expect_job "$(start_job "pid=$bystander seconds=0.2")" "done"
    expect_equal "$(job_value "$waiting" state)" running
    expect_same_agent_to_answer "$agent"

    recover
    expect_job "$waiting" "done"
}
