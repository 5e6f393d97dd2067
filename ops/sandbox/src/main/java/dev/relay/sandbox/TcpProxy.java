package dev.relay.sandbox;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * A faulty network in front of a port on the loopback address. Kafka's clients only stay on it if the broker's
 * {@code advertised.listeners} names it: take a port from {@link Ports}, start the broker, then the proxy.
 */
public final class TcpProxy implements AutoCloseable {
    private enum Mode {
        FORWARD,
        REFUSE,
        BLACKHOLE
    }

    /** What one read gave, and when to pass it on. No bytes mean the end. */
    @SuppressWarnings("ArrayRecordComponent") // Chunks are never compared.
    private record Chunk(byte[] bytes, long dueNanos) {}

    private volatile int targetPort;
    private final ServerSocket listener;
    private final Set<Socket> sockets = new HashSet<>();
    private Mode mode = Mode.FORWARD;
    private Duration latency = Duration.ZERO;

    private TcpProxy(int port, int targetPort) {
        this.targetPort = targetPort;
        this.listener = Unchecked.get(() -> new ServerSocket(port, 128, InetAddress.getLoopbackAddress()));
    }

    public static TcpProxy to(int targetPort) {
        return between(Ports.free(), targetPort);
    }

    public static TcpProxy between(int port, int targetPort) {
        TcpProxy proxy = new TcpProxy(port, targetPort);
        inBackground(proxy::accept);
        return proxy;
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** The target's URL, changed to lead through this proxy. */
    public String route(String url) {
        return url.replace("127.0.0.1:" + targetPort, "127.0.0.1:" + port());
    }

    /** Leads later connections to another port, as a DNS name or a load balancer does. Open ones stay as they are. */
    public void moveTo(int port) {
        targetPort = port;
    }

    /** Adds this to each round trip of later connections. Replies overlap on their way, so bandwidth is not capped. */
    public synchronized void delay(Duration roundTrip) {
        latency = roundTrip;
    }

    /** Breaks every open connection. New ones are treated as before. */
    public synchronized void cut() {
        sockets.forEach(TcpProxy::closeQuietly);
        sockets.clear();
    }

    /** Breaks every open connection, and each new one as it arrives. */
    public synchronized void refuse() {
        switchTo(Mode.REFUSE);
        cut();
    }

    /** Keeps connections open, new ones too, and passes nothing on: no byte and no close. */
    public void blackhole() {
        switchTo(Mode.BLACKHOLE);
    }

    /** Forwards again, beginning with what a blackhole held back, as TCP does after a partition. */
    public void resume() {
        switchTo(Mode.FORWARD);
    }

    @Override
    public void close() {
        closeQuietly(listener);
        refuse();
    }

    private synchronized void switchTo(Mode next) {
        mode = next;
        notifyAll();
    }

    private void accept() throws IOException {
        while (!listener.isClosed()) {
            Socket client = listener.accept();
            try {
                connect(client);
            } catch (IOException targetIsDown) {
                closeQuietly(client);
            }
        }
    }

    private synchronized void connect(Socket client) throws IOException {
        if (mode == Mode.REFUSE) {
            client.close();
            return;
        }
        Socket server = new Socket(InetAddress.getLoopbackAddress(), targetPort);
        sockets.removeIf(Socket::isClosed);
        sockets.addAll(Set.of(client, server));
        inBackground(() -> copy(client, server));
        long delayNanos = latency.toNanos();
        inBackground(delayNanos == 0 ? () -> copy(server, client) : () -> copyLate(server, client, delayNanos));
    }

    private void copyLate(Socket from, Socket to, long delayNanos) throws IOException {
        BlockingQueue<Chunk> underWay = new LinkedBlockingQueue<>();
        inBackground(() -> deliver(underWay, to));
        try (from) {
            InputStream input = from.getInputStream();
            byte[] buffer = new byte[65_536];
            for (int count = input.read(buffer); count >= 0; count = input.read(buffer)) {
                underWay.add(new Chunk(Arrays.copyOf(buffer, count), System.nanoTime() + delayNanos));
            }
        } finally {
            underWay.add(new Chunk(new byte[0], 0));
        }
    }

    private void deliver(BlockingQueue<Chunk> underWay, Socket to) throws IOException, InterruptedException {
        try (to) {
            to.setTcpNoDelay(true);
            for (Chunk chunk = underWay.take(); chunk.bytes().length > 0; chunk = underWay.take()) {
                TimeUnit.NANOSECONDS.sleep(chunk.dueNanos() - System.nanoTime());
                awaitPassage();
                to.getOutputStream().write(chunk.bytes());
            }
            awaitPassage();
        }
    }

    private void copy(Socket from, Socket to) throws IOException, InterruptedException {
        try {
            to.setTcpNoDelay(true);
            InputStream input = from.getInputStream();
            byte[] buffer = new byte[65_536];
            for (int count = input.read(buffer); count >= 0; count = input.read(buffer)) {
                awaitPassage();
                to.getOutputStream().write(buffer, 0, count);
            }
        } finally {
            awaitPassage();
            closeQuietly(from);
            closeQuietly(to);
        }
    }

    private synchronized void awaitPassage() throws InterruptedException {
        while (mode == Mode.BLACKHOLE) {
            wait();
        }
    }

    private static void inBackground(Unchecked.Action action) {
        Thread thread = new Thread(() -> untilBroken(action), "tcp-proxy");
        thread.setDaemon(true);
        thread.start();
    }

    private static void closeQuietly(Closeable socket) {
        untilBroken(socket::close);
    }

    private static void untilBroken(Unchecked.Action action) {
        Unchecked.run(() -> {
            try {
                action.run();
            } catch (IOException expected) {
                // Broken sockets are what this class is for.
            }
        });
    }
}
