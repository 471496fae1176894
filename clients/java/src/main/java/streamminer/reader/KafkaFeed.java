package streamminer.reader;

import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * The feed from a Kafka cluster. A consumer outside any group reads the records. An admin client asks for the
 * topics' ids, because a consumer does not tell when a topic has been re-created.
 */
final class KafkaFeed implements Feed {
    private static final Duration POLL_TIMEOUT = Duration.ofMillis(50);
    private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(5);

    private final Topics topics;
    private final Consumer<byte[], byte[]> consumer;
    private final Admin admin;
    private final Map<String, Layout> layouts = new HashMap<>();
    private Map<String, KafkaFuture<TopicDescription>> descriptions = Map.of();

    private record Layout(Uuid topicId, List<TopicPartition> partitions) {
    }

    KafkaFeed(Map<String, Object> properties, Topics topics) {
        this.topics = topics;
        consumer = new KafkaConsumer<>(
                consumerProperties(properties), new ByteArrayDeserializer(), new ByteArrayDeserializer());
        try {
            admin = Admin.create(properties);
        } catch (RuntimeException error) {
            consumer.close();
            throw error;
        }
    }

    /** An application can pass the properties of its other consumers: those that would do harm are reset. */
    static Map<String, Object> consumerProperties(Map<String, Object> given) {
        Map<String, Object> properties = new HashMap<>(given);
        properties.keySet().removeIf(name -> name.startsWith("group."));
        properties.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
        properties.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
        // Skipping records would lose tombstones.
        properties.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
        // A topic that the broker makes on first use is not compacted.
        properties.put(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
        // Requests for offsets wait behind a fetch on the same connection.
        properties.putIfAbsent(ConsumerConfig.FETCH_MAX_WAIT_MS_CONFIG, 100);
        return properties;
    }

    @Override
    public void reset() {
        consumer.assign(List.of());
        descriptions = describe();
        descriptions.forEach((topic, description) -> layouts.put(topic, layout(topic, description)));
    }

    @Override
    public void read(String topic) {
        List<TopicPartition> added = layouts.get(topic).partitions();
        Set<TopicPartition> all = new HashSet<>(consumer.assignment());
        all.addAll(added);
        consumer.assign(all);
        consumer.seekToBeginning(added);
    }

    @Override
    public Iterable<ConsumerRecord<byte[], byte[]>> poll() {
        return consumer.poll(POLL_TIMEOUT);
    }

    /** It never waits, because the request may go to a hung broker that has none of our partitions. */
    @Override
    public void requireSameTopics() {
        if (!descriptions.values().stream().allMatch(Future::isDone)) {
            return;
        }
        Map<String, KafkaFuture<TopicDescription>> answered = descriptions;
        descriptions = describe();
        for (String topic : topics.both()) {
            try {
                if (!layout(topic, answered.get(topic)).equals(layouts.get(topic))) {
                    throw new UnreadableException("topic " + topic + " was re-created or gained partitions");
                }
            } catch (TimeoutException unanswered) {
                return; // If it is an outage, endOffsets will say so.
            }
        }
    }

    @Override
    public Map<TopicPartition, Long> endOffsets() {
        return consumer.endOffsets(consumer.assignment(), REQUEST_TIMEOUT);
    }

    @Override
    public boolean hasReached(Map<TopicPartition, Long> offsets) {
        try {
            return offsets.entrySet().stream()
                    .allMatch(end -> consumer.position(end.getKey(), Duration.ZERO) >= end.getValue());
        } catch (TimeoutException positionNotKnownYet) {
            return false;
        }
    }

    @Override
    public void close() {
        admin.close(Duration.ZERO);
        consumer.close();
    }

    private Map<String, KafkaFuture<TopicDescription>> describe() {
        DescribeTopicsOptions options = new DescribeTopicsOptions();
        options.timeoutMs((int) REQUEST_TIMEOUT.toMillis());
        return admin.describeTopics(topics.both(), options).topicNameValues();
    }

    private static Layout layout(String topic, Future<TopicDescription> description) {
        try {
            List<TopicPartition> partitions = description.get().partitions().stream()
                    .map(info -> new TopicPartition(topic, info.partition()))
                    .toList();
            return new Layout(description.get().topicId(), partitions);
        } catch (InterruptedException interrupted) {
            throw new InterruptException(interrupted);
        } catch (ExecutionException failed) {
            Throwable cause = failed.getCause();
            if (cause instanceof TimeoutException timeout) {
                throw timeout;
            }
            throw new UnreadableException(cause instanceof UnknownTopicOrPartitionException
                    ? "topic " + topic + " does not exist"
                    : "topic " + topic + " cannot be read: " + cause);
        }
    }
}
