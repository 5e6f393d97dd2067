package dev.relay.config;

import dev.relay.failure.Failure;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** TLS that trusts the certificates in one PEM file, and no others. */
public final class PemTrust {
    private PemTrust() {}

    /** The setting is the one that names the file. */
    public static SSLContext only(Path file, String server, String setting) {
        try (InputStream pem = Files.newInputStream(file)) {
            KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
            roots.load(null, null);
            for (Certificate root : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
                roots.setCertificateEntry(String.valueOf(roots.size()), root);
            }
            if (roots.size() == 0) {
                throw new CertificateException();
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(roots);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        } catch (IOException | GeneralSecurityException unreadable) {
            throw Failure.needsPerson(
                    server + " cannot read certificates from " + file + ". Give " + setting + " a PEM file of them.");
        }
    }
}
