import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Base64;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.io.ByteArrayResource;

/** Says whether Spring Boot loads a YAML text; tests/clients/README.md describes the protocol. */
final class Driver {
  public static void main(String[] args) throws IOException {
    final var stdout = new PrintStream(System.out, true, UTF_8);
    System.setOut(System.err);

    var stdin = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (var line = stdin.readLine(); line != null; line = stdin.readLine()) {
      stdout.println(verdict(Base64.getDecoder().decode(line)));
    }
  }

  private static String verdict(byte[] content) {
    try {
      new YamlPropertySourceLoader().load("content", new ByteArrayResource(content));
      return "ok";
    } catch (IOException | RuntimeException | StackOverflowError error) {
      // A collection that contains itself overflows the stack when Spring flattens it.
      return "refused " + error.toString().replaceAll("[\\s\\v]+", " ").strip();
    }
  }
}
