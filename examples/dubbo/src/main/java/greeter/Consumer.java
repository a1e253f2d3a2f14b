package greeter;

import org.apache.dubbo.config.ReferenceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;

/** Calls {@link Greeter} five times a second, and prints each outcome. */
class Consumer {
  static void run() throws InterruptedException {
    ReferenceConfig<Greeter> reference = new ReferenceConfig<>();
    reference.setInterface(Greeter.class);
    DubboBootstrap.getInstance().application("caller").reference(reference).start();

    Greeter greeter = reference.get();
    while (true) {
      try {
        System.out.println("answer: " + greeter.greet());
      } catch (RuntimeException e) {
        System.out.println("failure: " + e);
      }
      Thread.sleep(200);
    }
  }
}
