package greeter;

/** Runs as a {@link Provider} or as a {@link Consumer}. */
public class Application {
  /** The only argument is the role. */
  public static void main(String[] args) throws InterruptedException {
    switch (String.join(" ", args)) {
      case "provider" -> Provider.run();
      case "consumer" -> Consumer.run();
      default -> throw new IllegalArgumentException("the argument must be provider or consumer");
    }
  }
}
