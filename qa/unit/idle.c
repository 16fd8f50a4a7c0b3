#include "analysis/idle.h"

#include "support/unit.h"

#define THREAD "server;clone3;start_thread;"
#define JAVA                                                                                       \
    "java;clone3;start_thread;thread_native_entry;java.lang.Thread.run (Thread.java:1)_[j];"
#define POOL                                                                                       \
    JAVA "java.util.concurrent.ThreadPoolExecutor.runWorker (ThreadPoolExecutor.java:1)_[j];"
#define PARK "jdk.internal.misc.Unsafe.park_[j];Unsafe_Park;pthread_cond_wait;[sleeping]"
#define PYTHON "python3;start_thread;Thread.run (/usr/lib/python3.11/threading.py:1)_[j];"
#define FUTURES PYTHON "_worker (/usr/lib/python3.11/concurrent/futures/thread.py:1)_[j];"

static bool is_idle(const char *stack)
{
    AUTO(profile_free) struct profile *profile = profile_new();
    node_id leaf = profile_add_stack(profile, PROFILE_ROOT, stack, strlen(stack), 1);
    AUTO(free) bool *idle = idle_nodes(profile);
    return idle[leaf];
}

TEST(a_pools_thread_is_idle_between_jobs_and_not_within_one)
{
    EXPECT(is_idle(POOL "java.util.concurrent.ThreadPoolExecutor.getTask (T.java:1)_[j];" PARK));
    EXPECT(!is_idle(POOL "Shop.pay (Shop.java:1)_[j];" PARK));
    EXPECT(is_idle(FUTURES "PyThread_acquire_lock_timed;sem_wait;[sleeping]"));
    EXPECT(!is_idle(FUTURES
                    "pay (/srv/shop.py:1)_[j];PyThread_acquire_lock_timed;sem_wait;[sleeping]"));
    EXPECT(is_idle(THREAD "serve;pthread_cond_wait;[sleeping]"));
    EXPECT(is_idle(THREAD "worker_main;take_next;pthread_cond_wait;[waiting for CPU];[woken]"));
    EXPECT(!is_idle(THREAD "serve;ask_database;pthread_cond_wait;[sleeping]"));
    EXPECT(!is_idle(THREAD "worker_main;run;pay;ask_database;pthread_cond_wait;[sleeping]"));
}

TEST(waits_for_locks_timers_and_cpus_are_not_idle)
{
    EXPECT(!is_idle(THREAD "worker;pthread_mutex_lock;[sleeping]"));
    EXPECT(!is_idle(THREAD "worker;nanosleep;[sleeping]"));
    EXPECT(!is_idle(THREAD "worker;epoll_wait;[waiting for CPU];[preempted]"));
    EXPECT(!is_idle(THREAD "worker;pthread_cond_wait;[lock queue];[held by tid 3];[sleeping]"));
    EXPECT(!is_idle("server;__libc_start_main;main;pthread_cond_wait;[sleeping]"));
    EXPECT(is_idle("postgres;PostgresMain;secure_read;epoll_wait;[sleeping]"));
    EXPECT(is_idle("postgres;main;PostmasterMain;[postgres+0x10];select;[sleeping]"));
    EXPECT(!is_idle("client;main;ask_database;poll;[sleeping]"));
    EXPECT(!is_idle("postgres;PostgresMain;PortalRun;ProcSleep;epoll_wait;[sleeping]"));
}

TEST(an_event_loop_is_idle_in_epoll_and_a_client_that_awaits_an_answer_there_is_not)
{
    EXPECT(is_idle("nginx;main;ngx_master_process_cycle;ngx_spawn_process;[nginx+0x10];"
                   "ngx_process_events_and_timers;[nginx+0x20];epoll_wait;[sleeping]"));
    EXPECT(is_idle(
        "node;main;node::Start;node::SpinEventLoop;uv_run;[node+0x10];epoll_pwait;[sleeping]"));
    EXPECT(is_idle(THREAD "serve;epoll_wait;[sleeping]"));
    EXPECT(!is_idle("client;main;ask_database;epoll_wait;[sleeping]"));
    EXPECT(!is_idle(THREAD "event_loop;handle;pay;ask_database;epoll_wait;[sleeping]"));
}

TEST(work_on_a_cpu_is_never_idle_but_an_idle_cpu_is)
{
    EXPECT(!is_idle(THREAD "loop;epoll_wait;do_epoll_wait_[k]"));
    EXPECT(!is_idle("java;start_thread;thread_native_entry;G1ParTask::work"));
    EXPECT(is_idle("java;start_thread;thread_native_entry;WorkerThread::run;sem_wait;[sleeping]"));
    EXPECT(is_idle("swapper;cpu_startup_entry_[k];do_idle_[k];default_idle_[k]"));
}

TEST(a_method_is_not_taken_for_the_system_call_of_its_name)
{
    EXPECT(!is_idle(JAVA "shop.Visitor.accept (Visitor.java:1)_[j];" PARK));
    EXPECT(!is_idle(THREAD "serve;order_accept;read;[sleeping]"));
    EXPECT(is_idle(THREAD "serve;__libc_accept;[sleeping]"));
    EXPECT(is_idle(JAVA "sun.nio.ch.Net.accept (Net.java)_[j];[sleeping]"));
    EXPECT(!is_idle("accept;main;read;[sleeping]"));
}

TEST(a_java_thread_without_its_frames_is_not_taken_for_the_jvms_own)
{
    EXPECT(!is_idle(
        "java;[late sample];start_thread;thread_native_entry;pthread_cond_wait;[sleeping]"));
    EXPECT(
        !is_idle("java;start_thread;thread_native_entry;[Java code];pthread_cond_wait;[sleeping]"));
}

TEST(the_wakers_frames_say_nothing_of_the_sleeper)
{
    EXPECT(!is_idle(THREAD "serve;read;[woken by];other;loop;epoll_wait"));
    EXPECT(is_idle(THREAD "loop;epoll_wait;[woken by];postgres;PortalRun;send"));
}
