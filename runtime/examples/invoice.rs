//! An agent of two skills: one with typed input that asks a question, and one that streams.
//!
//! It listens at the address in its first argument, or else at `127.0.0.1:8080`. Send it
//!
//! ```sh
//! curl http://127.0.0.1:8080/message:send -H 'A2A-Version: 1.0' --json '{"message": {
//!     "messageId": "1", "role": "ROLE_USER", "metadata": {"skillId": "reconcile-invoice"},
//!     "parts": [{"data": {"order": "PO-7781", "totalCents": 125000}}]}}'
//! ```
//!
//! and then a text part `yes` or `no`, with the `taskId` of the reply and a new `messageId`.

use std::collections::HashMap;

use a2a_forge::{Agent, Skill, payload};
use a2a_forge_runtime::{Handler, ServeError, Server, Stop, TaskContext};

#[payload]
#[serde(rename_all = "camelCase")]
struct Invoice {
    /// The number of the purchase order.
    order: String,
    #[schemars(range(min = 1))]
    total_cents: u32,
}

#[payload]
#[serde(rename_all = "camelCase")]
struct Verdict {
    is_approved: bool,
    /// How much more the invoice asks for than was ordered.
    variance_cents: i64,
}

/// Compares one supplier invoice with its purchase order, and asks before it approves a variance.
#[derive(Skill)]
#[skill(tags = ["finance"], input = Invoice, output = Verdict)]
#[skill(example = r#"{"order": "PO-7781", "totalCents": 125000}"#)]
struct ReconcileInvoice {
    ordered_cents: HashMap<String, u32>,
}

impl Handler for ReconcileInvoice {
    async fn run(&self, invoice: Invoice, task: &TaskContext) -> Result<Verdict, Stop> {
        let Some(&ordered) = self.ordered_cents.get(&invoice.order) else {
            return Err(Stop::reject("There is no such purchase order."));
        };
        let variance_cents = i64::from(invoice.total_cents) - i64::from(ordered);
        let answer = task.answer().map(|answer| answer.text().trim().to_lowercase());
        let is_approved = match answer.as_deref() {
            _ if variance_cents <= 0 => true,
            Some("yes") => true,
            Some("no") => false,
            _ => {
                let question = format!("It is {variance_cents} cents over. Approve it: yes or no?");
                return Err(Stop::ask(question));
            }
        };
        Ok(Verdict { is_approved, variance_cents })
    }
}

/// Explains when an invoice is approved.
#[derive(Skill)]
#[skill(tags = ["finance"], example = "Why was my invoice held?")]
struct ExplainPolicy;

impl Handler for ExplainPolicy {
    async fn run(&self, _question: String, task: &TaskContext) -> Result<String, Stop> {
        let mut policy = task.chunks("policy");
        policy.send("An invoice within its purchase order is approved at once. ").await?;
        policy.finish("Any other needs your yes.").await?;
        Ok(String::new())
    }
}

/// Matches supplier invoices against purchase orders.
#[derive(Agent)]
struct InvoiceAgent {
    reconcile: ReconcileInvoice,
    #[agent(default)]
    explain: ExplainPolicy,
}

#[tokio::main]
async fn main() -> Result<(), ServeError> {
    let ordered_cents = HashMap::from([("PO-7781".to_owned(), 120_000)]);
    let agent =
        InvoiceAgent { reconcile: ReconcileInvoice { ordered_cents }, explain: ExplainPolicy };

    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:8080".into());
    let server = Server::new(agent).bind(address).await?;
    println!("Listening at {}", server.url());
    server.run().await
}
