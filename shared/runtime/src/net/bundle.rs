//! The file in which a Linux system lists its trusted roots.

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use rustls::RootCertStore;

use crate::aws::variable;

/// The roots in the system's bundle, or in the file that `SSL_CERT_FILE` names. None where roots are kept elsewhere.
pub(super) fn of_system() -> Option<RootCertStore> {
    if !cfg!(target_os = "linux") || variable("SSL_CERT_DIR").is_some() {
        return None;
    }
    // The probe passes over a named file that is missing. A mistyped name must not make every root trusted.
    let named = env::var_os("SSL_CERT_FILE").map(PathBuf::from);
    let path = named.or_else(|| openssl_probe::probe().cert_file)?;
    let file = File::open(path).ok()?;
    Some(read(BufReader::new(file))).filter(|roots| !roots.is_empty())
}

/// rustls can read this format too, but its decoder is slow enough to take a tenth of a cold start.
fn read(mut pem: impl BufRead) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    let mut line = Vec::new();
    let mut open_block: Option<Vec<u8>> = None;
    while pem.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        match (line.trim_ascii_end(), &mut open_block) {
            (b"-----BEGIN CERTIFICATE-----", _) => open_block = Some(Vec::new()),
            (b"-----END CERTIFICATE-----", Some(block)) => {
                // One damaged root must not cost the others.
                roots.add_parsable_certificates(base64_simd::forgiving_decode_to_vec(block).map(Into::into));
                open_block = None;
            }
            (text, Some(block)) => block.extend_from_slice(text),
            (_, None) => {}
        }
        line.clear();
    }
    roots
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject;

    use super::*;

    #[test]
    fn the_systems_bundle_gives_the_roots_that_rustls_finds_in_it() {
        let path = openssl_probe::probe().cert_file.expect("the package ca-certificates is installed");
        let mut expected = RootCertStore::empty();
        expected.add_parsable_certificates(CertificateDer::pem_file_iter(&path).expect("it opens").flatten());

        let found = read(BufReader::new(File::open(&path).expect("it opens")));

        assert!(!found.is_empty());
        assert_eq!(found.roots, expected.roots);
    }
}
