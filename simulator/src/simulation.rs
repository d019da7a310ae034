//! The production code, wired to a world, and the loop that plays Lambda's part: it moves the clock and starts
//! consumers and sweepers.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use paylatch_core::ports::Ports;
use paylatch_core::{PaymentKey, Pipeline, Receiver};
use paylatch_providers::Described;
use paylatch_sandbox::Provider;

use crate::executor::Executor;
use crate::world::{Queued, Role, World};

/// The template's default.
const CONSUMERS: usize = 5;

/// A deployed Paylatch.
pub(crate) struct Stack {
    pub(crate) world: Arc<World>,
    /// That of the API and the sweeper.
    pub(crate) pipeline: Pipeline,
    /// Each consumer is a process of its own, and knows only what it has seen itself.
    idle_consumers: RefCell<Vec<Pipeline>>,
    receivers: Vec<(Provider, Receiver)>,
}

impl Stack {
    pub(crate) fn receiver(&self, provider: Provider) -> &Receiver {
        let found = self.receivers.iter().find(|(served, _)| *served == provider);
        &found.expect("a script uses only the providers that it deployed").1
    }

    pub(crate) fn key(&self, story: usize) -> PaymentKey {
        self.world.with(|state| {
            let payment = &state.ledger.stories[story].payment;
            PaymentKey::new(payment.provider.name(), payment.id.parse().expect("the sandbox's ids are short"))
        })
    }
}

pub(crate) struct Simulation {
    stack: Rc<Stack>,
    executor: Executor,
}

impl Simulation {
    /// Each provider adds four queries to every sweep, so give only those that are used.
    pub(crate) fn new(world: &Arc<World>, providers: &[Provider]) -> Self {
        let ports = Ports::new(world.clone(), world.clone(), world.clone(), world.clone(), world.clone());
        let production = |provider| if world.is_described() { &DESCRIBED } else { production(provider) };
        let real: Vec<_> = providers.iter().copied().map(production).collect();
        let receivers =
            providers.iter().map(|&provider| (provider, Receiver::new(ports.clone(), production(provider))));
        let receivers = receivers.collect();
        let pipeline = || Pipeline::new(ports.clone(), world.clone(), &real);
        let idle_consumers = RefCell::new((0..CONSUMERS).map(|_| pipeline()).collect());
        let stack = Stack { world: world.clone(), pipeline: pipeline(), idle_consumers, receivers };
        Self { stack: Rc::new(stack), executor: Executor::default() }
    }

    /// Starts a task at that time, or now if it has passed.
    pub(crate) fn start<F: Future<Output = ()> + 'static>(
        &mut self,
        at_ms: u64,
        task: impl FnOnce(Rc<Stack>) -> F + 'static,
    ) {
        let stack = self.stack.clone();
        self.executor.spawn(async move {
            stack.world.clock.sleep_until(at_ms).await;
            Box::pin(task(stack)).await;
        });
    }

    pub(crate) fn start_sweep(&mut self) {
        self.executor.spawn(sweep(self.stack.clone()));
    }

    pub(crate) fn run_until(&mut self, end_ms: u64) {
        let world = self.stack.world.clone();
        loop {
            self.executor.run_ready();
            let message_ms = world.next_message_ms().filter(|_| !self.stack.idle_consumers.borrow().is_empty());
            let next_ms = world.clock.next_ms().into_iter().chain(message_ms).min();
            let Some(at_ms) = next_ms.filter(|at_ms| *at_ms <= end_ms) else { break };
            world.clock.advance(at_ms);
            self.start_consumers();
        }
        world.clock.advance(end_ms);
    }

    fn start_consumers(&mut self) {
        let mut idle = self.stack.idle_consumers.borrow_mut();
        while let Some(consumer) = idle.pop() {
            let Some(batch) = self.stack.world.take_batch() else { return idle.push(consumer) };
            self.executor.spawn(consume(self.stack.clone(), consumer, batch));
        }
    }

    /// Whether nothing more happens unless a sweep starts it.
    pub(crate) fn is_idle(&self) -> bool {
        self.executor.is_empty() && self.stack.world.next_message_ms().is_none()
    }
}

const DESCRIBED: Described = Described::new("asaas", include_str!("described.toml"));

fn production(provider: Provider) -> &'static dyn paylatch_core::Provider {
    let found = paylatch_providers::ALL.iter().copied().find(|real| real.name() == provider.name());
    found.expect("the sandbox imitates only providers that exist")
}

async fn consume(stack: Rc<Stack>, consumer: Pipeline, batch: Vec<Queued>) {
    let world: &World = &stack.world;
    let taken_ms = world.now_ms();
    let role = if batch.iter().all(|message| message.is_swept) { Role::SweptConsumer } else { Role::Consumer };
    let bodies: Vec<&str> = batch.iter().map(|message| message.body.as_str()).collect();
    let work = async {
        world.note(|| format!("takes {}", bodies.join(" ")));
        Box::pin(consumer.consume(&bodies, world, world.deadline())).await
    };
    let (failed, _) = world.invoke(role, work).await;
    for (index, message) in batch.iter().enumerate() {
        if failed.as_ref().is_none_or(|failed| failed.contains(&index)) {
            world.give_back(message.clone(), taken_ms);
        }
    }
    stack.idle_consumers.borrow_mut().push(consumer);
}

async fn sweep(stack: Rc<Stack>) {
    let world: &World = &stack.world;
    let work = async {
        if let Err(error) = Box::pin(stack.pipeline.sweep(&[], world.deadline())).await {
            stack.pipeline.report(None, &error);
        }
    };
    world.invoke(Role::Sweeper, work).await;
}
