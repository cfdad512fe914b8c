//! The result of an operation, in each form that a binding may ask for.

#[cfg(feature = "legacy")]
use a2a_forge::legacy;
use a2a_forge::v1::{SendMessageResponse, Task};
use a2a_forge::wire::Shape;

use crate::protocol::Wire;

pub(super) trait Reply {
    fn json(&self, out: &mut Vec<u8>);

    #[cfg(feature = "legacy")]
    fn legacy(&self) -> Result<legacy::Converted<Vec<u8>>, legacy::Error>;

    #[cfg(feature = "grpc")]
    fn protobuf(&self, out: &mut Vec<u8>);
}

impl<M: Wire> Reply for M {
    fn json(&self, out: &mut Vec<u8>) {
        self.write_json(out);
    }

    #[cfg(feature = "legacy")]
    fn legacy(&self) -> Result<legacy::Converted<Vec<u8>>, legacy::Error> {
        legacy::to_json(self)
    }

    #[cfg(feature = "grpc")]
    fn protobuf(&self, out: &mut Vec<u8>) {
        self.encode_raw(out);
    }
}

/// A [`SendMessageResponse`] whose task, its first field, stays in the store and is not copied.
pub(super) struct LentTask<'a>(pub &'a Task);

impl Reply for LentTask<'_> {
    fn json(&self, out: &mut Vec<u8>) {
        for piece in ["{\"", SendMessageResponse::FIELDS[0].name, "\":"] {
            out.extend_from_slice(piece.as_bytes());
        }
        self.0.json(out);
        out.push(b'}');
    }

    /// In 0.3 the task is the result itself.
    #[cfg(feature = "legacy")]
    fn legacy(&self) -> Result<legacy::Converted<Vec<u8>>, legacy::Error> {
        self.0.legacy()
    }

    #[cfg(feature = "grpc")]
    fn protobuf(&self, out: &mut Vec<u8>) {
        a2a_forge::wire::protobuf::encode_field(1, self.0, out);
    }
}

#[cfg(test)]
mod tests {
    use a2a_forge::v1::{Message, TaskState, TaskStatus};

    use super::{LentTask, Reply, SendMessageResponse, Task};

    fn forms(reply: &impl Reply) -> [Vec<u8>; 3] {
        let (mut json, mut protobuf) = (Vec::new(), Vec::new());
        reply.json(&mut json);
        reply.protobuf(&mut protobuf);
        [json, protobuf, reply.legacy().unwrap().value]
    }

    #[test]
    fn a_lent_task_is_written_as_an_owned_one() {
        let task = Task {
            id: "t".into(),
            status: Some(TaskStatus::new(TaskState::Working)),
            history: vec![Message::user("long ".repeat(40))],
            ..Task::default()
        };
        assert_eq!(forms(&LentTask(&task)), forms(&SendMessageResponse::from(task.clone())));
    }
}
