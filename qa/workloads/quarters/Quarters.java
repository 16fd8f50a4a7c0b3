public class Quarters {
    static volatile int kept;

    static int spin(int turns) {
        int total = 0;
        for (int i = 0; i < turns; i++) total = (total + i) % 1021;
        return total;
    }

    static void heavy() { kept = spin(300000); }
    static void light() { kept = spin(100000); }

    public static void main(String[] arguments) {
        for (int round = 0; ; round++) {
            heavy();
            light();
            if (round == 100) System.out.println("0 0");
        }
    }
}
