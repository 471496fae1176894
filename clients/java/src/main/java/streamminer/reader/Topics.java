package streamminer.reader;

import java.util.List;
import java.util.Objects;

/** The names of a deployment's two output topics. */
record Topics(String rules, String model) {
    Topics {
        if (Objects.requireNonNull(rules, "rulesTopic").equals(Objects.requireNonNull(model, "modelTopic"))) {
            throw new IllegalArgumentException("The rules topic and the model topic are both " + rules);
        }
    }

    List<String> both() {
        return List.of(rules, model);
    }
}
