package streamminer.reader;

import org.apache.kafka.common.KafkaException;

/** Reading on cannot give a whole version. The message is the reason, in words for an operator. */
final class UnreadableException extends KafkaException {
    private static final long serialVersionUID = 1L;

    UnreadableException(String reason) {
        super(reason);
    }
}
