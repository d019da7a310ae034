//! Signing a script's webhook. It uses `ring` throughout, where Paylatch's own HMACs do not.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde::Deserialize;
use serde_json::Value;

use super::ScriptError;
use super::values::Values;
use crate::{dates, ids};

pub(crate) const PUBLIC_KEY: &str = include_str!("local-key.pub");
const PRIVATE_KEY: &str = include_str!("local-key.txt");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Signing {
    scheme: Scheme,
    #[serde(default)]
    message: String,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    query: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scheme {
    /// The secret itself is sent.
    None,
    HmacSha1,
    HmacSha256,
    HmacSha512,
    RsaSha256,
}

impl Signing {
    pub(super) fn takes_a_private_key(&self) -> bool {
        self.scheme == Scheme::RsaSha256
    }

    pub(super) fn request(
        &self,
        provider: &str,
        body: String,
        secret: &str,
        section: &Value,
        now_ms: u64,
    ) -> Result<http::Request<Vec<u8>>, ScriptError> {
        let mut facts = vec![
            ("secret", secret.to_owned()),
            ("url", section["url"].as_str().unwrap_or_default().trim().to_owned()),
            ("crc32", crc32fast::hash(body.as_bytes()).to_string()),
            ("delivery_id", ids::uuid(&mut ids::derived(&body, "delivery", now_ms as usize))),
            ("now", dates::atom(now_ms).replace("+00:00", "Z")),
            ("now_unix", (now_ms / 1000).to_string()),
            ("body", body.clone()),
        ];
        let signature = self.sign(secret, &Values::only(facts.clone()).plain(&self.message)?)?;
        facts.extend([("hex", hex::encode(&signature)), ("base64", BASE64_STANDARD.encode(&signature))]);
        let values = Values::only(facts);

        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, text) in &self.query {
            query.append_pair(name, &values.plain(text)?);
        }
        let uri = format!("/webhooks/{provider}?{}", query.finish());
        let mut request = http::Request::post(uri.trim_end_matches('?'));
        if !self.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            request = request.header("content-type", "application/json");
        }
        for (name, text) in &self.headers {
            request = request.header(name, values.plain(text)?);
        }
        request.body(body.into_bytes()).map_err(|_| ScriptError("the secret cannot be sent in a header".to_owned()))
    }

    fn sign(&self, secret: &str, message: &str) -> Result<Vec<u8>, ScriptError> {
        let algorithm = match self.scheme {
            Scheme::None => return Ok(Vec::new()),
            Scheme::RsaSha256 => {
                return rsa(message).ok_or_else(|| ScriptError("the local key cannot sign".to_owned()));
            }
            Scheme::HmacSha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            Scheme::HmacSha256 => hmac::HMAC_SHA256,
            Scheme::HmacSha512 => hmac::HMAC_SHA512,
        };
        Ok(hmac::sign(&hmac::Key::new(algorithm, secret.as_bytes()), message.as_bytes()).as_ref().to_vec())
    }
}

pub(crate) fn rsa(message: &str) -> Option<Vec<u8>> {
    static KEY: LazyLock<Option<RsaKeyPair>> = LazyLock::new(|| {
        let encoded: String = PRIVATE_KEY.lines().filter(|line| !line.starts_with('#')).collect();
        RsaKeyPair::from_pkcs8(&BASE64_STANDARD.decode(encoded).ok()?).ok()
    });
    let key = KEY.as_ref()?;
    let mut signature = vec![0; key.public().modulus_len()];
    key.sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), message.as_bytes(), &mut signature).ok()?;
    Some(signature)
}
