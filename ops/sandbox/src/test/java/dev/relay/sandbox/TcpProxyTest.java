package dev.relay.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TcpProxyTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    @Test
    void holdsBytesInABlackholeAndBreaksConnectionsWhenRefusing() throws IOException {
        try (ServerSocket target = new ServerSocket(0, 1, LOOPBACK);
                TcpProxy proxy = TcpProxy.to(target.getLocalPort());
                Socket client = new Socket(LOOPBACK, proxy.port());
                Socket server = target.accept()) {
            proxy.blackhole();
            client.getOutputStream().write(7);
            server.setSoTimeout(200);
            assertThatThrownBy(server.getInputStream()::read).isInstanceOf(SocketTimeoutException.class);

            proxy.resume();
            server.setSoTimeout(0);
            assertThat(server.getInputStream().read()).isEqualTo(7);

            proxy.refuse();
            assertThat(client.getInputStream().read()).isEqualTo(-1);
            try (Socket refused = new Socket(LOOPBACK, proxy.port())) {
                assertThat(refused.getInputStream().read()).isEqualTo(-1);
            }
        }
    }

    @Test
    void delaysRepliesWithoutCappingBandwidth() throws IOException {
        try (ServerSocket target = new ServerSocket(0, 1, LOOPBACK);
                TcpProxy proxy = TcpProxy.to(target.getLocalPort())) {
            proxy.delay(Duration.ofMillis(300));
            try (Socket client = new Socket(LOOPBACK, proxy.port())) {
                // A pause for each 64 kB of this would outlast the test's timeout.
                byte[] reply = new byte[16_000_000];
                long began = System.nanoTime();
                try (Socket server = target.accept()) {
                    server.getOutputStream().write(reply);
                }
                assertThat(client.getInputStream().read()).isZero();
                assertThat(Duration.ofNanos(System.nanoTime() - began)).isGreaterThan(Duration.ofMillis(300));
                assertThat(client.getInputStream().readAllBytes().length).isEqualTo(reply.length - 1);
            }
        }
    }
}
