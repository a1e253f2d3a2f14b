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
import java.lang.reflect.InvocationTargetException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** Drives the official Java clients; tests/clients/README.md describes the protocol. */
final class Driver {
  /** The API has no default; this is what the client itself uses after a poll. */
  private static final long GET_TIMEOUT_MS = 3000;

  private static final ObjectMapper JSON = new ObjectMapper();
  private static final PrintStream STDOUT = new PrintStream(System.out, true, UTF_8);

  private final Properties properties;
  private final ConfigService client;
  private final Map<List<String>, Listener> listeners = new HashMap<>();
  private Discovery discovery;

  private Driver(Properties properties) throws NacosException {
    this.properties = properties;
    client = NacosFactory.createConfigService(properties);
  }

  public static void main(String[] args) throws IOException, NacosException {
    // Only protocol lines may reach stdout, whatever a library prints.
    System.setOut(System.err);

    var properties = new Properties();
    properties.setProperty(PropertyKeyConst.SERVER_ADDR, args[0]);
    properties.setProperty(PropertyKeyConst.NAMESPACE, args[1]);
    properties.setProperty(PropertyKeyConst.USERNAME, args[2]);
    properties.setProperty(PropertyKeyConst.PASSWORD, args[3]);
    var driver = new Driver(properties);

    var stdin = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (var line = stdin.readLine(); line != null; line = stdin.readLine()) {
      try {
        emit("ok", driver.execute(JSON.readTree(line)));
      } catch (InvocationTargetException error) {
        emit("error", error.getCause().toString());
      } catch (Exception error) {
        emit("error", error.toString());
      }
    }
    System.exit(0);
  }

  private Object execute(JsonNode command) throws NacosException, ReflectiveOperationException {
    var op = command.path("op").asText();
    var dataId = command.path("dataId").asText();
    var group = command.path("group").asText();
    switch (op) {
      case "publish":
        return publish(dataId, group, command);
      case "get":
        return client.getConfig(dataId, group, GET_TIMEOUT_MS);
      case "delete":
        return client.removeConfig(dataId, group);
      case "listen":
        client.addListener(dataId, group, listener(dataId, group));
        return true;
      case "unlisten":
        client.removeListener(dataId, group, listener(dataId, group));
        return true;
      case "fuzzyWatch":
        return fuzzyWatch(ConfigService.class, client, dataId, group);
      default:
        if (discovery == null) {
          discovery = new Discovery(NacosFactory.createNamingService(properties));
        }
        return discovery.execute(op, dataId, group, command);
    }
  }

  /** By reflection, because that class is compiled only against a client that has the feature. */
  static <T> Object fuzzyWatch(Class<T> type, T client, String namePattern, String groupPattern)
      throws ReflectiveOperationException {
    return Class.forName("FuzzyWatch")
        .getDeclaredMethod("start", type, String.class, String.class)
        .invoke(null, client, namePattern, groupPattern);
  }

  private Object publish(String dataId, String group, JsonNode command)
      throws NacosException, ReflectiveOperationException {
    var content = command.path("content").asText();
    var type = command.path("type").textValue();
    var casMd5 = command.path("casMd5").textValue();
    if (casMd5 != null) {
      return type == null
          ? publishCas(dataId, group, content, casMd5)
          : publishCas(dataId, group, content, casMd5, type);
    }
    return type == null
        ? client.publishConfig(dataId, group, content)
        : client.publishConfig(dataId, group, content, type);
  }

  /** By reflection, because 1.x lacks the method. */
  private Object publishCas(Object... arguments) throws ReflectiveOperationException {
    var types = new Class<?>[arguments.length];
    Arrays.fill(types, String.class);
    return ConfigService.class.getMethod("publishConfigCas", types).invoke(client, arguments);
  }

  /** The same object for a key every time, since the client removes a listener by identity. */
  private Listener listener(String dataId, String group) {
    return listeners.computeIfAbsent(List.of(dataId, group), key -> newListener(dataId, group));
  }

  private static Listener newListener(String dataId, String group) {
    return new AbstractListener() {
      @Override
      public void receiveConfigInfo(String content) {
        emitChange(dataId, group, "".equals(content) ? null : content);
      }
    };
  }

  static void emitChange(String dataId, String group, Object content) {
    var change = JSON.createObjectNode().put("dataId", dataId).put("group", group);
    emit("changed", change.putPOJO("content", content));
  }

  private static synchronized void emit(String kind, Object value) {
    STDOUT.println(JSON.createObjectNode().putPOJO(kind, value));
  }
}
