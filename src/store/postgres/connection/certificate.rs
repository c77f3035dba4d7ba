//! Checks the server's certificate as far as `sslmode` asks.
//!
//! rustls checks the chain. libpq also takes two things that the web no longer does, and PostgreSQL's manual makes both: a
//! self-signed certificate that is its own root, and a host that is named only by the common name.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::{Certificate, TbsCertificate, Version};

#[derive(Debug)]
pub struct CertificateCheck {
    /// Without it, any certificate will do.
    pub trust: Option<TrustedRoots>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
pub struct TrustedRoots {
    pub certificates: Vec<CertificateDer<'static>>,
    pub chains: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for CertificateCheck {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        let fields = fields_of(certificate)?;
        if fields.issuer == fields.subject && trust.certificates.contains(certificate) {
            check_dates(&fields, now)?;
        } else if fields.version != Version::V3 {
            let why = "the server's certificate is older than X.509 version 3; issue it again with a subjectAltName";
            return Err(Error::General(why.into()));
        } else if fields.issuer == fields.subject {
            return Err(CertificateError::UnknownIssuer.into());
        } else {
            // The name is checked last, so this failure means that the chain is good.
            match trust
                .chains
                .verify_server_cert(certificate, intermediates, host, ocsp, now)
            {
                Ok(_)
                | Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                    ..
                })) => {}
                Err(error) => return Err(error),
            }
        }
        if self.checks_name {
            check_name(certificate, &fields, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    // These two go by the bare key, since rustls reads no certificate of version 1, which `sslmode=require` must take.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = fields_of(certificate)?
            .subject_public_key_info
            .subject_public_key;
        let mut of_scheme = self
            .algorithms
            .mapping
            .iter()
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms);
        if of_scheme.any(|one| {
            one.verify_signature(key.raw_bytes(), message, signed.signature())
                .is_ok()
        }) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = fields_of(certificate)?.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn fields_of(certificate: &CertificateDer) -> Result<TbsCertificate, Error> {
    let parsed = Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate)
}

fn check_dates(fields: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    if now.as_secs() < fields.validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet);
    }
    if now.as_secs() > fields.validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    Ok(())
}

fn check_name(
    certificate: &CertificateDer,
    fields: &TbsCertificate,
    host: &ServerName,
) -> Result<(), Error> {
    if !matches!(fields.get::<SubjectAltName>(), Ok(None)) {
        return verify_server_name(&ParsedCertificate::try_from(certificate)?, host);
    }
    let mut attributes = fields.subject.0.iter().flat_map(|names| names.0.iter());
    let common_name = attributes.find(|attribute| attribute.oid == COMMON_NAME);
    let common_name = common_name.and_then(|name| str::from_utf8(name.value.value()).ok());
    let host_text = host.to_str();
    let is_named = common_name.is_some_and(|name| match (name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) => host_text
            .split_once('.')
            .is_some_and(|(_, of_host)| of_host.eq_ignore_ascii_case(domain)),
        _ => name.eq_ignore_ascii_case(&host_text),
    });
    if is_named {
        return Ok(());
    }
    Err(Error::InvalidCertificate(
        CertificateError::NotValidForNameContext {
            expected: host.to_owned(),
            presented: Vec::from_iter(common_name.map(str::to_owned)),
        },
    ))
}
