package streamminer.reader;

import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** The committed records of both topics. It is for one thread, and any method may throw KafkaException. */
interface Feed {
    /** Stops reading, and looks up the topics' partitions as they are now. */
    void reset();

    /** Starts to read every partition of a topic from its beginning, beside those being read already. */
    void read(String topic);

    /** The next records, after a short wait if there are none. */
    Iterable<ConsumerRecord<byte[], byte[]>> poll();

    /** Throws UnreadableException once a topic is known to be re-created or to have more partitions. */
    void requireSameTopics();

    /** Where the partitions that are being read end now. Throws Kafka's TimeoutException in an outage. */
    Map<TopicPartition, Long> endOffsets();

    /** Whether every record before these offsets has been polled. */
    boolean hasReached(Map<TopicPartition, Long> offsets);

    void close();
}
