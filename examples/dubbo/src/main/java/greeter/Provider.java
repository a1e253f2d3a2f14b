package greeter;

import org.apache.dubbo.common.config.ConfigurationUtils;
import org.apache.dubbo.config.ServiceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;
import org.apache.dubbo.rpc.model.ApplicationModel;

/** Offers {@link Greeter} until the process is stopped. */
public class Provider implements Greeter {
  static void run() {
    ServiceConfig<Greeter> service = new ServiceConfig<>();
    service.setInterface(Greeter.class);
    service.setRef(new Provider());
    DubboBootstrap.getInstance().application("greeter").service(service).start().await();
  }

  @Override
  public String greet() {
    String greeting =
        ConfigurationUtils.getProperty(ApplicationModel.defaultModel(), "greeting", "hi");
    return greeting + " from " + System.getProperty("name");
  }
}
