use a2a_forge::v1::{Message, Part, TaskPushNotificationConfig, TaskState};
use a2a_forge::{Document, Json};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// Reads through serde, with no need for a bound that depends on features.
pub fn read<D: Document>(json: &str) -> serde_json::Result<D> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let document = a2a_forge::wire::serde::deserialize(&mut deserializer)?;
    deserializer.end().map(|()| document)
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
struct Logged {
    level: u8,
    #[serde(flatten)]
    message: Message,
}

#[derive(Debug, PartialEq, Deserialize, Serialize)]
#[serde(tag = "type")]
enum Tagged {
    Part(Part),
    State { state: TaskState },
}

#[test]
fn messages_work_flattened_and_tagged() {
    let message = Message::user(Part::data(&json!({ "n": [u64::MAX, -1, 0.5, null] })).unwrap());
    let logged = Logged { level: 3, message };
    let text = serde_json::to_string(&logged).unwrap();
    assert!(text.starts_with(r#"{"level":3,"messageId":"#), "{text}");
    assert_eq!(serde_json::from_str::<Logged>(&text).unwrap(), logged);

    for tagged in [Tagged::Part(Json::NULL.into()), Tagged::State { state: TaskState::Working }] {
        assert_eq!(
            serde_json::from_str::<Tagged>(&serde_json::to_string(&tagged).unwrap()).unwrap(),
            tagged
        );
    }
}

#[test]
fn an_error_has_a_path_and_quotes_no_value() {
    let error =
        serde_json::from_str::<TaskPushNotificationConfig>(r#"{"authentication":"hunter2"}"#)
            .unwrap_err();
    assert_eq!(
        error.to_string(),
        "$.authentication: expected an object, found a string at line 1 column 27"
    );
}

#[test]
fn numbers_are_read_as_serde_json_gives_them_with_arbitrary_precision() {
    let number = |text| format!(r#"{{"$serde_json::private::Number":"{text}"}}"#);
    let part: Part = serde_json::from_str(&format!(r#"{{"data":[{}]}}"#, number("1.10"))).unwrap();
    assert_eq!(part.as_data().unwrap().as_str(), "[1.10]");
    assert_eq!(serde_json::from_str::<TaskState>(&number("3")).unwrap(), TaskState::Completed);
    assert!(serde_json::from_str::<Json>(&number("[]")).is_err());
}
