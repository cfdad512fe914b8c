//! An agent with nested, enum, optional and recursive payloads.

#![allow(missing_docs)]

use std::collections::BTreeMap;

use a2a_forge::{Agent, Json, Skill, payload};

#[payload]
#[derive(Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    /// What to pack.
    pub parcel: Parcel,
    pub ship_to: Option<Destination>,
    pub priority: Priority,
    pub budget: Money,
    pub labels: BTreeMap<String, (u8, bool)>,
    pub notes: Json,
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
pub enum Parcel {
    Empty,
    Item { sku: String, grams: u64 },
    Wrapped(Box<Parcel>),
    Crate(Vec<Parcel>),
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
#[serde(untagged)]
pub enum Destination {
    Locker(u32),
    Street { line: String, floor: Option<i8> },
}

#[payload]
#[derive(Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Priority {
    /// By tomorrow.
    NextDay,
    Standard,
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
pub struct Money {
    pub cents: i64,
    pub rate: f64,
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Outcome {
    Shipped(Money),
    Split {
        first: Box<Outcome>,
        rest: Option<Box<Outcome>>,
    },
    Held {
        #[serde(flatten)]
        reason: Reason,
    },
    Lost,
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
#[serde(tag = "why", content = "detail")]
pub enum Reason {
    Customs(Money),
    Weather,
}

/// Ships an order.
#[derive(Skill)]
#[skill(tags = ["shipping"], input = Order, output = Outcome)]
pub struct Ship;

/// Prices parcels.
#[derive(Skill)]
#[skill(tags = ["shipping"], input = Vec<Parcel>, output = Money)]
pub struct Quote;

/// Says what a description would cost.
#[derive(Skill)]
#[skill(tags = ["shipping"], output = Money)]
pub struct Estimate;

/// Prints a label.
#[derive(Skill)]
#[skill(tags = ["shipping"], output_modes = ["application/pdf"])]
pub struct PrintLabel;

/// Packs and ships.
#[derive(Agent)]
pub struct Warehouse(Ship, Quote, Estimate, PrintLabel);
