//! What `sslmode` and the parameters for certificates ask of rustls.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::{CertificateCheck, TrustedRoots};
use super::parameters::{ConnectionParameters, user_file};
use super::password_file::is_open_to_others;
use crate::base::error::{Error, Result};

/// The values of `sslmode`, from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum TlsMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl TlsMode {
    pub fn of(parameters: &ConnectionParameters) -> Result<Self> {
        let trusts_system = parameters.get("sslrootcert") == Some("system");
        let default = if trusts_system {
            "verify-full"
        } else {
            "prefer"
        };
        let mode = parameters
            .get("sslmode")
            .unwrap_or(default)
            .parse()
            .map_err(|_| {
                Error::usage(
                    "sslmode must be disable, allow, prefer, require, verify-ca or verify-full",
                )
            })?;
        // Anyone can get a certificate from a public authority, so it proves nothing without the name.
        if trusts_system && mode != Self::VerifyFull {
            return Err(Error::usage("sslrootcert=system needs sslmode=verify-full"));
        }
        Ok(mode)
    }
}

pub fn connector(parameters: &ConnectionParameters, mode: TlsMode) -> Result<MakeRustlsConnect> {
    // A build with Delta Lake has two providers, so rustls would not choose one.
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it is far quicker to build than aws-lc"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let check = CertificateCheck {
        trust: trusted_roots(parameters, mode, &provider)?,
        checks_name: mode == TlsMode::VerifyFull,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::internal(&error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(check));
    let mut config = match file(parameters, "sslcert", "postgresql.crt") {
        Some(certificate) if mode != TlsMode::Disable => {
            let identity = client_identity(&certificate, parameters, &provider)?;
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
        }
        _ => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    config.enable_sni = parameters.get("sslsni") != Some("0");
    Ok(MakeRustlsConnect::new(config))
}

/// As in libpq, `require` checks the chain if there are roots to check it by.
fn trusted_roots(
    parameters: &ConnectionParameters,
    mode: TlsMode,
    provider: &Arc<CryptoProvider>,
) -> Result<Option<TrustedRoots>> {
    if mode < TlsMode::Require {
        return Ok(None);
    }
    let certificates = match file(parameters, "sslrootcert", "root.crt") {
        Some(name) if name == Path::new("system") => rustls_native_certs::load_native_certs().certs,
        Some(file) => read_all(&file)?,
        None if mode == TlsMode::Require => return Ok(None),
        None => {
            return Err(Error::usage("there is no root certificate to check the server's by")
                .hint("add sslrootcert=FILE to the URL, or sslrootcert=system for the system's authorities"));
        }
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.iter().cloned());
    let revoked = file(parameters, "sslcrl", "root.crl").map(|file| read_all(&file));
    let chains = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), Arc::clone(provider))
        .with_crls(revoked.transpose()?.unwrap_or_default())
        .enforce_revocation_expiration()
        .build()
        .map_err(|error| Error::usage(format!("sslrootcert or sslcrl cannot be used: {error}")))?;
    Ok(Some(TrustedRoots {
        certificates,
        chains,
    }))
}

fn client_identity(
    certificate: &Path,
    parameters: &ConnectionParameters,
    provider: &CryptoProvider,
) -> Result<CertifiedKey> {
    let key_file = file(parameters, "sslkey", "postgresql.key")
        .ok_or_else(|| unusable(certificate, "sslkey must name its private key"))?;
    // Its group may read it, which is how a container is given a secret.
    if is_open_to_others(&key_file, 0o037) {
        return Err(unusable(
            &key_file,
            "others may read this private key; chmod 600 mends that",
        ));
    }
    let key = PrivateKeyDer::from_pem_slice(&read(&key_file)?)
        .map_err(|_| unusable(&key_file, "it holds no private key in unencrypted PEM"))?;
    let key = provider.key_provider.load_private_key(key);
    let key = key.map_err(|error| unusable(&key_file, error))?;
    Ok(CertifiedKey::new(read_all(certificate)?, key))
}

/// The file that a parameter names, or else libpq's default if that exists.
fn file(parameters: &ConnectionParameters, name: &str, default: &str) -> Option<PathBuf> {
    let default =
        user_file(&format!(".postgresql/{default}"), default).filter(|file| file.exists());
    parameters.get(name).map(PathBuf::from).or(default)
}

fn read_all<T: PemObject>(file: &Path) -> Result<Vec<T>> {
    match T::pem_slice_iter(&read(file)?).collect::<Result<Vec<T>, _>>() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(unusable(file, "it is not a PEM file of the kind expected")),
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).map_err(|error| unusable(file, error))
}

fn unusable(file: &Path, why: impl Display) -> Error {
    Error::usage(why.to_string()).about(file.display())
}
