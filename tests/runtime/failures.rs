//! Every way out of a session but `End` reaches the peers.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use mpst::runtime::{Cause, Error, Frame, RoleError, Transport, memory};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::protocols::handoff::lead::DoneOrFailed;
use crate::protocols::handoff::source::AcknowledgeOrDecline;
use crate::protocols::handoff::{self, Endpoints};
use crate::protocols::stream::{consumer, producer};
use crate::{agents, connected};

const ROLES: [&str; 3] = ["Lead", "Source", "Target"];
/// The sender and the receiver of each message, in each branch of the handoff.
const ACCEPTED: &[(usize, usize)] = &[(0, 1), (1, 2), (2, 1), (1, 2), (2, 1), (1, 0), (2, 0)];
const DECLINED: &[(usize, usize)] = &[(0, 1), (1, 2), (2, 1), (1, 0), (1, 0)];

/// What goes wrong in one role, after how many of its steps.
#[derive(Clone)]
struct Fault {
    cause: Cause,
    steps: usize,
    stalled: Arc<Notify>,
}

impl Fault {
    /// How many steps were left.
    fn count_down(&mut self) -> usize {
        let left = self.steps;
        self.steps = left.saturating_sub(1);
        left
    }
}

/// The state `$s`, unless it is time for the fault.
macro_rules! risk {
    ($fault:ident, $s:expr) => {{
        let s = $s;
        match ($fault.count_down(), $fault.cause) {
            (1.., _) => {}
            (0, Cause::Failed) => return Err("boom".into()),
            (0, Cause::Aborted) => return Err(s.abort("boom")),
            (0, Cause::Panicked) => panic!("boom"),
            (0, _) => {
                $fault.stalled.notify_one();
                pending().await
            }
        }
        s
    }};
}

/// Each role's error, if it got as far as returning one.
async fn play(ends: Endpoints, accepts: bool, faults: [Fault; 3]) -> Vec<Option<Error>> {
    let [lead, source, target] = faults.clone().map(|fault| fault.stalled);
    let [mut l, mut s, mut t] = faults;
    let lead = spawn(
        lead,
        ends.lead.run(async move |state| {
            let state = risk!(l, state).send_task(Default::default()).await?;
            Ok(match risk!(l, state).recv().await? {
                DoneOrFailed::Done(state) => risk!(l, state).recv_progress().await?,
                DoneOrFailed::Failed(state) => risk!(l, state).recv_progress().await?,
            })
        }),
    );
    let source = spawn(
        source,
        ends.source.run(async move |state| {
            let (task, state) = risk!(s, state).recv_task().await?;
            let state = risk!(s, state).send_offer(task.goal).await?;
            let end = match risk!(s, state).recv().await? {
                AcknowledgeOrDecline::Acknowledge(state) => {
                    let state = risk!(s, state).send_transfer(Default::default()).await?;
                    let state = risk!(s, state).recv_confirm().await?;
                    risk!(s, state).send_done().await?
                }
                AcknowledgeOrDecline::Decline(reason, state) => {
                    let state = risk!(s, state).send_failed().await?;
                    risk!(s, state).send_progress(reason).await?
                }
            };
            Ok(((), end))
        }),
    );
    let target = spawn(
        target,
        ends.target.run(async move |state| {
            let (goal, state) = risk!(t, state).recv_offer().await?;
            let state = risk!(t, state);
            if !accepts {
                return Ok(((), state.send_decline(goal).await?));
            }
            let (_, state) = risk!(t, state.send_acknowledge().await?).recv_transfer().await?;
            let state = risk!(t, state).send_confirm().await?;
            let end = risk!(t, state).send_progress(goal).await?;
            Ok(((), end))
        }),
    );
    let mut errors = Vec::new();
    for task in [lead, source, target] {
        let joined = timeout(Duration::from_secs(60), task).await.expect("nobody hangs");
        errors.push(joined.ok().flatten());
    }
    errors
}

/// Runs a role, and drops its future once it has `stalled`.
fn spawn<T>(
    stalled: Arc<Notify>,
    run: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> tokio::task::JoinHandle<Option<Error>> {
    tokio::spawn(async move {
        tokio::select! {
            outcome = run => outcome.err(),
            () = stalled.notified() => None,
        }
    })
}

/// The roles that cannot finish if `culprit` stops after `steps` steps.
fn stuck(messages: &[(usize, usize)], culprit: usize, mut steps: usize) -> [bool; 3] {
    let mut stuck = [false; 3];
    for &(from, to) in messages {
        if from == culprit || to == culprit {
            stuck[culprit] |= steps == 0;
            steps = steps.saturating_sub(1);
        }
        stuck[to] |= stuck[from];
    }
    stuck
}

#[tokio::test(start_paused = true)]
async fn a_failure_at_each_step_reaches_every_role_that_depends_on_it() {
    let mut told = 0;
    for (messages, culprit) in
        [ACCEPTED, DECLINED].into_iter().flat_map(|run| [0, 1, 2].map(|role| (run, role)))
    {
        for steps in
            0..messages.iter().filter(|&&(from, to)| from == culprit || to == culprit).count()
        {
            for cause in [Cause::Failed, Cause::Aborted, Cause::Panicked, Cause::Dropped] {
                for ends in [handoff::in_process(), connected().await] {
                    let steps_of = |role| if role == culprit { steps } else { usize::MAX };
                    let fault =
                        |role| Fault { cause, steps: steps_of(role), stalled: Arc::default() };
                    let errors = play(ends, messages == ACCEPTED, [0, 1, 2].map(fault)).await;
                    let case = format!("{} {cause:?} after {steps}: {errors:?}", ROLES[culprit]);
                    for role in (0..3).filter(|&role| role != culprit) {
                        let Some(error) = &errors[role] else {
                            assert!(!stuck(messages, culprit, steps)[role], "{case}");
                            continue;
                        };
                        let failure = error.failure();
                        let detail = if cause == Cause::Dropped { "" } else { "boom" };
                        assert_eq!(
                            (error.role(), &*failure.role, failure.cause, &*failure.detail),
                            (ROLES[role], ROLES[culprit], cause, detail),
                            "{case}"
                        );
                        told += 1;
                    }
                }
            }
        }
    }
    assert!(told > 200, "{told}");
}

#[tokio::test]
async fn an_endpoint_that_never_runs_fails_the_session() {
    let Endpoints { lead, source, target } = handoff::in_process();
    drop(source);
    assert_eq!(
        target.run(agents::target).await.unwrap_err().to_string(),
        "Target cannot go on from AwaitOffer, because Source was dropped in AwaitTask"
    );
    let error = lead.run(async |s| agents::lead(s, Default::default()).await).await.unwrap_err();
    assert_eq!((error.state(), &*error.failure().role), ("SendTask", "Source"));
}

#[tokio::test]
async fn a_roles_own_error_comes_back_to_it() {
    let ends = handoff::in_process();
    let outcome = ends.lead.run(async |s| {
        let id = "x".parse()?;
        agents::lead(s, handoff::messages::Task { id, goal: String::new() }).await
    });
    let error = outcome.await.unwrap_err();
    assert!(error.downcast_ref::<std::num::ParseIntError>().is_some());
    assert_eq!(error.to_string(), "Lead failed in SendTask: invalid digit found in string");
}

#[tokio::test]
async fn a_role_that_fails_after_its_end_stops_nobody() {
    let ends = crate::protocols::stream::in_process();
    let late = ends.producer.run(async |s| -> Result<((), _), RoleError> {
        let _end = s.send_stop().await?;
        Err("too late".into())
    });
    assert_eq!(late.await.unwrap_err().state(), "End");
    assert_eq!(ends.consumer.run(crate::queues::sum).await.unwrap(), 0);
}

#[tokio::test]
async fn a_frame_that_does_not_fit_the_state_is_the_senders_violation() {
    for (frame, detail) in [
        (Some(r#"{"label":"Nope"}"#), "it sent Nope while Consumer expected Item from Producer or"),
        (Some(r#"{"label":"Item","payload":"1"}"#), "its payload does not fit Item(u64)"),
        (Some(r#"{"label":"Item"}"#), "its payload does not fit Item(u64)"),
        (None, "it finished while Consumer expected"),
    ] {
        let [mut theirs, ours] = memory::session([producer::ROLE, consumer::ROLE]);
        if let Some(frame) = frame {
            let frame: Frame = serde_json::from_str(frame).unwrap();
            theirs.send(consumer::ROLE, frame).await.unwrap();
        }
        theirs.finish().await.unwrap();
        let consumer = consumer::Endpoint::connect(ours).await.unwrap();
        let error = consumer.run(crate::queues::sum).await.unwrap_err();
        assert_eq!((&*error.failure().role, error.failure().cause), ("Producer", Cause::Violation));
        assert!(error.failure().detail.starts_with(detail), "{error}");
    }
}
