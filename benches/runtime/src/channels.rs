//! The workloads with no session types, on tokio channels as large as mpst's queues.

use tokio::spawn;
use tokio::sync::mpsc::{Receiver, Sender, channel};

const CAPACITY: usize = 64;

pub async fn stream(rounds: u64) -> u64 {
    let (sender, mut receiver) = channel(CAPACITY);
    spawn(async move {
        for _ in 0..rounds {
            sender.send(1).await.unwrap();
        }
    });
    let mut sum = 0;
    while let Some(n) = receiver.recv().await {
        sum += n;
    }
    sum
}

pub async fn ping_pong(rounds: u64) -> u64 {
    let (sender, receiver) = channel(CAPACITY);
    circle(sender, relay(receiver, 1), rounds).await
}

pub async fn ring(rounds: u64) -> u64 {
    let (sender, receiver) = channel(CAPACITY);
    circle(sender, relay(relay(receiver, 0), 1), rounds).await
}

pub async fn set_up(rounds: u64) -> u64 {
    let mut messages = 0;
    for _ in 0..rounds {
        messages += ping_pong(2).await;
    }
    messages / 2
}

/// Starts a task that adds `step` to each number and passes it on.
fn relay(mut input: Receiver<u64>, step: u64) -> Receiver<u64> {
    let (sender, output) = channel(CAPACITY);
    spawn(async move {
        while let Some(n) = input.recv().await {
            sender.send(n + step).await.unwrap();
        }
    });
    output
}

async fn circle(sender: Sender<u64>, mut receiver: Receiver<u64>, rounds: u64) -> u64 {
    let mut n = 0;
    for _ in 0..rounds {
        sender.send(n).await.unwrap();
        n = receiver.recv().await.unwrap();
    }
    n
}
