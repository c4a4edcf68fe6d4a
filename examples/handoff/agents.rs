//! The code of each role. It is the same in one process and over any transport.

use mpst::runtime::RoleError;

use crate::protocols::handoff::lead::DoneOrFailed;
use crate::protocols::handoff::messages::{Memory, Task};
use crate::protocols::handoff::source::AcknowledgeOrDecline;
use crate::protocols::handoff::{lead, source, target};

/// Gives out `task`, and reports who ended up with it.
pub async fn lead(s: lead::Start<'_>, task: Task) -> Result<(String, lead::End<'_>), RoleError> {
    let (owner, (note, end)) = match s.send_task(task).await?.recv().await? {
        DoneOrFailed::Done(s) => ("Target", s.recv_progress().await?),
        DoneOrFailed::Failed(s) => ("Source", s.recv_progress().await?),
    };
    Ok((format!("{owner} owns it: {note}"), end))
}

/// Offers its task to Target, and carries on itself if that is declined.
pub async fn source(s: source::Start<'_>) -> Result<((), source::End<'_>), RoleError> {
    let (task, s) = s.recv_task().await?;
    let end = match s.send_offer(task.goal.clone()).await?.recv().await? {
        AcknowledgeOrDecline::Acknowledge(s) => {
            let memory = Memory { task, notes: vec!["the customer has a receipt".into()] };
            s.send_transfer(memory).await?.recv_confirm().await?.send_done().await?
        }
        AcknowledgeOrDecline::Decline(reason, s) => {
            s.send_failed().await?.send_progress(format!("carrying on, as {reason}")).await?
        }
    };
    Ok(((), end))
}

/// Takes over refunds, and nothing else.
pub async fn target(s: target::Start<'_>) -> Result<((), target::End<'_>), RoleError> {
    let (goal, s) = s.recv_offer().await?;
    if !goal.starts_with("refund") {
        return Ok(((), s.send_decline("Target handles only refunds".into()).await?));
    }
    let (memory, s) = s.send_acknowledge().await?.recv_transfer().await?;
    let note = format!("refunding, as {}", memory.notes.join(" and "));
    Ok(((), s.send_confirm().await?.send_progress(note).await?))
}
