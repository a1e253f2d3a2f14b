import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.listener.Event;
import com.alibaba.nacos.api.naming.listener.NamingEvent;
import com.alibaba.nacos.api.naming.pojo.Instance;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;

/** The commands for the naming client. */
final class Discovery {
  private final NamingService client;

  Discovery(NamingService client) {
    this.client = client;
  }

  Object execute(String op, String service, String group, JsonNode command)
      throws NacosException, ReflectiveOperationException {
    switch (op) {
      case "register":
        var instance = instance(command.path("port"));
        instance.setEphemeral(!command.path("persistent").asBoolean());
        client.registerInstance(service, group, instance);
        return true;
      case "registerBatch":
        registerBatch(service, group, command.path("ports"));
        return true;
      case "deregister":
        client.deregisterInstance(service, group, instance(command.path("port")));
        return true;
      case "instances":
        return healthyPorts(client.getAllInstances(service, group, /* subscribe= */ false));
      case "subscribe":
        client.subscribe(service, group, event -> onEvent(service, group, event));
        return true;
      case "fuzzyWatchServices":
        return Driver.fuzzyWatch(NamingService.class, client, service, group);
      default:
        throw new IllegalArgumentException("unknown op: " + op);
    }
  }

  /** By reflection, because clients before 2.1.1 lack the method. */
  private void registerBatch(String service, String group, JsonNode ports)
      throws ReflectiveOperationException {
    var instances = new ArrayList<Instance>();
    ports.forEach(port -> instances.add(instance(port)));
    NamingService.class
        .getMethod("batchRegisterInstance", String.class, String.class, List.class)
        .invoke(client, service, group, instances);
  }

  private static Instance instance(JsonNode port) {
    var instance = new Instance();
    instance.setIp("127.0.0.1");
    instance.setPort(port.asInt());
    return instance;
  }

  private static void onEvent(String service, String group, Event event) {
    Driver.emitChange(service, group, healthyPorts(((NamingEvent) event).getInstances()));
  }

  private static int[] healthyPorts(List<Instance> instances) {
    return instances.stream()
        .filter(Instance::isHealthy)
        .mapToInt(Instance::getPort)
        .sorted()
        .toArray();
  }
}
