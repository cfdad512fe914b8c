//! A2A 0.3, which is JSON-RPC with other names and shapes.

use a2a_forge::Document;
use a2a_forge::legacy::{self, Converted, LossKind};
use a2a_forge::v1::{AgentCard, ErrorKind, Operation};

use super::ClientError;
use super::interface::parse_version;
use super::transport::Transport;
use crate::A2aError;

/// The method and its parameters.
pub(super) fn request(
    operation: Operation,
    message: &impl Document,
) -> Result<(&'static str, Vec<u8>), A2aError> {
    let missing = || {
        let cause = format!("A2A 0.3 has no {}", operation.name());
        A2aError::because(ErrorKind::UnsupportedOperation, cause)
    };
    let method = operation.legacy_name().ok_or_else(missing)?;
    let params = legacy::to_json(message).map(logged);
    Ok((method, params.map_err(|cause| A2aError::invalid("", cause.to_string()))?))
}

/// Real agents mix the two versions, so what is not valid 0.3 goes to the lenient reader.
pub(super) fn read_response<M: Document>(json: &[u8]) -> Result<M, ClientError> {
    match legacy::from_json::<M>(json) {
        Ok(converted) if converted.losses.iter().any(|loss| loss.kind == LossKind::UnknownName) => {
            Ok(M::from_json_lenient(json).unwrap_or(converted.value))
        }
        Ok(converted) => Ok(logged(converted)),
        Err(cause) => M::from_json_lenient(json).map_err(|_| ClientError::invalid(cause)),
    }
}

/// `lenient` is the same document as the lenient reader returned it, without its invalid members.
#[cfg_attr(not(feature = "signing"), allow(unused_variables))]
pub(super) fn read_card(
    transport: &Transport,
    json: &[u8],
    lenient: &AgentCard,
) -> Result<AgentCard, ClientError> {
    #[cfg(feature = "signing")]
    if let Some(verifier) = &transport.settings.verifier {
        verifier.verify_legacy(json)?;
    }
    let converted = legacy::from_json::<AgentCard>(json)
        .or_else(|cause| legacy::from_json(lenient.to_json()).map_err(|_| cause));
    let mut card = converted.map(logged).map_err(ClientError::invalid)?;
    for interface in &mut card.supported_interfaces {
        if parse_version(&interface.protocol_version).is_none() {
            interface.protocol_version = legacy::VERSION.into();
        }
    }
    Ok(card)
}

fn logged<T>(Converted { value, losses }: Converted<T>) -> T {
    for loss in losses {
        tracing::debug!(%loss, "between A2A 0.3 and 1.0");
    }
    value
}
