package dev.relay.faults;

import dev.relay.sandbox.TcpProxy;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A way to a service that can fail, with one proxy for each of its addresses. */
class Link {
    protected final List<TcpProxy> proxies;

    Link(List<TcpProxy> proxies) {
        this.proxies = new CopyOnWriteArrayList<>(proxies);
    }

    void cut() {
        proxies.forEach(TcpProxy::cut);
    }

    void blackhole() {
        proxies.forEach(TcpProxy::blackhole);
    }

    void resume() {
        proxies.forEach(TcpProxy::resume);
    }
}
