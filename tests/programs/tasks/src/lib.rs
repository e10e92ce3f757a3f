//! Tasks on tokio's executors, one of which all tests share.
#![cfg(test)]

use std::sync::LazyLock;

use tokio::runtime::Runtime;

static SHARED: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

async fn work(job: u32) -> u32 {
    let mut done = 0;
    for _ in 0..3 {
        tokio::task::yield_now().await;
        done += job;
    }
    done
}

async fn hand_out(job: u32) -> u32 {
    let handle = tokio::spawn(work(job));
    handle.await.unwrap()
}

#[tokio::test]
async fn one_thread() {
    let done = hand_out(1).await;
    assert_eq!(done, 3);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_threads() {
    assert_eq!(hand_out(2).await, 6);
}

#[test]
fn shares_first() {
    assert_eq!(SHARED.block_on(hand_out(3)), 9);
}

#[test]
fn shares_second() {
    assert_eq!(SHARED.block_on(hand_out(4)), 12);
}

#[tokio::test]
async fn shares_names_with_macros() {
    let (futures, args) = (work(0).await + 5, 6);
    let (first, second) = tokio::join!(work(futures), work(args));
    let output = tokio::select! {
        done = work(first + second) => done + 1,
    };
    let pause = work(0);
    tokio::pin!(pause);
    println!("{} {}", args, output + pause.await);
}
