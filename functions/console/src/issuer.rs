//! The company's OpenID Connect provider: the code flow, with PKCE, a state and a nonce.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use openidconnect::core::{
    CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndUserEmail,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse, UserInfoClaims,
};
use paylatch_core::ports::{Http, HttpError};
use paylatch_core::settings::{ConsoleRole, ConsoleSettings, secure_url};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::{Site, sign_in};

/// Coming back takes up to four calls.
const CALL_TIME_MAX: Duration = Duration::from_secs(6);

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
type Token = IdToken<OtherClaims, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;

/// What the provider said of a person when they signed in.
#[derive(Serialize, Deserialize)]
pub(crate) struct Person {
    /// Their id at the provider.
    subject: String,
    /// Only if the provider has verified it. At some, anyone can put another's address on their own account.
    pub(crate) email: Option<String>,
    groups: Vec<String>,
}

impl Person {
    /// For the timeline.
    pub(crate) fn name(&self) -> &str {
        self.email.as_deref().unwrap_or(&self.subject)
    }

    pub(crate) fn role(&self, settings: &ConsoleSettings) -> Option<ConsoleRole> {
        settings.role(self.email.as_deref(), &self.groups)
    }
}

/// The random values of one attempt to sign in.
#[derive(Serialize, Deserialize)]
pub(crate) struct Challenge {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

impl Challenge {
    pub(crate) fn has_state(&self, state: &str) -> bool {
        self.state.secret() == state
    }
}

/// Whether the provider asks a person who they are, though it remembers them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Prompt {
    #[default]
    IfNeeded,
    Login,
}

pub(crate) struct Issuer<'a> {
    client: Client,
    calls: Calls,
    settings: &'a ConsoleSettings,
}

impl<'a> Issuer<'a> {
    /// People sign in seldom, so the provider's keys are read each time, and are never stale.
    pub(crate) async fn discover(site: &Site, settings: &'a ConsoleSettings) -> Result<Self> {
        let calls = Calls(site.http.clone());
        let url = IssuerUrl::new(settings.issuer.clone())?;
        let metadata = CoreProviderMetadata::discover_async(url, &calls).await;
        let metadata = metadata.context("the provider at console.issuer could not be read")?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let secret = ClientSecret::new(settings.client_secret().to_owned());
        let client = Client::from_provider_metadata(metadata, ClientId::new(settings.client_id.clone()), Some(secret))
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_redirect_uri(RedirectUrl::new(site.url_of(sign_in::CALLBACK))?);
        Ok(Self { client, calls, settings })
    }

    /// Where to send the browser, and what to remember until it is back.
    pub(crate) fn challenge(&self, prompt: Prompt) -> (Url, Challenge) {
        let (code_challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let mut request = self
            .client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scope(Scope::new("email".to_owned()))
            .add_scopes(self.settings.scopes.iter().cloned().map(Scope::new))
            .set_pkce_challenge(code_challenge);
        if prompt == Prompt::Login {
            request = request.add_prompt(CoreAuthPrompt::Login);
        }
        let (url, state, nonce) = request.url();
        (url, Challenge { state, nonce, verifier })
    }

    pub(crate) async fn identify(&self, code: String, challenge: Challenge) -> Result<Person> {
        let exchange = self.client.exchange_code(AuthorizationCode::new(code))?.set_pkce_verifier(challenge.verifier);
        let tokens = exchange.request_async(&self.calls).await.context("the provider gave no token")?;
        // It is parsed again, because the stock client's type drops the claim with the groups.
        let token: Token = tokens.id_token().context("the provider gave no ID token")?.to_string().parse()?;
        let claims = token.into_claims(&self.client.id_token_verifier(), &challenge.nonce);
        let claims = claims.context("the provider's ID token is not valid")?;
        let mut email = verified(claims.email(), claims.email_verified());
        let mut groups = claims.additional_claims().list(self.settings.groups_claim());

        // The standard lets a provider keep these claims out of the token, and give them only when it is asked.
        if claims.email_verified().is_none() || (groups.is_none() && self.settings.names_groups()) {
            let request = self.client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()));
            if let Ok(request) = request {
                let info: UserInfoClaims<OtherClaims, CoreGenderClaim> =
                    request.request_async(&self.calls).await.context("the provider did not say who you are")?;
                email = email.or_else(|| verified(info.email(), info.email_verified()));
                groups = groups.or_else(|| info.additional_claims().list(self.settings.groups_claim()));
            }
        }
        Ok(Person { subject: claims.subject().as_str().to_owned(), email, groups: groups.unwrap_or_default() })
    }
}

fn verified(email: Option<&EndUserEmail>, is_verified: Option<bool>) -> Option<String> {
    email.filter(|_| is_verified == Some(true)).map(|email| email.as_str().to_owned())
}

/// The claims that the standard does not name.
#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims(HashMap<String, Value>);

impl AdditionalClaims for OtherClaims {}

impl OtherClaims {
    /// Some providers give a list of one as a plain string.
    fn list(&self, name: &str) -> Option<Vec<String>> {
        let claim = self.0.get(name)?;
        let items = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
        Some(items.iter().filter_map(Value::as_str).map(str::to_owned).collect())
    }
}

/// The function's own HTTP client, which follows no redirect.
struct Calls(Arc<dyn Http>);

impl<'c> AsyncHttpClient<'c> for Calls {
    type Error = HttpError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, HttpError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            // The provider names its own endpoints, and one of them is sent our secret.
            let url = request.uri().to_string();
            secure_url(&url).map_err(|problem| HttpError::new(format!("an address of the provider's {problem}")))?;
            let answer = tokio::time::timeout(CALL_TIME_MAX, self.0.send(request.map(Bytes::from))).await;
            let response = answer.map_err(|_| HttpError::new("no answer in time"))??;
            Ok(response.map(Vec::from))
        })
    }
}
