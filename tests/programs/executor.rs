//! Futures on a plain executor: on one thread, handed between threads, cancelled and panicking.

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

struct Pause(bool);

impl Future for Pause {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        if std::mem::replace(&mut self.0, true) { Poll::Ready(()) } else { Poll::Pending }
    }
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

type Task = Pin<Box<dyn Future<Output = u32> + Send>>;

fn poll_once(task: &mut Task) -> Poll<u32> {
    task.as_mut().poll(&mut Context::from_waker(&Waker::from(Arc::new(Idle))))
}

async fn fetch(seed: u32, round: u32) -> u32 {
    Pause(false).await;
    seed + round
}

async fn gather(name: String, seed: u32) -> u32 {
    let mut total = 0;
    for round in 1..=2 {
        let scratch = round * 1000;
        let part = fetch(seed, scratch).await;
        total += part;
    }
    total + name.len() as u32
}

async fn fails(code: u32) -> u32 {
    Pause(false).await;
    panic!("code {code}");
}

async fn swallow(text: String) -> usize {
    Pause(false).await;
    text.len()
}

async fn reuses_its_room(first: String, second: String) -> u32 {
    Pause(false).await;
    let mut total = swallow(first).await;
    total += swallow(second).await;
    let later = "later".to_string();
    Pause(false).await;
    (total + later.len()) as u32
}

#[test]
fn moves() {
    let mut task: Task = Box::pin(reuses_its_room("one".into(), "four".into()));
    while poll_once(&mut task).is_pending() {}
}

#[test]
fn take_turns() {
    let mut tasks: [Task; 2] = [Box::pin(gather("a".into(), 10)), Box::pin(gather("bb".into(), 20))];
    for _ in 0..3 {
        tasks.iter_mut().for_each(|task| drop(poll_once(task)));
    }
}

#[test]
fn change_threads() {
    let mut task: Task = Box::pin(gather("ccc".into(), 30));
    for _ in 0..3 {
        std::thread::scope(|scope| drop(scope.spawn(|| poll_once(&mut task))));
    }
}

#[test]
fn cancelled() {
    for seed in [40, 50] {
        assert!(poll_once(&mut (Box::pin(gather("d".into(), seed)) as Task)).is_pending());
    }
}

#[test]
#[should_panic]
fn panics() {
    let mut task: Task = Box::pin(fails(7));
    while poll_once(&mut task).is_pending() {}
}

struct Meter {
    ticks: u32,
}

impl Meter {
    async fn tick(&mut self) -> Result<(), u32> {
        Pause(false).await;
        self.ticks += 1;
        if self.ticks < 2 { Ok(()) } else { Err(self.ticks) }
    }

    async fn run_out(&mut self, mut rest: &[u8]) -> Result<usize, u32> {
        rest = &rest[1..];
        self.tick().await?;
        self.tick().await?;
        Ok(rest.len())
    }
}

#[test]
fn returns_early() {
    let mut task: Task = Box::pin(async { Meter { ticks: 0 }.run_out(&[1, 2]).await.unwrap_err() });
    while poll_once(&mut task).is_pending() {}
}
