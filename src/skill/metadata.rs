//! The typed value of an extension in `metadata`.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::PayloadError;
use super::payload::{key, read_json};
use crate::v1::Message;
use crate::{Json, Metadata};

/// What an extension keeps in `metadata`, under its URI.
///
/// `a2a-forge-bindgen` implements it from the extension's JSON Schema.
pub trait ExtensionData: Serialize + DeserializeOwned {
    /// The extension's URI.
    const URI: &'static str;

    /// The value in the `metadata` of a message, task, artifact or request, if it has one.
    ///
    /// # Errors
    ///
    /// If the value does not fit the type.
    fn get(metadata: &Option<Metadata>) -> Result<Option<Self>, PayloadError> {
        let json = metadata.as_ref().and_then(|metadata| metadata.get(Self::URI));
        json.map(|json| read_json(json.as_str(), || [key("metadata"), key(Self::URI)])).transpose()
    }

    /// Puts the value into `metadata`, and leaves the other keys alone.
    ///
    /// # Errors
    ///
    /// If the value has no JSON form.
    fn set(&self, metadata: &mut Option<Metadata>) -> Result<(), PayloadError> {
        let json = Json::new(self).map_err(|error| PayloadError::Unwritable(error.to_string()))?;
        metadata.get_or_insert_default().insert(Self::URI, json);
        Ok(())
    }

    /// Puts the value into a message's `metadata`, and lists the extension in its `extensions`.
    ///
    /// # Errors
    ///
    /// If the value has no JSON form.
    fn attach(&self, message: &mut Message) -> Result<(), PayloadError> {
        self.set(&mut message.metadata)?;
        if !message.extensions.iter().any(|uri| uri == Self::URI) {
            message.extensions.push(Self::URI.into());
        }
        Ok(())
    }
}
