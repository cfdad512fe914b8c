//! What the targets share.

use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MessageDescriptor};

/// Runs a generic check for the messages from which all the others can be reached.
#[macro_export]
macro_rules! for_each_root {
    ($check:ident, $input:expr) => {{
        use a2a_forge::v1;
        $check::<v1::SendMessageRequest>($input);
        $check::<v1::StreamResponse>($input);
        $check::<v1::AgentCard>($input);
    }};
}

/// The message as prost-reflect knows it.
pub fn descriptor<M: prost::Name>() -> MessageDescriptor {
    static POOL: LazyLock<DescriptorPool> =
        LazyLock::new(|| DescriptorPool::decode(a2a_forge_oracle::a2a::DESCRIPTORS).unwrap());
    POOL.get_message_by_name(&M::full_name()).unwrap()
}
