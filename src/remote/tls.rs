//! Which certificates are trusted.

use std::io;
use std::sync::{Arc, OnceLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme};

/// A session with a server whose certificate must be good for one of `names`. The first of them
/// is the one that the server is told.
pub(super) fn session(names: &[&str]) -> io::Result<ClientConnection> {
    let names: Vec<ServerName> = names.iter().filter_map(|name| name.to_string().try_into().ok()).collect();
    let first = names.first().ok_or_else(|| io::Error::other("no certificate can hold its name"))?.clone();
    let builder = ClientConfig::builder_with_provider(provider());
    let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
    let verifier = Arc::new(AnyName { names, usual: usual_verifier()? });
    let config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
    ClientConnection::new(Arc::new(config), first).map_err(io::Error::other)
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small and links statically")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Trusts the system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
fn usual_verifier() -> io::Result<Arc<WebPkiServerVerifier>> {
    static VERIFIER: OnceLock<Result<Arc<WebPkiServerVerifier>, String>> = OnceLock::new();
    let load = || {
        let (found, mut roots) = (rustls_native_certs::load_native_certs(), RootCertStore::empty());
        roots.add_parsable_certificates(found.certs);
        WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider()).build().map_err(|_| {
            let why = found.errors.first().map_or(String::new(), |error| format!(" ({error})"));
            format!("no trusted certificates were found{why}; name a file of them in SSL_CERT_FILE")
        })
    };
    VERIFIER.get_or_init(load).clone().map_err(io::Error::other)
}

/// Makes all the usual checks, with each name in turn.
#[derive(Debug)]
struct AnyName {
    names: Vec<ServerName<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        first: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let verify =
            |name| self.usual.verify_server_cert(certificate, intermediates, name, ocsp_response, now);
        verify(first)
            .or_else(|error| self.names.iter().skip(1).find_map(|name| verify(name).ok()).ok_or(error))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
