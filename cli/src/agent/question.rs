//! Questions whose text or answer is in a data part.

use a2a_forge::v1::{Message, Part, Task};
use serde_json::{Value, json};

fn get_data(task: &Task) -> Option<Value> {
    task.answer_message()
        .filter(|_| task.state().is_interrupted())
        .and_then(Message::data)?
        .parse()
        .ok()
}

/// The text of a question that Google ADK asks with only a data part.
pub fn get_data_text(part: &Part) -> Option<String> {
    let data: Value = part.as_data()?.parse().ok()?;
    let text = data["args"]["message"].as_str().filter(|_| data["name"] == "adk_request_input");
    text.map(String::from)
}

/// The id of the one interrupt that a Strands agent waits on. Such an agent rejects a text answer.
pub fn get_interrupt_id(task: &Task) -> Option<String> {
    let data = get_data(task)?;
    let [interrupt] = data["interrupts"].as_array()?.as_slice() else { return None };
    interrupt["interruptId"].as_str().map(String::from)
}

pub fn create_interrupt_response(interrupt_id: &str, text: &str) -> String {
    json!({"interruptResponse": {"interruptId": interrupt_id, "response": text}}).to_string()
}

/// A placeholder for the answer, if the question asks for data and not for text.
pub fn get_answer_template(task: &Task) -> Option<String> {
    let data = get_data(task)?;
    if data.get("interrupts").is_some() {
        let id = get_interrupt_id(task);
        Some(create_interrupt_response(id.as_deref().unwrap_or("ID"), "TEXT"))
    } else if data.get("actions").is_some() {
        Some(r#"{"action": "ACTION"}"#.into())
    } else {
        data.get("eventType").or(data.get("requestedSchema")).map(|_| "JSON".into())
    }
}
