//! The types of A2A 0.3, generated from its JSON Schema.

#![allow(missing_docs, reason = "upstream's descriptions are not ours to publish")]

use std::fmt;

use crate::Secret;

include!("../../generated/legacy/types.rs");

impl fmt::Debug for PushNotificationConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PushNotificationConfig")
            .field("id", &self.id)
            .field("url", &self.url)
            .field("token", &self.token.as_deref().map(Secret::from))
            .field("authentication", &self.authentication)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for PushNotificationAuthenticationInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PushNotificationAuthenticationInfo")
            .field("schemes", &self.schemes)
            .field("credentials", &self.credentials.as_deref().map(Secret::from))
            .finish_non_exhaustive()
    }
}
