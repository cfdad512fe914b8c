//! Seeded properties of every generated message, held against independent implementations.

mod arbitrary;
mod grpc;
mod mutations;
mod properties;
mod protobuf;

use a2a_forge::Document;
use a2a_forge::schemars::{JsonSchema, Schema, SchemaGenerator};
use prost_reflect::{DescriptorPool, MessageDescriptor};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// One generated type, with its codecs as plain functions, so that each property compiles once.
/// A message passes between them as its JSON.
struct Subject {
    descriptor: MessageDescriptor,
    /// Our JSON Schema for the whole proto.
    document: &'static str,
    schema: fn() -> Schema,
    is_valid: fn(&[u8]) -> bool,
    json_to_json: Convert,
    json_to_protobuf: Convert,
    protobuf_to_json: Convert,
    protobuf_to_protobuf: Convert,
    serde_to_json: Convert,
    json_to_serde: Convert,
}

type Convert = fn(&[u8]) -> Result<Vec<u8>, Box<dyn std::error::Error>>;

fn subject<D>(pool: &DescriptorPool, document: &'static str) -> Subject
where
    D: Document + prost::Name + Serialize + DeserializeOwned + JsonSchema,
{
    Subject {
        descriptor: pool.get_message_by_name(&D::full_name()).unwrap(),
        document,
        schema: || SchemaGenerator::default().into_root_schema_for::<D>(),
        is_valid: |json| D::from_json(json).unwrap().validate().is_ok(),
        json_to_json: |json| Ok(D::from_json(json)?.to_json()),
        json_to_protobuf: |json| {
            let message = D::from_json(json)?;
            let bytes = message.encode_to_vec();
            assert_eq!(message.encoded_len(), bytes.len());
            Ok(bytes)
        },
        protobuf_to_json: |bytes| Ok(D::decode(bytes)?.to_json()),
        protobuf_to_protobuf: |bytes| Ok(D::decode(bytes)?.encode_to_vec()),
        serde_to_json: |json| Ok(serde_json::from_slice::<D>(json)?.to_json()),
        json_to_serde: |json| Ok(serde_json::to_vec(&D::from_json(json)?)?),
    }
}

/// Every message of A2A and of `everything.proto`.
fn subjects() -> Vec<Subject> {
    let mut subjects = Vec::new();
    let mut pool = DescriptorPool::decode(a2a_forge_oracle::a2a::DESCRIPTORS).unwrap();
    let mut document = include_str!("../../../../generated/a2a.schema.json");
    macro_rules! add {
            ($($type:ty),*) => { subjects.extend([$(subject::<$type>(&pool, document)),*]) };
        }
    a2a_forge::for_each_message!(add);
    pool = DescriptorPool::decode(a2a_forge_oracle::everything::DESCRIPTORS).unwrap();
    document = a2a_forge_oracle::EVERYTHING_SCHEMA;
    a2a_forge_oracle::for_each_message!(add);
    subjects
}

impl Subject {
    /// What stock prost writes after it has read these bytes.
    fn through_stock_prost(&self, bytes: &[u8]) -> Result<Vec<u8>, prost::DecodeError> {
        let mut all =
            a2a_forge_oracle::a2a::STOCK.iter().chain(a2a_forge_oracle::everything::STOCK);
        match all.find(|(name, _)| *name == self.descriptor.full_name()) {
            Some((_, rewrite)) => rewrite(bytes),
            None => {
                assert_eq!(self.descriptor.name(), "Empty");
                <() as prost::Message>::decode(bytes).map(|()| Vec::new())
            }
        }
    }
}
