//! How connections are encrypted, and whose certificates are trusted.

use std::sync::{Arc, LazyLock};

use reqwest::ClientBuilder;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, NamedGroup, RootCertStore};

use crate::aws::variable;

/// Where the trusted roots come from.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Trust {
    /// Everywhere that the operating system keeps them. A person's computer may have roots in a keychain or a folder.
    #[default]
    System,
    /// The system's bundle alone, if it has one. It is read once for all clients, because each read is a good part of
    /// a cold start.
    Bundle,
}

impl Trust {
    pub(super) fn apply(self, builder: ClientBuilder) -> ClientBuilder {
        static FROM_BUNDLE: LazyLock<Option<ClientConfig>> = LazyLock::new(from_bundle);
        let config = match self {
            Self::System => None,
            Self::Bundle => FROM_BUNDLE.clone(),
        };
        match config {
            Some(config) => builder.tls_backend_preconfigured(config),
            None => builder,
        }
    }
}

fn from_bundle() -> Option<ClientConfig> {
    let roots = roots_in_bundle()?;
    install_cryptography();
    let builder = ClientConfig::builder_with_provider(Arc::clone(CryptoProvider::get_default()?));
    let builder = builder.with_safe_default_protocol_versions().ok()?;
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    // reqwest names its protocol only in the settings that it makes itself.
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Some(config)
}

/// Those of the system's bundle, or of the file that `SSL_CERT_FILE` names. `None` where roots are kept elsewhere.
fn roots_in_bundle() -> Option<RootCertStore> {
    if !cfg!(target_os = "linux") || variable("SSL_CERT_DIR").is_some() {
        return None;
    }
    // The probe passes over a named file that is missing. A mistyped name must not make every root trusted.
    let path = std::env::var_os("SSL_CERT_FILE").map(Into::into).or_else(|| openssl_probe::probe().cert_file)?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_file_iter(path).ok()?.flatten());
    Some(roots).filter(|roots| !roots.is_empty())
}

/// `ring` offers P-384 first, whose three handshakes would be a third of a receiver's cold start. Every TLS 1.3 server
/// must support P-256, so offering that first costs no extra round trip.
pub(super) fn install_cryptography() {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, and the alternative is the slow start")]
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.sort_by_key(|group| group.name() != NamedGroup::secp256r1);
    // An error only means that the program has chosen a provider already.
    provider.install_default().ok();
}
