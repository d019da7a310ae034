//! Working through a long run of items, a few at a time.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

const AT_ONCE: usize = 16;

/// It stops at the first failure.
pub(crate) async fn each<T, F>(items: impl IntoIterator<Item = T>, work: impl FnMut(T) -> F) -> Result<()>
where
    F: Future<Output = Result<()>>,
{
    stream::iter(items).map(work).buffer_unordered(AT_ONCE).try_collect().await
}
