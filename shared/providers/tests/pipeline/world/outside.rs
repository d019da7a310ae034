//! Every port, in memory: each records its calls, and fails when a test says so.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use paylatch_core::ports::{
    DeliveryError, Effects, Hit, Host, Http, HttpError, Index, Item, Key, Message, Monitor, Put, Queue, Range, Receipt,
    Sections, Signal, Store, Unavailable,
};
use paylatch_core::{Effect, MemoryStore, PaymentKey, Timestamp};
use paylatch_sandbox::{Payment, Provider};

use super::fixtures::patched;

/// What a provider's API does with one call.
#[derive(Clone, Debug)]
pub(crate) enum Reply {
    Truth,
    /// It shows this other state of the payment.
    As(Box<Payment>),
    /// The truth, with these fields laid over it.
    With(String),
    /// The truth as it was when asked, after one yield.
    Slow,
    Body(String),
    Status(u16),
    /// 429, with `Retry-After` in seconds.
    Busy(u64),
    /// 429, with `RateLimit-Reset` in seconds.
    QuotaSpent(u64),
    Unreachable,
    Hang,
    Panic,
}

impl Reply {
    pub(crate) fn with(patch: impl ToString) -> Self {
        Self::With(patch.to_string())
    }
}

/// What the shop does with one effect.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shop {
    Takes,
    Fails,
    /// It fails, and asks for a pause of this long.
    Busy(Duration),
    Refuses,
    Hangs,
    Panics,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PutFault {
    NotApplied,
    AnswerLost,
    /// The answer is lost, and the SDK sends the same call again.
    SentTwice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Calls {
    pub(crate) reads: usize,
    pub(crate) puts: usize,
    pub(crate) sends: usize,
    pub(crate) requests: usize,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) now: Timestamp,
    pub(crate) draws: u64,
    pub(crate) sections: BTreeMap<String, String>,
    pub(crate) truth: BTreeMap<(Provider, String), Payment>,
    /// By path. Here and in `shop`, the last step repeats.
    pub(crate) replies: BTreeMap<String, VecDeque<Reply>>,
    pub(crate) shop: VecDeque<Shop>,
    /// Each message, and when it may be received.
    pub(crate) queue: Vec<(Timestamp, String)>,
    pub(crate) queue_is_down: bool,
    /// Strikes when `calls.puts` reaches this number.
    pub(crate) put_fault: Option<(usize, PutFault)>,
    /// Every call yields, and every write yields again before it returns, so that workers can race or die there.
    pub(crate) interleaves: bool,
    pub(crate) is_hung: bool,

    /// Answers before the sandbox does. A 413 stands for a reply that is too large to read.
    pub(crate) own_api: Option<OwnApi>,
    pub(crate) calls: Calls,
    pub(crate) write_units: usize,
    pub(crate) largest_item_bytes: usize,
    pub(crate) sections_read: BTreeSet<String>,
    pub(crate) sent: Vec<Message>,
    /// Messages that the consumer gave back. They are dropped, so that only the table can bring their work again.
    pub(crate) given_back: Vec<String>,
    pub(crate) requests: Vec<Request<Vec<u8>>>,
    pub(crate) attempts: Vec<String>,
    pub(crate) taken: Vec<String>,
    pub(crate) signals: Vec<String>,
    pub(crate) log: String,
    /// From the last sweep: open holds, and the age of the oldest work.
    pub(crate) gauges: (usize, Duration),
}

pub(crate) type OwnApi = Box<dyn Fn(&Request<Vec<u8>>) -> Option<Response<Vec<u8>>> + Send>;

#[derive(Default)]
pub(crate) struct Outside {
    pub(crate) table: MemoryStore,
    state: Mutex<State>,
}

impl Outside {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.try_lock().expect("a test has one thread, and must let go of the state before it takes it again")
    }

    async fn pause(&self) {
        let interleaves = self.state().interleaves;
        if interleaves {
            yield_once().await;
        }
    }

    async fn hang<T>(&self) -> T {
        poll_fn(|_| {
            self.state().is_hung = true;
            Poll::Pending
        })
        .await
    }

    fn ask_sandbox(&self, request: Request<Vec<u8>>) -> (Reply, Response<Vec<u8>>) {
        let mut state = self.state();
        let reply = state.replies.get_mut(request.uri().path()).and_then(next).unwrap_or(Reply::Truth);
        let find = |provider: Provider, id: &str| match &reply {
            Reply::As(payment) => Some(Payment::clone(payment)),
            _ => state.truth.get(&(provider, id.to_owned())).cloned(),
        };
        let all = |provider| state.truth.values().filter(|payment| payment.provider == provider).cloned().collect();
        let page = paylatch_sandbox::answer_list(&request, &all);
        let own = state.own_api.as_ref().and_then(|answer| answer(&request));
        let response = own.or(page).unwrap_or_else(|| paylatch_sandbox::answer(&request, &find));
        state.calls.requests += 1;
        state.requests.push(request);
        (reply, response)
    }

    fn count_put(&self) -> Option<PutFault> {
        let mut state = self.state();
        state.calls.puts += 1;
        state.put_fault.filter(|(number, _)| *number == state.calls.puts).map(|(_, fault)| fault)
    }

    fn bill(&self, before: Option<&Item>, after: &Item) {
        let index_units = |index| match (before.and_then(|item| item.entry(index)), after.entry(index)) {
            (old, new) if old == new => 0,
            (Some(_), Some(_)) => 2,
            _ => 1,
        };
        let (bytes, mut state) = (item_bytes(after), self.state());
        state.write_units += bytes.div_ceil(1024) + Index::ALL.map(index_units).iter().sum::<usize>();
        state.largest_item_bytes = state.largest_item_bytes.max(bytes);
    }
}

/// The size by which DynamoDB bills and limits an item: its attributes' names and values.
fn item_bytes(item: &Item) -> usize {
    let mut attributes = vec![
        ("pk", item.key.pk.len()),
        ("sk", item.key.sk.len()),
        ("rev", item.revision.len()),
        ("v", 2),
        ("data", item.data.len()),
    ];
    attributes.extend((!item.body.is_empty()).then_some(("body", item.body.len())));
    attributes.extend(item.expires_at.map(|_| ("expires_at", 6)));
    let names = [("due_lane", "due_at"), ("list_group", "list_at"), ("flag", "flag_at")];
    for (index, (group, position)) in Index::ALL.into_iter().zip(names) {
        if let Some(entry) = item.entry(index) {
            attributes.extend([(group, entry.group.len()), (position, entry.position.to_string().len())]);
        }
    }
    attributes.iter().map(|(name, bytes)| name.len() + bytes).sum()
}

fn next<T: Clone>(script: &mut VecDeque<T>) -> Option<T> {
    if script.len() > 1 { script.pop_front() } else { script.front().cloned() }
}

pub(crate) async fn yield_once() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

#[async_trait]
impl Store for Outside {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Unavailable> {
        self.pause().await;
        self.state().calls.reads += 1;
        self.table.get(key).await
    }

    async fn list(&self, pk: &str, prefix: &str, after: Option<&str>, limit: usize) -> Result<Vec<Item>, Unavailable> {
        self.pause().await;
        self.state().calls.reads += 1;
        self.table.list(pk, prefix, after, limit).await
    }

    async fn put(&self, item: &Item, expected: Option<&str>) -> Result<Put, Unavailable> {
        self.pause().await;
        let fault = self.count_put();
        if fault == Some(PutFault::NotApplied) {
            return Err(Unavailable::new("put an item", "throttled"));
        }
        let before = self.table.get(&item.key).await?;
        let outcome = self.table.put(item, expected).await?;
        if outcome == Put::Done {
            self.bill(before.as_ref(), item);
        }
        self.pause().await;
        match fault {
            Some(PutFault::AnswerLost) => Err(Unavailable::new("put an item", "connection reset")),
            Some(PutFault::SentTwice) => self.table.put(item, expected).await,
            _ => Ok(outcome),
        }
    }

    async fn query(&self, range: &Range) -> Result<Vec<Hit>, Unavailable> {
        self.state().calls.reads += 1;
        self.table.query(range).await
    }

    async fn scan(&self, prefix: &str, after: Option<&Key>) -> Result<(Vec<Item>, Option<Key>), Unavailable> {
        self.state().calls.reads += 1;
        self.table.scan(prefix, after).await
    }
}

#[async_trait]
impl Queue for Outside {
    async fn send(&self, messages: &[Message]) -> Result<(), Unavailable> {
        self.pause().await;
        let mut state = self.state();
        state.calls.sends += 1;
        if state.queue_is_down {
            return Err(Unavailable::new("send a message", "the queue is down"));
        }
        let now = state.now;
        state.queue.extend(messages.iter().map(|message| (now + message.delay, message.body.clone())));
        state.sent.extend_from_slice(messages);
        Ok(())
    }
}

#[async_trait]
impl Sections for Outside {
    async fn section(&self, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        let mut state = self.state();
        state.sections_read.insert(name.to_owned());
        Ok(state.sections.get(name).map(|json| Arc::from(json.as_str())))
    }
}

impl Host for Outside {
    fn now(&self) -> Timestamp {
        self.state().now
    }

    /// Calls take no time, so a sleep ends only when one hangs, or when there has long been nothing else to do.
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        let end = self.now() + duration;
        let mut polls = 0;
        Box::pin(poll_fn(move |context| {
            let mut state = self.state();
            polls += 1;
            if !std::mem::take(&mut state.is_hung) && polls < 2000 {
                context.waker().wake_by_ref();
                return Poll::Pending;
            }
            state.now = state.now.max(end);
            Poll::Ready(())
        }))
    }

    /// A multiple of a day in milliseconds, which leaves the default schedules without jitter.
    fn random(&self) -> u64 {
        let mut state = self.state();
        state.draws += 1;
        state.draws * 86_400_000
    }
}

impl Monitor for Outside {
    fn record(&self, payment: Option<&PaymentKey>, signal: Signal<'_>) {
        let mut state = self.state();
        writeln!(state.log, "{payment:?} {signal:?}").unwrap();
        let words = match signal {
            Signal::Accepted(_) => "accepted".to_owned(),
            Signal::Duplicate(_) => "duplicate".to_owned(),
            Signal::Refused { .. } => "refused".to_owned(),
            Signal::Unsigned(_) => "unsigned".to_owned(),
            Signal::Ignored(reason) => format!("ignored {reason}"),
            Signal::Decided(..) => "decided".to_owned(),
            Signal::Found => "found".to_owned(),
            Signal::Held(reason) => format!("held {reason}"),
            Signal::LookupFailed(_) => "lookup failed".to_owned(),
            Signal::DeliveryFailed(..) => "delivery failed".to_owned(),
            Signal::NewerFormat(format) => format!("newer format {format}"),
            Signal::Fault(error) => format!("fault: {error}"),
            Signal::Swept { open_holds, oldest_work, .. } => {
                state.gauges = (open_holds, oldest_work);
                return;
            }
            _ => return,
        };
        state.signals.push(words);
    }
}

#[async_trait]
impl Http for Outside {
    async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        self.pause().await;
        let (reply, truth) = self.ask_sandbox(request.map(|body| body.to_vec()));
        if truth.status() == http::StatusCode::PAYLOAD_TOO_LARGE {
            return Err(HttpError::TooLarge(0));
        }
        let response = match reply {
            Reply::Truth | Reply::As(_) => truth,
            Reply::With(patch) => truth.map(|body| patched(&String::from_utf8_lossy(&body), &patch).into_bytes()),
            Reply::Slow => {
                yield_once().await;
                truth
            }
            Reply::Body(body) => Response::new(body.into_bytes()),
            Reply::Status(status) => Response::builder().status(status).body(truth.into_body()).unwrap(),
            Reply::Busy(seconds) => {
                Response::builder().status(429_u16).header("retry-after", seconds).body(Vec::new()).unwrap()
            }
            Reply::QuotaSpent(seconds) => {
                Response::builder().status(429_u16).header("ratelimit-reset", seconds).body(Vec::new()).unwrap()
            }
            Reply::Unreachable => return Err(HttpError::new("connection refused")),
            Reply::Hang => self.hang().await,
            Reply::Panic => panic!("a scripted panic in a lookup"),
        };
        Ok(response.map(Bytes::from))
    }
}

#[async_trait]
impl Effects for Outside {
    async fn deliver(&self, effect: &Effect) -> Result<Receipt, DeliveryError> {
        self.pause().await;
        self.state().attempts.push(effect.to_json());
        let step = next(&mut self.state().shop).unwrap_or(Shop::Takes);
        match step {
            Shop::Takes => {
                self.state().taken.push(effect.to_json());
                self.pause().await;
                Ok(Receipt::noting("HTTP 200"))
            }
            Shop::Fails => Err(DeliveryError::failed("HTTP 500")),
            Shop::Busy(pause) => Err(DeliveryError::failed_for("HTTP 429", Some(pause))),
            Shop::Refuses => Err(DeliveryError::Refused("out of stock".to_owned())),
            Shop::Hangs => self.hang().await,
            Shop::Panics => panic!("a scripted panic in the shop's code"),
        }
    }
}
