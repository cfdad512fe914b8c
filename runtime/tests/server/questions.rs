//! Typed questions.

use a2a_forge::{Skill, payload};
use a2a_forge_runtime::{Binding, Handler, Server, Stop, TaskContext};
use serde_json::{Value, json};

use crate::peer::{answer, message, on_every_binding, serve, state, text, with};
use crate::stores::Place;

on_every_binding!(questions_are_asked_in_sequence_and_their_answers_validated);

#[payload]
enum Seating {
    Inside,
    /// On the terrace
    Outside,
}

#[payload]
enum Diet {
    Vegan,
    Halal,
}

#[payload]
struct Party {
    /// How many people come.
    #[schemars(range(min = 1, max = 12))]
    guests: u8,
    #[schemars(email)]
    contact: Option<String>,
    seating: Option<Seating>,
    #[serde(default)]
    diets: Vec<Diet>,
}

#[payload]
struct Group {
    subgroups: Vec<Group>,
}

/// Books a table.
#[derive(Skill)]
#[skill(tags = ["test"])]
struct Book;

impl Handler for Book {
    async fn run(&self, request: String, task: &TaskContext) -> Result<String, Stop> {
        match request.as_str() {
            "group" => return Ok(task.ask::<Group>("Which groups?")?.subgroups.len().to_string()),
            "diet" => return Ok(json!(task.ask::<Diet>("Which diet?")?).to_string()),
            _ => {}
        }
        let party: Party = task.ask("Who is coming?")?;
        task.progress("Looking for a table.").await?;
        let name: String = task.ask("In whose name?")?;
        let is_confirmed: bool = task.ask("Book it?")?;
        Ok(format!("{} {name} {is_confirmed}", party.guests))
    }
}

fn answer_with_data(task: &Value, data: Value) -> Value {
    with(answer(task, ""), "/message/parts", json!([{"data": data}]))
}

fn get_requested_schema(task: &Value) -> &Value {
    let parts = task["status"]["message"]["parts"].as_array().unwrap();
    &parts.last().unwrap()["data"]["requestedSchema"]
}

async fn questions_are_asked_in_sequence_and_their_answers_validated(binding: Binding) {
    let (_server, peer) = serve(Server::new(Book).store(Place::new().open()), binding).await;
    let task = peer.task(message("Go.")).await;
    let question = task["status"]["message"]["parts"].as_array().unwrap();
    for (invalid, cause) in [
        (answer_with_data(&task, json!({"guests": 13})), "data.guests: the value is greater than"),
        (answer_with_data(&task, json!({"guests": 2, "contact": "me"})), "(format)"),
        (answer_with_data(&task, json!([2])), "(type)"),
        (answer(&task, r#"{"guests": 0}"#), "(minimum)"),
        (answer(&task, "two"), "(syntax)"),
    ] {
        let task = peer.task(invalid).await;
        assert_eq!(state(&task), "INPUT_REQUIRED");
        assert!(text(&task["status"]["message"]).contains(cause), "{task}");
        assert_eq!(task["status"]["message"]["parts"].as_array().unwrap()[1..], question[..]);
    }
    for (valid, next_question) in [
        (answer_with_data(&task, json!({"guests": 2.0})), "In whose name?"),
        (answer_with_data(&task, json!({"answer": "Ada"})), "Book it?"),
    ] {
        assert_eq!(text(&peer.task(valid).await["status"]["message"]), next_question);
    }
    assert_eq!(state(&peer.task(answer(&task, "perhaps")).await), "INPUT_REQUIRED");
    let yes = if binding == Binding::JsonRpc { "Yes" } else { r#"{"answer": true}"# };
    assert_eq!(text(&peer.task(answer(&task, yes)).await["artifacts"][0]), "2 Ada true");
}

#[tokio::test]
async fn the_requested_schema_is_an_mcp_form_where_the_type_allows() {
    let (_server, peer) =
        serve(Server::new(Book).store(Place::new().open()), Binding::JsonRpc).await;
    let diet = json!({"type": "string", "enum": ["Vegan", "Halal"]});
    let expected = json!({"title": "Party", "type": "object", "required": ["guests"], "properties": {
        "guests": {"type": "integer", "description": "How many people come.", "minimum": 1, "maximum": 12},
        "contact": {"type": "string", "format": "email"},
        "seating": {"type": "string", "oneOf": [
            {"const": "Inside", "title": "Inside"}, {"const": "Outside", "title": "On the terrace"},
        ]},
        "diets": {"type": "array", "items": diet, "default": []},
    }});
    assert_eq!(*get_requested_schema(&peer.task(message("Go.")).await), expected);

    let task = peer.task(message("diet")).await;
    let expected =
        json!({"type": "object", "required": ["answer"], "properties": {"answer": diet}});
    assert_eq!(*get_requested_schema(&task), expected);
    assert_eq!(text(&peer.task(answer(&task, "Vegan")).await["artifacts"][0]), r#""Vegan""#);

    let task = peer.task(message("group")).await;
    assert_eq!(get_requested_schema(&task)["properties"]["subgroups"]["items"]["$ref"], "#");
    let groups = answer(&task, r#"{"subgroups": [{"subgroups": []}]}"#);
    assert_eq!(text(&peer.task(groups).await["artifacts"][0]), "1");
}
