//! The client: against scripted agents that misbehave, and against our own server.

mod credentials;
mod discovery;
mod lenient;
mod mock;
mod outcomes;
mod quirks;
mod replies;
mod resends;
mod served;
mod streams;
