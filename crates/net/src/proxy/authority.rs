//! The certificate authority with which the proxy reads TLS, to add a credential.
//!
//! It is made when it is first needed, and its key never leaves memory. Only commands are told to trust it.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

const DAY: Duration = Duration::from_secs(24 * 3600);
/// Some clients refuse a server's certificate that lasts much longer.
const LIFETIME: Duration = Duration::from_secs(365 * 24 * 3600);

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> io::Result<&'static Authority> {
    static AUTHORITY: OnceLock<Result<Authority, rcgen::Error>> = OnceLock::new();
    AUTHORITY.get_or_init(new_authority).as_ref().map_err(|cause| io::Error::other(cause.to_string()))
}

fn new_authority() -> Result<Authority, rcgen::Error> {
    let mut params = CertificateParams::default();
    params.distinguished_name = named("toolrack sandbox authority");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    CertifiedIssuer::self_signed(params, KeyPair::generate()?)
}

fn named(common_name: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common_name);
    name
}

/// The system's authorities and the proxy's own, as PEM. Programs take such a file in place of the system's.
pub fn certificate_bundle() -> io::Result<String> {
    let mut bundle = authority()?.pem();
    let line_ends = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    for certificate in rustls_native_certs::load_native_certs().certs {
        bundle += &pem::encode_config(&pem::Pem::new("CERTIFICATE", certificate.to_vec()), line_ends);
    }
    Ok(bundle)
}

/// Answers a TLS handshake as `host`.
pub(super) fn acceptor_for(host: &str) -> io::Result<TlsAcceptor> {
    let mut params = CertificateParams::new([host.trim_matches(['[', ']']).to_owned()]).map_err(io::Error::other)?;
    params.distinguished_name = named("toolrack sandbox proxy");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python refuses a certificate without it.
    params.use_authority_key_identifier_extension = true;
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + LIFETIME).into();

    let key = KeyPair::generate().map_err(io::Error::other)?;
    let certificate = params.signed_by(&key, authority()?).map_err(io::Error::other)?;
    let private_key = PrivatePkcs8KeyDer::from(key.serialize_der());

    let builder = ServerConfig::builder_with_provider(crate::pool::cryptography());
    let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?.with_no_client_auth();
    let mut config =
        builder.with_single_cert(vec![certificate.into()], private_key.into()).map_err(io::Error::other)?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}
