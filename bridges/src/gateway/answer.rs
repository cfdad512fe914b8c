//! Taking a stored answer to the host: at least once, and never to a later wait.

use a2a_forge::openwop::project::HostDocument;
use a2a_forge::openwop::table;
use a2a_forge::openwop::types::RunStatus;
use a2a_forge_runtime::Stop;

use super::follow::{Follower, documents};
use super::host::HostError;

const TAKEN: &str = "The reply was taken, and the task still waits.";
const TOO_LATE: &str = "The reply was not used, since the wait had ended.";

/// Returns once the run's stream is all that is left to follow. A [`Stop`] asks again.
pub(super) async fn deliver(follower: &mut Follower<'_>) -> Result<(), Stop> {
    let task = follower.task;
    let Some(answer) = task.answer().map(|answer| &answer.message_id) else { return Ok(()) };
    if follower.place.answered.replace(answer.clone()).as_ref() == Some(answer)
        && task.attempt() > 0
    {
        return Ok(());
    }
    // The run may have moved on between the check of the answer and its storing.
    let resolve = follower.gateway.resolution(task, follower.place.projector.clone()).ok();
    let Some(resolve) = resolve.filter(|_| !follower.place.is_due) else {
        return task.progress(TOO_LATE).await;
    };
    follower.place.projector.narrow(&resolve.delivery.purposes);

    // A workflow may wait at the same node again, the task may lag behind its run, and not every
    // host honours the key. So the answer goes only while the log shows no end of its own wait.
    let (mut link, mut may_have_arrived) = (follower.link.clone(), task.attempt() > 0);
    let outcome = loop {
        if has_moved_on(follower).await? {
            return if may_have_arrived { Ok(()) } else { task.progress(TOO_LATE).await };
        }
        match link.resolve(&resolve, &task.idempotency_key()).await {
            Err(error) if !error.is_final() => follower.outwait(error).await?,
            outcome => break outcome,
        }
        (link, may_have_arrived) = (link.renewed(), true);
    };
    let waits = |status: RunStatus| table::task_state(status, None).is_interrupted();
    match outcome {
        Ok(status) if !status.is_none_or(waits) => Ok(()),
        Ok(_) if has_moved_on(follower).await? => Ok(()),
        Ok(_) => Err(follower.ask_again(TAKEN)),
        // Someone else may have been quicker.
        Err(error)
            if matches!(error.status(), Some(404 | 409 | 410))
                && has_moved_on(follower).await? =>
        {
            task.progress(TOO_LATE).await
        }
        Err(error) => {
            let code = error.code().unwrap_or("payload_too_large");
            Err(follower.ask_again(&format!("The host refused the reply: {code}.")))
        }
    }
}

/// Whether the log, as it is now, ends the wait that the task shows.
async fn has_moved_on(follower: &mut Follower<'_>) -> Result<bool, Stop> {
    loop {
        match peek(follower).await {
            Ok(has_moved_on) => return Ok(has_moved_on),
            // That much output is no sign of a run that waits.
            Err(HostError::TooLarge) => return Ok(true),
            // A host without polling says the same as one without the run.
            Err(error) if error.is_missing() => {
                match follower.link.renewed().snapshot(follower.task.id()).await {
                    Ok(_) => return Ok(false),
                    Err(error) => follower.outwait(error).await?,
                }
            }
            Err(error) if error.is_withheld() => return Ok(false),
            Err(error) => follower.outwait(error).await?,
        }
    }
}

async fn peek(follower: &Follower<'_>) -> Result<bool, HostError> {
    let mut run = follower.place.projector.clone();
    let node = run.wait().map(|wait| wait.node_id.clone());
    loop {
        let cursor = run.cursor();
        // With one event to give, a host does not wait for more.
        let after = cursor.and_then(|cursor| cursor.checked_sub(1));
        let page = follower.link.renewed().poll(follower.task.id(), after).await?;
        for document in documents(&page).map_err(HostError::unreadable)? {
            let HostDocument::Event(event) = document else { continue };
            // The follower will meet an event that cannot be read, and say so.
            if run.project(&event).is_err() || run.wait().map(|it| &it.node_id) != node.as_ref() {
                return Ok(true);
            }
        }
        if run.cursor() == cursor {
            return Ok(false);
        }
    }
}
