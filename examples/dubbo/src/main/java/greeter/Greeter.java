package greeter;

/** What providers offer and the consumer calls. */
public interface Greeter {
  /** Returns the greeting from the config center, and the provider's name. */
  String greet();
}
