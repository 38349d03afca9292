import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;

/** Arguments: a PEM file of certificate authorities, the trust store to make of it, its password. */
public class TrustStore {
  public static void main(String[] args) throws Exception {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    try (var in = new FileInputStream(args[0]); var out = new FileOutputStream(args[1])) {
      for (var authority : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("authority" + store.size(), authority);
      }
      store.store(out, args[2].toCharArray());
    }
  }
}
