//! What the derives put on a card.

use a2a_forge::skill::{CardBuilder, CardError, SchemaSource, TypedSkills};
use a2a_forge::v1::{AgentCard, SecurityScheme};
use a2a_forge::{Agent, Skill};
use serde_json::json;

use crate::invoices::*;

const INPUT: &str = "application/vnd.reconcile-invoice.input.v1+json";
const OUTPUT: &str = "application/vnd.reconcile-invoice.output.v1+json";

fn hosted<A: Agent>() -> CardBuilder {
    A::card().interface("JSONRPC", "https://agent.example.com")
}

fn card() -> AgentCard {
    let bearer = SecurityScheme::from_json(r#"{"httpAuthSecurityScheme":{"scheme":"Bearer"}}"#);
    hosted::<InvoiceAgent>().security_scheme("bearer", bearer.unwrap()).build().unwrap()
}

#[test]
fn skills_are_described_by_their_names_comments_and_attributes() {
    let card = serde_json::to_value(card()).unwrap();
    assert_eq!(card["name"], "Invoice Agent");
    assert_eq!(card["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(card["securityRequirements"], json!([{"schemes": {"bearer": {}}}]));
    let expected = json!([
        {
            "id": "reconcile-invoice",
            "name": "Reconcile Invoice",
            "description": "Compares one supplier invoice with its purchase order.\n\n\
                It checks:\n- quantities\n- prices",
            "tags": ["finance"],
            "examples": ["Reconcile INV-1.", "Check INV-2."],
            "inputModes": [INPUT, "application/json"],
            "outputModes": [OUTPUT, "application/json"],
            "securityRequirements": [{"schemes": {"bearer": {"list": ["invoices:read"]}}}],
        },
        {
            "id": "explain",
            "name": "Explain",
            "description": "Explains.",
            "tags": ["a", "b"],
            "inputModes": ["text/plain"],
            "outputModes": ["text/plain"],
        },
        {
            "id": "read-scan",
            "name": "Read Scan",
            "description": "Reads a scan.",
            "tags": ["ocr"],
            "examples": ["One.", "Two."],
            "inputModes": ["image/*"],
            "outputModes": ["application/vnd.read-scan.output.v1+json", "application/json"],
        },
    ]);
    assert_eq!(card["skills"], expected);
}

#[test]
fn the_published_schemas_fit_the_payloads() {
    let typed = TypedSkills::from_card(&AgentCard::from_json(card().to_json()).unwrap()).unwrap();
    assert_eq!(typed.warnings(), []);
    let entry = typed.skill("reconcile-invoice").unwrap();
    assert_eq!((&*entry.input_mode, entry.output_mode.as_deref()), (INPUT, Some(OUTPUT)));

    let fits = |media_type, value| match &typed.schema(media_type).unwrap().source {
        SchemaSource::Inline(schema) => jsonschema::is_valid(schema, &value),
        other => panic!("{other:?}"),
    };
    assert!(fits(INPUT, json!({"invoiceId": "a"})));
    assert!(!fits(INPUT, json!({"invoiceId": "a", "lines": [{"quantity": -1, "price": 1}]})));
    assert!(fits(OUTPUT, json!(Verdict::Variance { cents: 3 })));
    // As an output, the same type always has its defaulted field.
    assert!(!fits("application/vnd.read-scan.output.v1+json", json!({"invoiceId": "a"})));
}

#[test]
fn a_lone_skill_is_an_agent() {
    let card = hosted::<ExplainVariance>().build().unwrap();
    assert_eq!((&*card.name, &*card.description), ("Explain", "Explains."));
    assert_eq!(card.skills, [ExplainVariance::descriptor()]);
    assert_eq!(card.capabilities.unwrap().extensions, []);
}

#[test]
fn a_card_that_would_be_wrong_is_refused() {
    let no_interface = ExplainVariance::card().build().unwrap_err();
    assert!(no_interface.to_string().contains("$.supportedInterfaces"), "{no_interface}");
    let no_scheme = hosted::<InvoiceAgent>().build();
    assert!(
        matches!(no_scheme, Err(CardError::ScopesWithoutScheme(id)) if id == "reconcile-invoice")
    );
}

#[test]
fn a_media_type_stands_for_one_rust_type() {
    /// Converts.
    #[derive(Skill)]
    #[skill(tags = ["a"], input = I, output = O)]
    #[skill(input_media_type = "application/x+json", output_media_type = "application/x+json")]
    struct Convert<I, O>(std::marker::PhantomData<(I, O)>);

    let card = hosted::<Convert<Request, Request>>().build().unwrap();
    assert_eq!(TypedSkills::from_card(&card).unwrap().schemas().len(), 1);
    let refused = hosted::<Convert<Request, Verdict>>().build();
    assert!(matches!(refused, Err(CardError::TypedSkills(_))));
}
