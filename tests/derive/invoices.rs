//! The agent that the other modules try.

use a2a_forge::{Agent, Skill, payload};

#[payload]
#[derive(Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub invoice_id: String,
    #[serde(default)]
    pub lines: Vec<Line>,
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub quantity: u32,
    pub price: f64,
}

#[payload]
#[derive(Clone, Debug, PartialEq)]
#[serde(tag = "kind")]
pub enum Verdict {
    Match,
    Variance { cents: i64 },
}

/// Compares one supplier invoice
/// with its purchase order.
///
/// It checks:
/// - quantities
/// - prices
///
/// # Notes
///
/// These are not for callers.
#[derive(Skill)]
#[skill(tags = ["finance"], example = "Reconcile INV-1.", input = Request, output = Verdict)]
#[skill(example = "Check INV-2.", scopes = ["invoices:read"])]
pub struct ReconcileInvoice;

/// Not this.
#[derive(Skill)]
#[skill(id = "explain", name = "Explain", description = "Explains.", tags = ["a", "b"])]
pub struct ExplainVariance;

#[doc = concat!("Reads ", "a scan.")]
#[derive(Skill)]
#[skill(tags = ["ocr"], examples = ["One.", "Two."], input_modes = ["image/*"], output = Request)]
pub struct ReadScan;

/// Matches supplier invoices against purchase orders.
#[derive(Agent)]
pub struct InvoiceAgent {
    pub reconcile: ReconcileInvoice,
    #[agent(skip)]
    pub _calls: u32,
    #[agent(default)]
    pub explain: ExplainVariance,
    pub scan: ReadScan,
}
