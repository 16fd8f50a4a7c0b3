import java.io.File;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Threads that wait in known ways: "waits", "crowd N", or "virtual N" from Java 21 on. It writes the
 * file `ready` once all have been started.
 */
public class Stuck {
    static final class Accounts {}

    static final class Ledger {}

    interface Work {
        void run() throws Exception;
    }

    static final Accounts accounts = new Accounts();
    static final Ledger ledger = new Ledger();
    static final ReentrantLock orders = new ReentrantLock(), stock = new ReentrantLock();
    static final CyclicBarrier both = new CyclicBarrier(2);
    static final CountDownLatch never = new CountDownLatch(1);

    static Runnable unchecked(Work work) {
        return () -> {
            try {
                work.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        };
    }

    static Thread start(String name, Work work) {
        Thread thread = new Thread(null, unchecked(work), name, 256 << 10);
        thread.start();
        return thread;
    }

    static void pay() throws Exception {
        synchronized (accounts) {
            both.await();
            orders.lock();
        }
    }

    static void refund() throws Exception {
        orders.lock();
        both.await();
        synchronized (accounts) {
            orders.unlock();
        }
    }

    static void holdAndSleep() throws Exception {
        synchronized (ledger) {
            both.await();
            Thread.sleep(3_600_000);
        }
    }

    static void post() {
        synchronized (ledger) {
            System.out.println("posted");
        }
    }

    static void awaitReply() throws Exception {
        never.await();
    }

    static void nap() throws Exception {
        Thread.sleep(3_600_000);
    }

    static void lockBoth(ReentrantLock first, ReentrantLock second) throws Exception {
        first.lock();
        both.await();
        second.lock();
    }

    static void waits() throws Exception {
        start("sleeper-with-a-long-name", Stuck::holdAndSleep);
        both.await();
        start("payer", Stuck::pay);
        start("refunder", Stuck::refund);
        for (int i = 0; i < 4; i++)
            start("poster-" + i, Stuck::post);
        start("caller", Stuck::awaitReply);
        ExecutorService pool = Executors.newFixedThreadPool(3);
        for (int i = 0; i < 3; i++)
            pool.submit(() -> {}).get();
    }

    static void startVirtual(Work work) throws Exception {
        Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, unchecked(work));
    }

    /** Three quarters await a reply, in an executor. Two more are in a deadlock. */
    static void virtual(int count) throws Exception {
        ExecutorService executor = (ExecutorService)
            Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        CountDownLatch begun = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            boolean naps = i % 4 == 0;
            Work work = () -> {
                begun.countDown();
                if (naps)
                    nap();
                else
                    awaitReply();
            };
            if (naps)
                startVirtual(work);
            else
                executor.execute(unchecked(work));
        }
        startVirtual(() -> lockBoth(orders, stock));
        startVirtual(() -> lockBoth(stock, orders));
        begun.await();
        while (!orders.hasQueuedThreads() || !stock.hasQueuedThreads())
            Thread.sleep(10);
        System.gc();
    }

    /** From Java 24 on, one that waits for a monitor gives up its carrier. */
    static void virtualMonitors() throws Exception {
        startVirtual(Stuck::pay);
        startVirtual(Stuck::refund);
        while (!orders.hasQueuedThreads())
            Thread.sleep(10);
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("waits"))
            waits();
        else if (args[0].equals("virtual"))
            virtual(Integer.parseInt(args[1]));
        else if (args[0].equals("virtual-monitors"))
            virtualMonitors();
        else
            for (int i = 0; i < Integer.parseInt(args[1]); i++)
                start("crowd-" + i, Stuck::awaitReply);
        new File("ready").createNewFile();
        for (;;)
            LockSupport.park();
    }
}
