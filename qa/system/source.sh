# shellcheck shell=bash
# `source`, and which function a table lists a stack under.
# shellcheck source=qa/support/names.sh
source "$ROOT/qa/support/names.sh"

# hottest_line FILE: the text of the line with the most weight of its own.
hottest_line() {
    grep '^ *[0-9.]*% .*%' "$1" | sort -rn | sed -n 1p | cut -c 47-
}

test_a_native_function_has_its_lines_from_its_file_or_from_a_copy() {
    mkdir -p build/src checkout/src
    cat >build/src/work.c <<'END'
__attribute__((noinline)) static void work(void)
{
	volatile long sum = 0;
	for (long i = 0; i < 40000000; i++) sum += sum / 7 + i; /* hot */
}
int main(void) { work(); }
END
    (cd build && gcc -O1 -g src/work.c -o ../app)
    pmflamegraph record --local -o app.pb.gz -o app.folded -- ./app 2>log
    pmflamegraph source work app.pb.gz >out
    expect_contains "$(head -n 1 out)" "work in $PWD/build/src/work.c"
    expect_contains "$(hottest_line out)" "    for (long i = 0;"
    expect_files_lack 'hot' <(gzip -d <app.pb.gz)

    cp -p build/src/work.c checkout/src
    rm -r build
    pmflamegraph source work app.pb.gz >out 2>log
    expect_contains "$(<log)" "give its tree to --source-dir"
    grep -q '% .* 4$' out
    pmflamegraph source --source-dir checkout work app.pb.gz >out
    expect_contains "$(hottest_line out)" "/* hot */"
    expect_failure 1 "did you mean 'work'?" pmflamegraph source wrok app.pb.gz
    expect_failure 1 "-o FILE.pb.gz, which keeps them" pmflamegraph source work app.folded
}

test_a_scripts_function_has_the_time_of_the_library_that_it_calls() {
    cat >app.py <<'END'
import json, time
class Report:
    def render(self):
        rows = list(range(50))
        while time.process_time() < 0.3:
            json.dumps(rows, indent=1)
Report().render()
END
    pmflamegraph record --local -o app.pb.gz -- /usr/bin/python3 app.py 2>log
    expect_contains "$(grep -A 1 'self%' log)" "Report.render ($PWD/app.py:3)"
    pmflamegraph source render app.pb.gz >out
    expect_contains "$(hottest_line out)" "json.dumps(rows"
}

test_lines_are_weighed_once_in_recursion_and_any_line_ends_will_do() {
    printf '%s\n' 'p;f (a.py:2)_[j];f (a.py:2)_[j];f (a.py:3)_[j] 6' 'p;f (a.py:2)_[j];g (a.py:9)_[j] 2' >stacks
    for form in 'def f():\n f()\n x()\n' '\xef\xbb\xbfdef f():\r\n f()\r\n x()' 'def f():\r f()\r x()\r' UTF-16; do
        if [[ $form == UTF-16 ]]; then
            printf 'def f():\n f()\n x()\n' | iconv -t UTF-16 >a.py
        else
            printf %b "$form" >a.py
        fi
        expect_equal "$(pmflamegraph source f stacks | tail -n +3 | tr -s ' ')" " 1 def f():
 100.00% 8 2 f()
 75.00% 6 75.00% 6 3 x()"
    done
    printf 'def f():\n \033[2J\n' >a.py
    pmflamegraph source f stacks >out 2>log
    expect_contains "$(<out)" '\x1b[2J'
    expect_contains "$(<log)" "has only 2 lines"
}

test_a_class_is_found_by_its_package_and_a_doubtful_file_is_not_guessed() {
    mkdir -p tree/{app/src/com/acme,lib/src/org/other}
    echo right | tee tree/app/src/com/acme/Main.java >tree/app/src/util.py
    echo wrong | tee tree/lib/src/org/other/Main.java >tree/lib/src/util.py
    printf '%s\n' 'java;com.acme.Main.run (Main.java:1)_[j] 1' 'python;f (/opt/util.py:1)_[j] 1' \
        'python;g (/usr/lib/python3.0/alone.py:1)_[j] 1' >stacks
    echo wrong >tree/lib/alone.py
    expect_contains "$(pmflamegraph source --source-dir tree g stacks 2>&1)" "found no source file"
    expect_contains "$(pmflamegraph source --source-dir tree Main.run stacks)" right
    expect_contains "$(pmflamegraph source --source-dir tree f stacks 2>&1)" "2 files below $PWD/tree could be"
}

test_a_profile_cannot_have_a_secret_printed_or_make_the_reader_wait() {
    echo secret | tee key >id.pem
    ln -s key link.c
    mkfifo pipe.c
    for path in "$PWD/key" id.pem link.c pipe.c /dev/zero /proc/self/environ; do
        echo "p;f ($path:1)_[j] 1" >stacks
        pmflamegraph source f stacks >out 2>log
        expect_contains "$(<log)" "found no source file"
        expect_files_lack secret out
    done
}

# first_row STACK: the function that the table lists it under.
first_row() {
    echo "$1 1" | pmflamegraph render --format top | sed -n 2p | cut -c 33-
}

test_a_stack_is_listed_under_the_programs_own_function() {
    while read -r expected stack; do
        expect_equal "$(first_row "$stack" | cut -d ' ' -f 1)" "$expected" "the row of $stack"
    done <<'END'
memcpy app;main;copy;memcpy
access nginx;ngx_http_lua_run_thread;access (gate.lua:3)_[j];[libluajit-5.1.so.2+0x1f00];[libluajit-5.1.so.2+0x2f00]
take_job app;worker;take_job;pthread_cond_wait;__futex_abstimed_wait_common;futex_wait_[k];[sleeping]
VMThread::loop java;VMThread::loop;Monitor::wait;os::PlatformMonitor::wait;pthread_cond_wait;[sleeping]
load app;main;load;std::istream::read;fread;read;[read]
main.serve app;runtime.main;main.serve;net.(*conn).Read;internal/poll.(*FD).Read;syscall.read;[read]
Shop.order java;Shop.order (Shop.java:3)_[j];java.util.concurrent.locks.LockSupport.park (LockSupport.java:1)_[j];Parker::park;[sleeping]
view python3;view (/srv/app.py:1)_[j];dumps (/usr/lib/python3.11/json/__init__.py:1)_[j];encoder_encode
select python3;<module> (/srv/app.py:1)_[j];select (/usr/lib/python3.11/selectors.py:1)_[j]
main python3;main (/srv/app.py:1)_[j];wait (/usr/lib/python3.11/threading.py:1)_[j];sem_wait;[sleeping]
kworker kworker;kthread_[k];schedule_[k];[sleeping]
END
}

test_waits_read_as_times_and_the_heaviest_unnamed_file_is_named() {
    pmflamegraph record --local kind=offcpu -o out.folded -- sleep 0.3 2>log
    grep -Eq '^ *[0-9.]+% +([0-9]{3} ms|[0-9.]+ s) ' log || fail "no time in: $(<log)"
    build_app
    split_app
    record_app
    expect_contains "$(<app.log)" "is in functions without names, in app: 'pmflamegraph doctor $PWD/app' says"
}
