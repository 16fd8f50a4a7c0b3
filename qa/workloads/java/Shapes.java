import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Spends its time in the sort of frame that its argument names. */
public final class Shapes {
    static volatile long sink;

    public static void spin() {
        for (int i = 0; i < 10000; i++)
            sink++;
    }

    // calls: nothing but prologues, epilogues and dispatch.

    interface Step {
        int next(int n);
    }

    static final class Add implements Step {
        public int next(int n) {
            return leaf(n) + 1;
        }
    }

    static final class Double implements Step {
        public int next(int n) {
            return n * 2;
        }
    }

    static final class Wide implements Step {
        public int next(int n) {
            return many(n, 1, 2, 3, 4, 5, 6, 7, 8);
        }
    }

    static int leaf(int n) {
        return n ^ 5;
    }

    static int many(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
        return leaf(a + b + c + d + e + f + g + h + i);
    }

    static final Step[] STEPS = {new Add(), new Double(), new Wide()};

    static void calls() {
        int n = 0;
        for (int i = 0; i < 3000; i++)
            n = STEPS[i % 3].next(n);
        sink = n;
    }

    // library: intrinsics, allocation, exceptions, locks, lambdas and system calls.

    static final byte[] FROM = new byte[1 << 16], TO = new byte[1 << 16];

    static void library() throws Exception {
        for (int i = 0; i < 16; i++)
            System.arraycopy(FROM, i, TO, 0, FROM.length - i);
        MessageDigest.getInstance("SHA-256").update(FROM, 0, 8192);
        Map<String, List<Integer>> groups = new HashMap<>();
        for (int i = 0; i < 200; i++)
            groups.computeIfAbsent("key" + i % 50, key -> new ArrayList<>()).add(i);
        synchronized (groups) {
            sink = groups.values().stream().mapToInt(List::size).sum();
        }
        try {
            Integer.parseInt("no number");
        } catch (NumberFormatException expected) {
            sink = Files.readAllBytes(Paths.get("/proc/self/stat")).length;
        }
    }

    // jni: Java calls C, which calls Java.

    static native void throughC();

    static void calledBack() {
        spin();
    }

    // deep: more stack than the kernel copies.

    static int descend(int levels) {
        if (levels > 0)
            return descend(levels - 1) + 1;
        for (int i = 0; i < 20; i++)
            spin();
        return 0;
    }

    // reload: classes are loaded, compiled and unloaded, so that their addresses are reused.

    public static final class Even {
        public static void even() {
            spin();
        }
    }

    public static final class Odd {
        public static void odd() {
            spin();
        }
    }

    static final class Loader extends ClassLoader {
        Method load(String name, String method) throws Exception {
            byte[] bytes = Files.readAllBytes(Paths.get(name + ".class"));
            return defineClass(name, bytes, 0, bytes.length).getMethod(method);
        }
    }

    static void repeat(Method method) throws Exception {
        for (int i = 0; i < 3000; i++)
            method.invoke(null);
    }

    static void runEven() throws Exception {
        repeat(new Loader().load("Shapes$Even", "even"));
    }

    static void runOdd() throws Exception {
        repeat(new Loader().load("Shapes$Odd", "odd"));
    }

    // virtual: virtual threads that park.

    static void parked() {
        Thread.yield();
        spin();
    }

    static void nested(int levels) {
        if (levels > 0)
            nested(levels - 1);
        else
            parked();
        Thread.yield();
        sink++;
    }

    static void task() {
        for (int i = 0; i < 10; i++)
            nested(20);
    }

    static void virtual() throws Exception {
        Method factory = Executors.class.getMethod("newVirtualThreadPerTaskExecutor");
        ((ExecutorService) factory.invoke(null)).submit(Shapes::task).get();
    }

    static void run(String shape) throws Exception {
        switch (shape) {
        case "calls":
            calls();
            break;
        case "library":
            library();
            break;
        case "jni":
            throughC();
            break;
        case "deep":
            sink = descend(3000);
            break;
        case "reload":
            runEven();
            System.gc();
            runOdd();
            System.gc();
            break;
        case "virtual":
            virtual();
            break;
        default:
            throw new IllegalArgumentException(shape);
        }
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments[0].equals("jni"))
            System.load(Paths.get("libshapes.so").toAbsolutePath().toString());
        for (;;) {
            run(arguments[0]);
            Progress.count();
        }
    }
}
