package shop;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.cloud.context.config.annotation.RefreshScope;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Shows the greeting. Spring makes a new one of these after each change to the config. */
@RefreshScope
@RestController
class GreetingController {
  private final String greeting;

  GreetingController(@Value("${greeting}") String greeting) {
    this.greeting = greeting;
  }

  @GetMapping(path = "/greeting", produces = MediaType.TEXT_PLAIN_VALUE)
  String greeting() {
    return greeting;
  }
}
