import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.logging.FileHandler;
import java.util.logging.Logger;

/** The JDK's own HTTP server, which logs each request with the JDK's own logger: Server PORT. */
public class Server {
    static final Logger log = Logger.getLogger("requests");

    static void serve(HttpExchange exchange) throws IOException {
        log.log(java.util.logging.Level.INFO, "served", new Exception(exchange.getRequestURI().toString()));
        exchange.sendResponseHeaders(204, -1);
        exchange.close();
    }

    public static void main(String[] arguments) throws IOException {
        log.setUseParentHandlers(false);
        log.addHandler(new FileHandler("requests.log", 1 << 20, 1));
        int port = Integer.parseInt(arguments[0]);
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 64);
        server.createContext("/", Server::serve);
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.start();
    }
}
