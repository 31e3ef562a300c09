//! The client for services that the server itself needs: the identity provider and Kubernetes. No tool reaches it.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, redirect};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use toolrack_api::{Result, error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Whose certificates a client takes.
pub(crate) enum Trusting<'a> {
    /// For the internet, through any proxy that the environment names.
    System,
    /// For inside a cluster. It is PEM.
    Only(&'a [u8]),
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no more than a C compiler")]
pub(crate) fn client(trusting: Trusting) -> Result<Client> {
    let build = || -> Result<Client, Box<dyn std::error::Error>> {
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(cryptography).with_safe_default_protocol_versions()?;
        let mut builder = Client::builder().redirect(redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        let tls = match trusting {
            Trusting::System => tls.with_platform_verifier()?,
            Trusting::Only(pem) => {
                builder = builder.no_proxy();
                let mut roots = RootCertStore::empty();
                for certificate in CertificateDer::pem_slice_iter(pem) {
                    roots.add(certificate?)?;
                }
                tls.with_root_certificates(roots)
            }
        };
        Ok(builder.tls_backend_preconfigured(tls.with_no_client_auth()).build()?)
    };
    build().map_err(|cause| error!(Unavailable, "the certificates cannot be used: {cause}"))
}

/// reqwest's own message only says that sending failed.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}
