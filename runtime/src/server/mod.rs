#![doc = include_str!("guide.md")]

mod answer;
mod backend;
mod builder;
mod card;
mod context;
mod engine;
mod feed;
mod form;
mod handler;
mod http;
mod limits;
mod listener;
mod push;
mod socket;
mod stop;
mod store;

pub use self::http::Endpoint;
pub use backend::{Admission, Backend, Cancellation, Job, Remote};
pub use builder::{ServeError, Server};
pub use context::{Chunks, TaskContext};
pub use handler::Handler;
pub use limits::Limits;
pub use listener::{Listening, termination};
pub use push::Push;
pub use stop::Stop;
pub use store::{MemoryStore, Store, StoreError};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/production.md")]
struct Production;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/push.md")]
struct Pushing;
