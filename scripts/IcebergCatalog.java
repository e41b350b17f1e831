import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

/**
 * Serves the servlet of Apache Iceberg's REST test server, over SQLite as that does. Its own main class
 * listens on every interface, and this one on loopback. The arguments are a port and a folder.
 */
public class IcebergCatalog {
  public static void main(String[] args) throws Exception {
    int port = Integer.parseInt(args[0]);
    String folder = args[1];

    // The default file system would put a checksum file beside each metadata file.
    Configuration hadoop = new Configuration();
    hadoop.set("fs.file.impl", RawLocalFileSystem.class.getName());

    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(hadoop);
    catalog.initialize("test", Map.of(
        "uri", "jdbc:sqlite:" + folder + "/catalog.db",
        "clients", "1",
        "jdbc.schema-version", "V1",
        "warehouse", folder + "/warehouse"));

    ServletContextHandler handler = new ServletContextHandler();
    handler.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", port));
    server.setHandler(handler);
    server.start();
    server.join();
  }
}
