//! The three calls to CloudFormation and S3 that spare a deploy a late failure. They are signed here, since the SDKs of
//! those two services would add minutes to every build of the command.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{PayloadChecksumKind, SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use paylatch_core::ports::Http;
use paylatch_runtime::Net;

use crate::target::Site;

const DELETE_TIME_MAX: Duration = Duration::from_secs(300);
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

/// Whether the stack is what a failed first create leaves: a name with no resources, which can only be deleted. It is an
/// error if the stack can take no deploy for another reason.
pub(super) async fn is_left_by_failed_create(site: &Site, stack: &str) -> Result<bool> {
    match status(site, stack).await?.as_deref() {
        Some("ROLLBACK_COMPLETE") => Ok(true),
        // The stack of a change set that was never carried out stays in review for good.
        Some(status) if status.ends_with("_IN_PROGRESS") && status != "REVIEW_IN_PROGRESS" => {
            bail!("the stack {stack} is in {status}: deploy again once CloudFormation has finished")
        }
        Some(status @ ("ROLLBACK_FAILED" | "DELETE_FAILED" | "UPDATE_ROLLBACK_FAILED")) => {
            bail!(
                "the stack {stack} is in {status}, and takes no deploy. Its events in CloudFormation say what is stuck"
            )
        }
        _ => Ok(false),
    }
}

/// It looks again, since somebody else may have made a working stack of this name while the functions were built.
pub(super) async fn clear_failed_create(site: &Site, stack: &str) -> Result<()> {
    if !is_left_by_failed_create(site, stack).await? {
        return Ok(());
    }
    let answer = cloudformation(site, "DeleteStack", stack).await?;
    let reason = element(&answer, "Message").unwrap_or_default();
    ensure!(answer.status().is_success(), "could not delete the failed stack {stack}: {reason}");
    let deadline = Instant::now() + DELETE_TIME_MAX;
    while let Some(status) = status(site, stack).await?.filter(|status| status != "DELETE_COMPLETE") {
        ensure!(
            status != "DELETE_FAILED" && Instant::now() < deadline,
            "the failed stack {stack} is still in {status}"
        );
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    Ok(())
}

pub(super) async fn check_bucket(site: &Site, bucket: &str) -> Result<()> {
    let is_plain = bucket.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.');
    ensure!(is_plain && (3..=63).contains(&bucket.len()), "--s3-bucket takes a bucket's name, like my-code");
    let answer = send(site, "s3", Method::HEAD, bucket, String::new()).await?;
    ensure!(answer.status() != StatusCode::NOT_FOUND, "there is no bucket {bucket}");
    // Credentials that may upload need not be allowed this call, so a 403 proves nothing. It still names the region.
    if let Some(region) = answer.headers().get("x-amz-bucket-region").and_then(|value| value.to_str().ok()) {
        ensure!(
            region == site.region(),
            "the bucket {bucket} is in {region}, and Lambda needs it in {}",
            site.region()
        );
    }
    Ok(())
}

/// `None`: there is no such stack, or CloudFormation does not say. SAM then reports what is wrong.
async fn status(site: &Site, stack: &str) -> Result<Option<String>> {
    Ok(element(&cloudformation(site, "DescribeStacks", stack).await?, "StackStatus"))
}

fn element(answer: &Response<Bytes>, name: &str) -> Option<String> {
    let xml = String::from_utf8_lossy(answer.body());
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    rest.split_once('<').map(|(text, _)| text.to_owned())
}

/// A stack's name has nothing that needs escaping.
async fn cloudformation(site: &Site, action: &str, stack: &str) -> Result<Response<Bytes>> {
    send(site, "cloudformation", Method::POST, "", format!("Action={action}&Version=2010-05-15&StackName={stack}"))
        .await
}

async fn send(site: &Site, service: &str, method: Method, path: &str, body: String) -> Result<Response<Bytes>> {
    let url = format!("{}/{path}", endpoint(site, service).trim_end_matches('/'));
    let provider = site.aws.credentials_provider().context("there are no AWS credentials")?;
    let identity = provider.provide_credentials().await?.into();
    let mut settings = SigningSettings::default();
    if service == "s3" {
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
    }
    let signer = v4::SigningParams::builder().identity(&identity).region(site.region()).name(service);
    let signer = signer.time(SystemTime::now()).settings(settings).build()?.into();
    let signable =
        SignableRequest::new(method.as_str(), url.as_str(), [FORM].into_iter(), SignableBody::Bytes(body.as_bytes()))?;
    let (signature, _) = sign(signable, &signer)?.into_parts();

    let mut request = Request::builder().method(method).uri(url).header(FORM.0, FORM.1).body(Bytes::from(body))?;
    signature.apply_to_request_http1x(&mut request);
    Net::default().send(request).await.with_context(|| format!("could not reach {service}"))
}

fn endpoint(site: &Site, service: &str) -> String {
    let region = site.region();
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let of_service = std::env::var(format!("AWS_ENDPOINT_URL_{}", service.to_uppercase())).ok();
    let chosen = of_service.or_else(|| site.aws.endpoint_url().map(str::to_owned));
    chosen.unwrap_or_else(|| format!("https://{service}.{region}.{domain}"))
}
