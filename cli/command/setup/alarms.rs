//! Who gets a stack's alarms.

use anyhow::Result;
use aws_sdk_sns::types::Subscription;
use aws_types::SdkConfig;

use crate::target::could_not;

/// Those that are not confirmed yet are among them.
pub(super) async fn subscriptions(aws: &SdkConfig, topic: &str) -> Result<Vec<Subscription>> {
    let list = aws_sdk_sns::Client::new(aws).list_subscriptions_by_topic().topic_arn(topic);
    let answer = list.send().await.map_err(could_not("list the alarms' subscribers"))?;
    Ok(answer.subscriptions().to_vec())
}

pub(super) async fn email_address(aws: &SdkConfig, topic: &str) -> Result<Option<String>> {
    let all = subscriptions(aws, topic).await?;
    Ok(all.iter().find(|it| it.protocol() == Some("email")).and_then(Subscription::endpoint).map(str::to_owned))
}
