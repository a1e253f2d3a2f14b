package greeter;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Profile;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Answers with the greeting from the config center, and its own name. */
@Profile("provider")
@RestController
class Provider {
  private final String answer;

  Provider(@Value("${greeting:hi}") String greeting, @Value("${name}") String name) {
    this.answer = greeting + " from " + name;
  }

  @GetMapping(path = "/greeting", produces = MediaType.TEXT_PLAIN_VALUE)
  String greet() {
    return answer;
  }
}
