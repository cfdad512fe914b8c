//! The typed call: an order comes in, and its receipt goes out.

use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Order {
    #[cfg_attr(feature = "schemars", schemars(email))]
    pub customer: String,
    #[cfg_attr(feature = "schemars", schemars(pattern("^[A-Z]{3}$")))]
    pub currency: String,
    #[cfg_attr(feature = "schemars", schemars(length(min = 1)))]
    pub lines: Vec<OrderLine>,
}

#[derive(Deserialize, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OrderLine {
    #[cfg_attr(feature = "schemars", schemars(pattern("^[A-Z]+-[0-9]+$")))]
    pub sku: String,
    #[cfg_attr(feature = "schemars", schemars(length(max = 200)))]
    pub description: String,
    #[cfg_attr(feature = "schemars", schemars(range(min = 1)))]
    pub quantity: u32,
    pub unit_cents: u32,
    pub discount: Option<f64>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub total_cents: u64,
    pub lines: Vec<ReceiptLine>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct ReceiptLine {
    pub sku: String,
    pub cents: u64,
}

pub fn price_order(order: Order) -> Receipt {
    let price_line = |line: OrderLine| {
        let gross = f64::from(line.quantity) * f64::from(line.unit_cents);
        ReceiptLine { sku: line.sku, cents: (gross * (1.0 - line.discount.unwrap_or(0.0))) as u64 }
    };
    let lines: Vec<_> = order.lines.into_iter().map(price_line).collect();
    Receipt { total_cents: lines.iter().map(|line| line.cents).sum(), lines }
}
