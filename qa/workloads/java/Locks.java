import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * As ../locks.c: Locks SHAPE MILLISECONDS [UNIT_MICROSECONDS [THREADS]]. As ../disk.c: -Dfile=FILE
 * Locks disk 0.
 */
public class Locks {
    static class Ledger {}

    interface Task {
        void run() throws Exception;
    }

    static final Ledger ledger = new Ledger();
    static final AtomicLong waited = new AtomicLong(), waiting = new AtomicLong();
    static final AtomicLong byLong = new AtomicLong(), byShort = new AtomicLong();
    static final AtomicLong rounds = new AtomicLong();
    static final SynchronousQueue<Boolean> answers = new SynchronousQueue<>();
    static Lock lock;
    static long unit = 2_000_000, end;
    static boolean spins;

    static void pass(long nanoseconds) {
        for (long until = System.nanoTime() + nanoseconds; System.nanoTime() < until; ) {
            if (!spins) LockSupport.parkNanos(until - System.nanoTime());
        }
    }

    static void work(long asked, int units, AtomicLong blamed) {
        long began = System.nanoTime(), waiters = waiting.decrementAndGet();
        waited.addAndGet(began - asked);
        pass(units * unit);
        blamed.addAndGet((System.nanoTime() - began) * (waiters + waiting.get()) / 2);
        rounds.incrementAndGet();
    }

    static void hold(int units, AtomicLong blamed) {
        waiting.incrementAndGet();
        long asked = System.nanoTime();
        if (lock == null) {
            synchronized (ledger) {
                work(asked, units, blamed);
            }
            return;
        }
        lock.lock();
        work(asked, units, blamed);
        lock.unlock();
    }

    static void hold_long() {
        hold(3, byLong);
    }

    static void hold_short() {
        hold(1, byShort);
    }

    static void contend() {
        while (System.nanoTime() < end) {
            if (ThreadLocalRandom.current().nextBoolean()) hold_long();
            else hold_short();
            pass(unit / 4);
        }
    }

    static void answer_long() throws InterruptedException {
        pass(3 * unit);
        answers.put(true);
    }

    static void answer_short() throws InterruptedException {
        pass(unit);
        answers.put(false);
    }

    static void await_answer() throws InterruptedException {
        long began = System.nanoTime();
        AtomicLong blamed = answers.take() ? byLong : byShort;
        blamed.addAndGet(System.nanoTime() - began);
        waited.addAndGet(System.nanoTime() - began);
    }

    static void move_long(FileOutputStream file) throws IOException {
        file.write(new byte[3 << 14]);
        byLong.addAndGet(3 << 14);
    }

    static void move_short(FileOutputStream file) throws IOException {
        file.write(new byte[1 << 14]);
        byShort.addAndGet(1 << 14);
    }

    static void writeFile() throws IOException {
        FileOutputStream file = new FileOutputStream(System.getProperty("file"));
        for (int i = 0; i < 400; i++) {
            move_long(file);
            move_short(file);
            pass(unit);
        }
        System.out.println("long " + byLong + "\nshort " + byShort + "\nbytes " + (byLong.get() + byShort.get()));
        System.exit(0);
    }

    static Thread start(Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        });
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void startIdleThreads() {
        Executors.newFixedThreadPool(1).submit(() -> {});
        start(new CountDownLatch(1)::await);
        start(() -> {
            Object signal = new Object();
            synchronized (signal) {
                signal.wait();
            }
        });
    }

    static void await_notice() throws InterruptedException {
        synchronized (ledger) {
            waiting.incrementAndGet();
            ledger.wait();
        }
    }

    static void notify_and_stay() throws InterruptedException {
        start(Locks::await_notice);
        while (waiting.get() == 0) pass(unit);
        synchronized (ledger) {
            ledger.notify();
            System.out.println("notified");
            Thread.sleep(3_600_000);
        }
    }

    public static void main(String[] arguments) throws Exception {
        String shape = arguments[0];
        if (arguments.length > 2) unit = (long) (Double.parseDouble(arguments[2]) * 1000);
        Thread[] threads = new Thread[arguments.length > 3 ? Integer.parseInt(arguments[3]) : 4];
        spins = shape.endsWith("spin");
        if (shape.startsWith("reentrant")) lock = new ReentrantLock();
        if (shape.equals("rwlock")) lock = new ReentrantReadWriteLock().writeLock();
        startIdleThreads();
        if (System.getenv("GATE") != null) new FileInputStream(System.getenv("GATE")).read();
        end = System.nanoTime() + Long.parseLong(arguments[1]) * 1_000_000;
        if (shape.equals("disk")) writeFile();
        if (shape.equals("notify")) notify_and_stay();
        if (shape.equals("ask")) {
            start(() -> {
                while (true) {
                    if (ThreadLocalRandom.current().nextBoolean()) answer_long();
                    else answer_short();
                }
            });
            while (System.nanoTime() < end) await_answer();
        } else {
            for (int i = 0; i < threads.length; i++) threads[i] = start(Locks::contend);
            for (Thread thread : threads) thread.join();
        }
        System.out.println("waited " + waited.get() / 1000 + "\nlong " + byLong.get() / 1000
                + "\nshort " + byShort.get() / 1000 + "\nrounds " + rounds.get());
        System.exit(0);
    }
}
