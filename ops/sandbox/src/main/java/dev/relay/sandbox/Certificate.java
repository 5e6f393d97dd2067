package dev.relay.sandbox;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A self-signed certificate for 127.0.0.1, and for no host name, with its key. Both are PEM files. */
public record Certificate(Path file, Path keyFile) {
    public static Certificate of(String commonName) {
        Path directory = Scratch.create("certificate").path();
        Shell.run(new ProcessBuilder(Shell.command("""
                        openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj "/CN=$1" \\
                          -addext subjectAltName=IP:127.0.0.1 -out tls.crt -keyout tls.key
                        """, commonName)).directory(directory.toFile()));
        return new Certificate(directory.resolve("tls.crt"), directory.resolve("tls.key"));
    }

    /** For a client that trusts this certificate alone. */
    SSLContext trusted() {
        return Unchecked.get(() -> {
            KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
            roots.load(null, null);
            try (InputStream pem = Files.newInputStream(file)) {
                roots.setCertificateEntry(
                        "root", CertificateFactory.getInstance("X.509").generateCertificate(pem));
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(roots);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        });
    }

    String pem() {
        return Unchecked.get(() -> Files.readString(file));
    }

    String keyPem() {
        return Unchecked.get(() -> Files.readString(keyFile));
    }
}
