import static java.nio.charset.StandardCharsets.UTF_8;

import com.alibaba.nacos.api.NacosFactory;
import com.alibaba.nacos.api.PropertyKeyConst;
import com.alibaba.nacos.api.config.ConfigService;
import com.alibaba.nacos.api.config.listener.AbstractListener;
import com.alibaba.nacos.api.config.listener.Listener;
import com.alibaba.nacos.api.exception.NacosException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Properties;

/** Drives the official Java client; tests/clients/README.md describes the protocol. */
final class Driver {
  /** The API has no default; this is what the client itself uses after a poll. */
  private static final long GET_TIMEOUT_MS = 3000;

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final PrintStream STDOUT = new PrintStream(System.out, true, UTF_8);

  public static void main(String[] args) throws IOException, NacosException {
    // Only protocol lines may reach stdout, whatever a library prints.
    System.setOut(System.err);

    var properties = new Properties();
    properties.setProperty(PropertyKeyConst.SERVER_ADDR, args[0]);
    properties.setProperty(PropertyKeyConst.NAMESPACE, args[1]);
    properties.setProperty(PropertyKeyConst.USERNAME, args[2]);
    properties.setProperty(PropertyKeyConst.PASSWORD, args[3]);
    var client = NacosFactory.createConfigService(properties);

    var stdin = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (var line = stdin.readLine(); line != null; line = stdin.readLine()) {
      try {
        emit("ok", execute(client, JSON.readTree(line)));
      } catch (IOException | NacosException | RuntimeException error) {
        emit("error", error.toString());
      }
    }
    System.exit(0);
  }

  private static Object execute(ConfigService client, JsonNode command) throws NacosException {
    var op = command.path("op").asText();
    var dataId = command.path("dataId").asText();
    var group = command.path("group").asText();
    switch (op) {
      case "publish":
        var content = command.path("content").asText();
        return command.hasNonNull("type")
            ? client.publishConfig(dataId, group, content, command.get("type").asText())
            : client.publishConfig(dataId, group, content);
      case "get":
        return client.getConfig(dataId, group, GET_TIMEOUT_MS);
      case "delete":
        return client.removeConfig(dataId, group);
      case "listen":
        client.addListener(dataId, group, listener(dataId, group));
        return true;
      default:
        throw new IllegalArgumentException("unknown op: " + op);
    }
  }

  private static Listener listener(String dataId, String group) {
    return new AbstractListener() {
      @Override
      public void receiveConfigInfo(String content) {
        var change = JSON.createObjectNode().put("dataId", dataId).put("group", group);
        emit("changed", change.put("content", "".equals(content) ? null : content));
      }
    };
  }

  private static synchronized void emit(String kind, Object value) {
    STDOUT.println(JSON.createObjectNode().putPOJO(kind, value));
  }
}
