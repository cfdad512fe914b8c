//! The server, as callers meet it on loopback. They use no part of this crate's client.

mod agent;
mod backends;
mod card;
mod checklist;
mod contracts;
mod durability;
mod identity;
mod legacy;
mod lifecycle;
mod lists;
mod load;
mod peer;
mod postgres;
mod push;
mod questions;
mod refusals;
mod serving;
mod skills;
mod stores;
mod streams;
mod tasks;
