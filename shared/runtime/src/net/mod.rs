//! The one HTTP client, shared by providers, the shop and the AWS SDK.
//!
//! That means one TLS library. The SDK's own client would bring aws-lc, whose
//! start-up costs several times all the rest of a cold start.

mod tls;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_types::body::SdkBody;
use bytes::{Bytes, BytesMut};
use http::{Request, Response};
use paylatch_core::ports::{Http, HttpError, LongAnswer};
use reqwest::{Client, ClientBuilder};

use self::tls::Trust;
use crate::causes;

/// A page of a provider's list can be large, and is several times that once it is parsed.
const ANSWER_BYTES_MAX: usize = 8 * 1024 * 1024;
/// A page from DynamoDB is 1 MB before it is encoded.
const AWS_ANSWER_BYTES_MAX: usize = 16 * 1024 * 1024;
const REPORT_BYTES_MAX: usize = 32 * 1024 * 1024;
const CONNECT_TIME_MAX: Duration = Duration::from_secs(3);
/// Callers set shorter limits of their own.
const REQUEST_TIME_MAX: Duration = Duration::from_secs(30);

/// Who is called. A frozen function cannot notice that the other side has closed a connection, and a request that has
/// begun is not sent again, so each keeps its connections only for as long as they are sure to be open.
#[derive(Clone, Copy)]
enum Peer {
    Aws,
    /// A provider or the shop.
    Other,
    /// A provider, when it is asked for a report.
    Reporter,
}

impl Peer {
    fn idle_time_max(self) -> Duration {
        // AWS closes after a minute, and Node's servers after 5 seconds.
        Duration::from_secs(if matches!(self, Self::Aws) { 50 } else { 4 })
    }

    fn answer_bytes_max(self) -> usize {
        match self {
            Self::Aws => AWS_ANSWER_BYTES_MAX,
            Self::Other => ANSWER_BYTES_MAX,
            Self::Reporter => REPORT_BYTES_MAX,
        }
    }
}

/// An HTTP client that checks certificates against the system's trust store and follows no redirect. Clones share
/// their connections.
#[derive(Clone, Debug, Default)]
pub struct Net {
    aws: Arc<Clients>,
    others: Arc<Clients>,
    trust: Trust,
}

#[derive(Debug, Default)]
struct Clients {
    secure: OnceLock<Result<Client, HttpError>>,
    plain: OnceLock<Result<Client, HttpError>>,
}

impl Net {
    pub(crate) fn for_function() -> Self {
        Self { trust: Trust::Bundle, ..Self::default() }
    }

    pub(crate) async fn send_to_aws(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.exchange(request, Peer::Aws).await
    }

    async fn exchange(&self, request: Request<Bytes>, peer: Peer) -> Result<Response<Bytes>, HttpError> {
        let clients = if matches!(peer, Peer::Aws) { &self.aws } else { &self.others };
        let client = if request.uri().scheme() == Some(&http::uri::Scheme::HTTP) {
            // Plain HTTP is for loopback, where a proxy would only be in the way.
            clients.plain.get_or_init(|| build(peer, |builder| builder.no_proxy().tls_certs_only([])))
        } else {
            clients.secure.get_or_init(|| build(peer, |builder| self.trust.apply(builder)))
        };
        let bytes_max = peer.answer_bytes_max();
        let mut answer = client.clone()?.execute(request.try_into().map_err(failure)?).await.map_err(failure)?;
        let mut body = BytesMut::new();
        while let Some(chunk) = answer.chunk().await.map_err(failure)? {
            if body.len() + chunk.len() > bytes_max {
                return Err(HttpError::TooLarge(bytes_max));
            }
            body.extend_from_slice(&chunk);
        }
        let mut response = Response::new(body.freeze());
        (*response.status_mut(), *response.headers_mut()) = (answer.status(), std::mem::take(answer.headers_mut()));
        Ok(response)
    }
}

fn build(peer: Peer, adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<Client, HttpError> {
    tls::install_cryptography();
    let builder = Client::builder().redirect(reqwest::redirect::Policy::none()).pool_idle_timeout(peer.idle_time_max());
    adjust(builder.connect_timeout(CONNECT_TIME_MAX).timeout(REQUEST_TIME_MAX)).build().map_err(failure)
}

fn failure(error: reqwest::Error) -> HttpError {
    HttpError::new(causes(&error.without_url()))
}

#[async_trait]
impl Http for Net {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let peer = if request.extensions().get::<LongAnswer>().is_some() { Peer::Reporter } else { Peer::Other };
        self.exchange(request, peer).await
    }
}

impl HttpClient for Net {
    fn http_connector(&self, _: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        SharedHttpConnector::new(self.clone())
    }
}

impl HttpConnector for Net {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let net = self.clone();
        HttpConnectorFuture::new(async move {
            let (parts, body) =
                request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?.into_parts();
            let body = body.bytes().ok_or_else(|| ConnectorError::user("streamed bodies are not supported".into()))?;
            let exchange = net.send_to_aws(Request::from_parts(parts, Bytes::copy_from_slice(body)));
            let response = exchange.await.map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}
