import java.io.FileInputStream;
import java.lang.management.ManagementFactory;

/** As the shape `split` of blocks.c: often() has 75% of the bytes, as arrays, and seldom() the rest.
 * They take turns at random, or with the shape `periodic` in a fixed order. */
public class Objects {
    static class Order {
        long a, b, c, d, e, f;
    }

    static volatile Object sink;

    static int turn, factor;

    static void often() {
        sink = new byte[48];
    }

    static void seldom() {
        sink = new Order();
    }

    static void rounds() {
        for (int i = 0; i < 40000; i++) {
            turn = factor == 0 ? i << 30 : turn * factor + 12345;
            if (turn >>> 30 == 0) seldom();
            else often();
        }
    }

    public static void main(String[] args) throws Exception {
        com.sun.management.ThreadMXBean threads =
                (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        factor = args[0].equals("periodic") ? 0 : 1103515245;
        long self = Thread.currentThread().getId();
        for (int i = 0; i < 20; i++) rounds();
        if (System.getenv("GATE") != null) new FileInputStream(System.getenv("GATE")).read();
        long bytes = threads.getThreadAllocatedBytes(self), began = threads.getCurrentThreadCpuTime();
        long count = 0;
        for (; threads.getCurrentThreadCpuTime() - began < Long.parseLong(args[1]) * 1000000; count++)
            rounds();
        bytes = threads.getThreadAllocatedBytes(self) - bytes;
        long used = threads.getCurrentThreadCpuTime() - began;
        System.out.printf("bytes %d\nrounds %d\ncpu_ns %d\n", bytes, count, used);
        if (System.getenv("STAY") != null) Thread.sleep(3600000);
    }
}
