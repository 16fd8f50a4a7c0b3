/** Reports as qa/support/runtimes.sh expects, once the compilers have had time to settle. */
final class Progress {
    private static final long WARM_OPERATIONS = Long.getLong("warm", 20000);
    private static long operations, reported;

    static void count() {
        long now = System.nanoTime();
        if (++operations >= WARM_OPERATIONS && now - reported > 50_000_000) {
            reported = now;
            System.out.println(operations + " " + now / 1000 / 1000 / 1000 + "."
                + Long.toString(1_000_000 + now / 1000 % 1_000_000).substring(1));
        }
    }
}
