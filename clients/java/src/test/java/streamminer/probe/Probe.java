package streamminer.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import streamminer.reader.RuleReader;
import streamminer.reader.Snapshot;

/**
 * Lets the Python tests drive a reader on a real broker. The arguments are the rules topic and the client's
 * properties as JSON. Each line of input is a request, and gets a line of JSON as its reply.
 */
public final class Probe {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** Without look-ups, the reply has only the version and the reason for a stall. */
    public record Request(long waitMillis, Answers.LookUps lookUps) {
    }

    private Probe() {
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        try (RuleReader reader = RuleReader.open(JSON.readValue(arguments[1], Map.class), arguments[0])) {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                System.out.write(JSON.writeValueAsBytes(reply(reader, JSON.readValue(line, Request.class))));
                System.out.println();
            }
        }
    }

    private static Map<String, Object> reply(RuleReader reader, Request request) throws InterruptedException {
        Map<String, Object> reply = new HashMap<>();
        try {
            Snapshot snapshot = reader.awaitSnapshot(Duration.ofMillis(request.waitMillis())).orElse(null);
            reply.put("version", snapshot == null ? null : snapshot.version());
            if (request.lookUps() != null) {
                reply.put("answers", Answers.of(snapshot, request.lookUps()));
            }
        } catch (TimeoutException timeout) {
            reply.put("timeout", timeout.getMessage());
        }
        reply.put("stall_reason", reader.stallReason().orElse(null));
        return reply;
    }
}
