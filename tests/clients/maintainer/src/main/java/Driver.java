import static java.nio.charset.StandardCharsets.UTF_8;

import com.alibaba.nacos.api.PropertyKeyConst;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.maintainer.client.config.ConfigMaintainerFactory;
import com.alibaba.nacos.maintainer.client.config.ConfigMaintainerService;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.util.Properties;

/** Calls any method of Nacos 3's admin client; tests/clients/README.md describes the protocol. */
final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args)
      throws IOException, NacosException, ReflectiveOperationException {
    final var stdout = new PrintStream(System.out, true, UTF_8);
    System.setOut(System.err);

    var properties = new Properties();
    properties.setProperty(PropertyKeyConst.SERVER_ADDR, args[0]);
    properties.setProperty(PropertyKeyConst.USERNAME, args[2]);
    properties.setProperty(PropertyKeyConst.PASSWORD, args[3]);
    var client = ConfigMaintainerFactory.createConfigMaintainerService(properties);

    var stdin = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (var line = stdin.readLine(); line != null; line = stdin.readLine()) {
      var command = JSON.readTree(line);
      var reply = JSON.createObjectNode();
      try {
        reply.putPOJO("ok", call(client, command.path("op").asText(), command.path("args")));
      } catch (InvocationTargetException error) {
        reply.put("error", error.getCause().toString());
      }
      stdout.println(reply);
    }
    System.exit(0);
  }

  private static Object call(ConfigMaintainerService client, String name, JsonNode given)
      throws ReflectiveOperationException {
    for (var method : ConfigMaintainerService.class.getMethods()) {
      var types = method.getGenericParameterTypes();
      if (method.getName().equals(name) && types.length == given.size()) {
        var arguments = new Object[types.length];
        for (var i = 0; i < types.length; i++) {
          arguments[i] = JSON.convertValue(given.get(i), JSON.constructType(types[i]));
        }
        return method.invoke(client, arguments);
      }
    }
    throw new NoSuchMethodException(name + " with " + given.size() + " arguments");
  }
}
