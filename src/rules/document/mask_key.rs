//! The secret behind `--mask`. It comes from the environment of each process, and is never stored or sent.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::base::error::{Error, Result};
use crate::rules::set::Rules;

const VARIABLE: &str = "DENEST_MASK_KEY";

/// No text has this byte, so what is hashed behind it is the digest of no value.
const NOT_A_VALUE: &[u8] = b"\xff";

#[derive(Clone)]
pub struct MaskKey(Hmac<Sha256>);

impl MaskKey {
    /// `None` if the rules mask nothing. Fails without a key, or with another than they have been used with.
    pub fn of(rules: &Rules) -> Result<Option<Self>> {
        if rules.mask.is_empty() {
            return Ok(None);
        }
        Self::read(rules).map(Some)
    }

    pub(super) fn read(rules: &Rules) -> Result<Self> {
        let secret = std::env::var_os(VARIABLE).filter(|secret| !secret.is_empty());
        let mac = secret.and_then(|secret| Hmac::new_from_slice(secret.as_encoded_bytes()).ok());
        let Some(key) = mac.map(Self) else {
            let hint = match rules.marks.mask_check {
                Some(_) => "set it to the key that the table is masked with",
                None => {
                    "set it to a long random secret, such as `openssl rand -hex 32` prints, and keep that for later loads"
                }
            };
            let message = format!("--mask needs a key, and {VARIABLE} is not set or is empty");
            return Err(Error::usage(message).hint(hint));
        };
        key.confirm(rules)?;
        Ok(key)
    }

    /// Fails if the rules have been used with another key.
    pub fn confirm(&self, rules: &Rules) -> Result<()> {
        if rules
            .marks
            .mask_check
            .is_none_or(|check| check == self.check())
        {
            return Ok(());
        }
        let message = format!("{VARIABLE} is not the key that the destination is masked with");
        Err(Error::usage(message).hint(
            "equal values would no longer join; set it to that key, or load into a new destination",
        ))
    }

    fn check(&self) -> u64 {
        let hash = self.hash(&[NOT_A_VALUE, b"check"]);
        u64::from_le_bytes(std::array::from_fn(|position| hash[position]))
    }

    fn hash(&self, pieces: &[&[u8]]) -> [u8; 32] {
        let mut mac = self.0.clone();
        for piece in pieces {
            mac.update(piece);
        }
        mac.finalize().into_bytes().into()
    }

    /// Appends the digest of a value, as a JSON string.
    pub(super) fn write_digest(&self, value: &[u8], out: &mut Vec<u8>) {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.hash(&[value]), &mut digits).expect("a byte has two digits");
        out.push(b'"');
        out.extend_from_slice(&digits);
        out.push(b'"');
    }

    /// What is stored in place of a plain hash of clear text, by which anyone could confirm a guess.
    pub fn conceal<const N: usize>(&self, plain_hash: &[u8]) -> [u8; N] {
        let hash = self.hash(&[NOT_A_VALUE, b"hash", plain_hash]);
        std::array::from_fn(|position| hash[position])
    }
}

impl Rules {
    /// Ties the masks to the key in the environment, which is returned.
    pub(crate) fn take_mask_key(&mut self) -> Result<Option<MaskKey>> {
        let key = MaskKey::of(self)?;
        self.marks.mask_check = key.as_ref().map(MaskKey::check);
        Ok(key)
    }
}
