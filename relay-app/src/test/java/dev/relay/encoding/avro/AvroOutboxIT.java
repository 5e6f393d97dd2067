package dev.relay.encoding.avro;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.relay.sandbox.Apicurio;
import dev.relay.sandbox.Postgres;
import dev.relay.testing.Rig;
import dev.relay.testing.SharedServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AvroOutboxIT {
    @Test
    void anOutboxConnectorWithAvroConverterGivesStringsThatAvroReads(@TempDir Path directory) throws IOException {
        Apicurio registry = SharedServers.schemaRegistry();
        try (Rig rig = new Rig()) {
            rig.primary.execute("create table outbox (id int primary key, aggregateid text not null, payload jsonb)");
            Path connector =
                    Files.writeString(directory.resolve("connector.properties"), """
                    connector.class=io.debezium.connector.postgresql.PostgresConnector
                    table.include.list=public.outbox
                    transforms=box
                    transforms.box.type=io.debezium.transforms.outbox.EventRouter
                    key.converter=io.confluent.connect.avro.AvroConverter
                    key.converter.schema.registry.url=%1$s
                    value.converter=io.confluent.connect.avro.AvroConverter
                    value.converter.schema.registry.url=%1$s
                    """.formatted(registry.url()));
            String yaml = Rig.command(
                            "init",
                            "--from-debezium=" + connector,
                            "--source=" + rig.primary.url(),
                            "--staging=" + rig.staging.url(),
                            "--brokers=" + rig.kafka.brokers(),
                            "--topic=" + rig.topic,
                            "--output=-")
                    .orThrow()
                    .stdout();
            Files.writeString(rig.file, yaml.replaceAll("\\$\\{\\w+_PASSWORD}", Postgres.PASSWORD));
            rig.relay("setup").orThrow();

            rig.primary.execute("insert into outbox values (1, 'é', '{\"a\": 1.50}'), (2, 'é', null)");
            rig.drain().orThrow();

            assertThat(rig.published())
                    .map(
                            record -> AvroConsumer.read(registry, record.raw().key()),
                            record -> AvroConsumer.read(registry, record.raw().value()))
                    .containsExactly(tuple("é", "{\"a\": 1.50}"), tuple("é", null));
        }
    }
}
