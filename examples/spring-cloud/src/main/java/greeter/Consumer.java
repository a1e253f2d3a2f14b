package greeter;

import org.springframework.context.annotation.Profile;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.web.client.RestClient;

/** Calls the service named greeter five times a second, and prints each outcome. */
@Component
@Profile("consumer")
class Consumer {
  private final RestClient greeter;

  Consumer(RestClient.Builder builder) {
    this.greeter = builder.baseUrl("http://greeter").build();
  }

  @Scheduled(fixedDelay = 200)
  void call() {
    try {
      System.out.println("answer: " + greeter.get().uri("/greeting").retrieve().body(String.class));
    } catch (RuntimeException e) {
      System.out.println("failure: " + e);
    }
  }
}
