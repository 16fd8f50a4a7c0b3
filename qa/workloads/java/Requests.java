/**
 * Serves requests of about 100 microseconds, or as many times that as the argument says. Of their
 * time, parse has 20%, query 50% and render 30%.
 */
public final class Requests {
    static long state = 1;
    static int unit = 700;

    static long mix(long x) {
        return (x ^ x >>> 29) * 0x9e3779b97f4a7c15L + 1;
    }

    static void spin(int units) {
        long x = state;
        for (long left = (long) units * unit; left > 0; left--)
            x = mix(x); // the hot line
        state = x;
    }

    static void parse() {
        spin(20);
    }

    static void fetch() {
        spin(50);
    }

    static void query() {
        fetch();
    }

    static void render() {
        spin(30);
    }

    static void serve() {
        parse();
        query(); // the call of query
        render();
    }

    public static void main(String[] arguments) {
        if (arguments.length > 0)
            unit *= Integer.parseInt(arguments[0]);
        for (;;) {
            serve();
            Progress.count();
        }
    }
}
