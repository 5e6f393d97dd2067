package dev.relay.sink.kafka;

import static java.util.Objects.requireNonNullElse;

import dev.relay.failure.Failure;
import java.io.IOException;
import javax.security.auth.login.LoginException;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.ApplicationRecoverableException;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.InvalidTxnStateException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.SslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TransactionAbortableException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/** Decides, by exception type, what a Kafka error means. Kafka's messages name topics and sizes, never contents. */
final class KafkaFailures {
    private KafkaFailures() {}

    /** Whether the record itself is at fault, so that sending it again cannot help. */
    static boolean rejectsRecord(Throwable error) {
        return error instanceof RecordTooLargeException
                || error instanceof RecordBatchTooLargeException
                || error instanceof InvalidRecordException
                || error instanceof InvalidTimestampException
                || error instanceof InvalidTopicException;
    }

    /** The subject of a sentence about the sink's brokers. */
    static String name(KafkaSinkConfig config) {
        return "Kafka (sink " + config.name() + ", " + config.brokers() + ")";
    }

    static Failure unreadable(KafkaSinkConfig config, String topics) {
        return Failure.needsPerson(
                name(config) + " does not let this user read " + topics
                        + ". Relay reads a mirror's topic to verify it, to delete the rows of a dropped partition, and to"
                        + " truncate it if it is compacted. Without that right, recover sends a truncate and a new copy, where it"
                        + " would correct the rows in place. Allow the user Read on it: a READ ACL on the topic, and none on a group.");
    }

    static Failure classify(KafkaSinkConfig config, Throwable thrown) {
        String kafka = name(config);
        Throwable root = thrown;
        for (Throwable link = thrown; link != null; link = link.getCause()) {
            root = link;
            String said = sentence(link);
            if (link instanceof Failure failure) {
                return failure;
            } else if (link instanceof SslAuthenticationException) {
                return Failure.needsPerson(
                        kafka + " cannot be reached securely: " + sentence(requireNonNullElse(link.getCause(), link))
                                + " Check the sink's ssl. properties, and that the broker's certificate names that host.");
            } else if (link instanceof AuthenticationException) {
                return Failure.needsPerson(kafka + " refused the login: " + said + " Check the sink's properties.");
            } else if (link instanceof GroupAuthorizationException) {
                return Failure.needsPerson(kafka + " does not let this user commit the receipts of exactly_once."
                        + " Allow it Read on the consumer groups that start with relay-.");
            } else if (link instanceof AuthorizationException) {
                return Failure.needsPerson(kafka + " refused access: " + said
                        + " Allow writing to the topics, and to transactional ids that start with relay-."
                        + (config.exactlyOnce() ? " exactly_once also needs Read on the topics." : ""));
            } else if (link instanceof TimeoutException
                    && link.getCause() instanceof UnknownTopicOrPartitionException) {
                return Failure.needsPerson(kafka + " lacks a topic: " + said + " Create it.");
            } else if (link instanceof UnsupportedVersionException) {
                return Failure.needsPerson(
                        kafka + " lacks a feature: " + said + " If it has no transactions, set fencing: false.");
            } else if (link instanceof ClassNotFoundException
                    || (link instanceof ConfigException && said.contains("could not be found"))
                    || (link instanceof LoginException && said.startsWith("No LoginModule found"))) {
                return Failure.needsPerson(kafka + " needs a class that Relay lacks: " + said
                        + " Correct its name in the sink's properties, or add its jar to RELAY_CLASSPATH.");
            } else if (link instanceof ConfigException) {
                return said.contains("bootstrap")
                        ? Failure.unavailable(
                                kafka + " is unreachable: no broker's name resolves. Check the sink's brokers.")
                        : Failure.needsPerson(kafka + " cannot use its properties: " + said + " Correct them.");
            } else if (link instanceof ApplicationRecoverableException || link instanceof InvalidTxnStateException) {
                return Failure.unavailable(
                        kafka + " has fenced this worker, which was silent for too long. A new one takes over.");
            }
        }
        if (root instanceof LoginException && config.properties().containsKey(OAuthAllowList.TOKEN_URL)) {
            // The message may quote the endpoint's answer.
            return Failure.needsPerson(kafka + " has no OAuth token. Check that " + OAuthAllowList.TOKEN_URL
                    + " answers, and the client's id and secret in the sink's properties.");
        }
        if (root instanceof RetriableException
                || root instanceof TransactionAbortableException
                || root instanceof InterruptedException) {
            return Failure.unavailable(kafka + " is unavailable: " + sentence(root)
                    + " Check that the brokers are up at that address, and take the sink's security.protocol.");
        }
        if (String.valueOf(thrown.getMessage()).startsWith("Failed to ") && !(root instanceof IOException)) {
            // A JAAS error quotes the piece of the configuration that it stumbled on, which may be the password.
            return Failure.needsPerson(kafka + " cannot use its properties ("
                    + root.getClass().getSimpleName() + "). Check those that start with sasl. and ssl.");
        }
        return Failure.needsPerson(kafka + " failed: " + root.getClass().getSimpleName() + ": " + sentence(root));
    }

    private static String sentence(Throwable error) {
        return String.valueOf(error.getMessage()).replaceFirst("\\.?\\s*$", ".");
    }
}
