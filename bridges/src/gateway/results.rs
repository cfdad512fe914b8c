//! The results of a run that its events do not carry.

use a2a_forge::openwop::project;
use a2a_forge::v1::{Part, StreamResponse, TaskArtifactUpdateEvent};
use a2a_forge_runtime::Stop;

use super::follow::{Follower, read_snapshot};
use super::host::{HostError, MAX_BYTES};

/// A larger artifact is passed by reference.
const INLINE_BYTES: usize = 1 << 20;

/// The content of an announced artifact. With none, the task's artifact only names it.
pub(super) async fn artifact(follower: &Follower<'_>, id: &str) -> Result<Vec<Part>, HostError> {
    let task = follower.task;
    let (media_type, body) = match follower.link.renewed().artifact(task.id(), id).await {
        // A bare 404 is a proxy's, whose host may be back.
        Err(error) if error.is_withheld() && (error.is_final() || error.status() != Some(404)) => {
            tracing::warn!(task = %task.id(), "the host does not give an artifact: {error}");
            return Ok(Vec::new());
        }
        artifact => artifact?,
    };
    let is_large = body.len() > INLINE_BYTES;
    let Some((name, url)) = is_large.then(|| follower.gateway.files.locate(task, &body)).flatten()
    else {
        return Ok(project::artifact_content(&media_type, body, MAX_BYTES).unwrap_or_default());
    };
    let kept = task.keep_file(&name, body).await;
    kept.map_err(|cause| HostError::Unreachable(cause.to_string()))?;
    Ok(vec![Part::url(url).with_media_type(media_type)])
}

/// Sends the variables of a completed run that the configuration names as its results.
pub(super) async fn send_variables(follower: &mut Follower<'_>) -> Result<(), Stop> {
    let (gateway, task) = (follower.gateway, follower.task);
    let skill = gateway.skills.iter().find(|skill| skill.id() == task.skill().as_str());
    let Some(names) = skill.map(|it| &it.output_variables).filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    let artifacts = loop {
        let snapshot = follower.link.renewed().snapshot(task.id()).await;
        match snapshot.and_then(|it| Ok(read_snapshot(&it)?.variables(names))) {
            Ok(artifacts) => break artifacts?,
            Err(HostError::TooLarge) => return Err(Stop::fail("The run's result is too large.")),
            Err(error) => follower.outwait(error).await?,
        }
    };
    // A node may set a variable that its workflow does not declare, so start-up cannot check them.
    for name in names.iter().filter(|name| artifacts.iter().all(|it| it.name != **name)) {
        let (task, workflow) = (task.id(), task.skill());
        tracing::warn!(%task, %workflow, "the run did not set {name:?} of `output_variables`");
    }
    // A turn that is run again may have sent them.
    let known = &task.snapshot().artifacts;
    let new = artifacts
        .into_iter()
        .filter(|it| known.iter().all(|old| old.artifact_id != it.artifact_id));
    let updates =
        new.map(|it| TaskArtifactUpdateEvent { artifact: Some(it), ..Default::default() });
    task.checkpoint(&follower.place, updates.map(StreamResponse::from).collect()).await
}
