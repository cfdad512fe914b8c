//! What is refused when a card is built or a result is read.

use a2a_forge::skill::{Call, CardError, PayloadError};
use a2a_forge::v1::{Artifact, SecurityScheme, Task, TaskState, TaskStatus};
use a2a_forge::{Agent, Json, Skill};

/// Greets.
#[derive(Skill)]
#[skill(tags = ["talk"], scopes = ["greet"])]
struct Greet;

#[test]
fn an_interface_that_no_client_could_use_is_refused() {
    let build = |binding: &str, url: &str| {
        Greet::card()
            .security_scheme("bearer", SecurityScheme::bearer())
            .interface(binding, url)
            .build()
    };
    let url = "https://a.example";
    for (binding, url) in [(url, "JSONRPC"), ("JSON-RPC", url), ("JSONRPC", "a.example:80")] {
        assert!(matches!(build(binding, url), Err(CardError::Interface { .. })), "{binding} {url}");
    }
    for (binding, url) in [("HTTP+JSON", url), ("GRPC", "a.example:443"), (url, "wss://a.example")]
    {
        assert!(build(binding, url).is_ok(), "{binding} {url}");
    }
}

#[test]
fn a_result_without_text_is_not_read_as_empty_text() {
    let mut task = Task { status: Some(TaskStatus::new(TaskState::Completed)), ..Task::default() };
    assert_eq!(Greet::read_task(&task).as_deref(), Ok(""));
    task.artifacts.push(Artifact::new(Json::from(1)));
    assert_eq!(Greet::read_task(&task), Err(PayloadError::Missing("text/plain")));
}

#[test]
fn an_output_that_is_not_finite_is_not_written_as_null() {
    /// Divides.
    #[derive(Skill)]
    #[skill(tags = ["maths"], output = Quotient)]
    struct Divide;

    #[a2a_forge::payload]
    struct Quotient {
        value: Option<f64>,
    }

    let written = Divide::write_output(&Quotient { value: Some(f64::INFINITY) });
    assert_eq!(written, Err(PayloadError::Unwritable("JSON cannot hold NaN or infinity".into())));
}
