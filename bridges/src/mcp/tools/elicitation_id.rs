//! Removes `elicitationId`, which 2026-07-28 does not have and rmcp always serializes.
//!
//! Only that revision has `inputRequests`. There the bridge leaves the id empty.

use std::borrow::Cow;

use axum::body::Body;
use bytes::Bytes;
use futures_util::TryStreamExt;
use rmcp::model::{
    ClientNotification, ClientRequest, CustomResult, ProtocolVersion, ServerConfig, ServerResult,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, Service};
use serde_json::{Value, json};

fn remove_ids(result: &mut Value) {
    let requests = result.get_mut("inputRequests").and_then(Value::as_object_mut);
    for request in requests.into_iter().flat_map(|requests| requests.values_mut()) {
        if let Some(params) = request.get_mut("params").and_then(Value::as_object_mut) {
            params.remove("elicitationId");
        }
    }
}

/// For HTTP, where rmcp accepts no wrapped service. Each chunk is one JSON response or one event.
pub(super) fn filter_body(body: Body) -> Body {
    let filter_chunk = |chunk: &Bytes| {
        let text =
            str::from_utf8(chunk).ok().filter(|text| text.contains(r#""elicitationId":"""#))?;
        let (start, end) = (text.find('{')?, text.rfind('}')? + 1);
        let mut response: Value = serde_json::from_str(text.get(start..end)?).ok()?;
        remove_ids(
            response.get_mut("result").filter(|result| result["inputRequests"].is_object())?,
        );
        Some(Bytes::from(format!("{}{response}{}", &text[..start], &text[end..])))
    };
    let chunks = body.into_data_stream();
    Body::from_stream(chunks.map_ok(move |chunk| filter_chunk(&chunk).unwrap_or(chunk)))
}

/// For stdio.
pub(super) struct FilteredService<S>(pub S);

impl<S: Service<RoleServer>> Service<RoleServer> for FilteredService<S> {
    async fn handle_request(
        &self,
        request: ClientRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<ServerResult, ErrorData> {
        let result = self.0.handle_request(request, context).await?;
        if !matches!(result, ServerResult::InputRequiredResult(_) | ServerResult::GetTaskResult(_))
        {
            return Ok(result);
        }
        let mut result = json!(result);
        remove_ids(&mut result);
        Ok(ServerResult::CustomResult(CustomResult(result)))
    }

    async fn handle_notification(
        &self,
        notification: ClientNotification,
        context: NotificationContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.0.handle_notification(notification, context).await
    }

    fn get_info(&self) -> ServerConfig {
        self.0.get_info()
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        self.0.supported_protocol_versions()
    }
}
