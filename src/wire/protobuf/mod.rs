//! Protobuf on the same types as JSON.
//!
//! Generated code lists a message's fields with the [`Codec`] of each. `prost::Message` is
//! implemented on top of that, so the types work wherever prost's own do.

pub mod codec;
mod decode;
mod encode;
mod json;

pub use codec::Codec;
pub use decode::{Field, merge, merge_one};
pub use encode::{Output, encode, encode_field, encode_to_vec, encoded_len};
pub use prost::DecodeError;

/// The fields of a message in protobuf. Generated.
pub trait Fields: super::Shape {
    /// Writes the known fields, by rising number.
    fn put_fields<O: Output>(&self, out: &mut O);

    /// Reads one occurrence of a field.
    fn merge_field(&mut self, field: Field<'_, '_>) -> Result<(), DecodeError>;
}

/// Implements `prost::Message` and `prost::Name` for a type that implements [`Fields`].
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_prost {
    ($type:ty, $package:literal, $name:literal) => {
        impl $crate::prost::Name for $type {
            const NAME: &'static str = $name;
            const PACKAGE: &'static str = $package;
        }

        impl $crate::prost::Message for $type {
            fn encode_raw(&self, buf: &mut impl $crate::prost::bytes::BufMut) {
                let _ = $crate::wire::protobuf::encode(self, buf, usize::MAX);
            }

            fn encode(
                &self,
                buf: &mut impl $crate::prost::bytes::BufMut,
            ) -> Result<(), $crate::prost::EncodeError> {
                $crate::wire::protobuf::encode(self, buf, buf.remaining_mut())
            }

            #[inline]
            fn encode_to_vec(&self) -> Vec<u8> {
                $crate::wire::protobuf::encode_to_vec(self)
            }

            #[inline]
            fn encoded_len(&self) -> usize {
                $crate::wire::protobuf::encoded_len(self)
            }

            fn merge(
                &mut self,
                buf: impl $crate::prost::bytes::Buf,
            ) -> Result<(), $crate::prost::DecodeError> {
                $crate::wire::protobuf::merge(self, buf)
            }

            fn merge_field(
                &mut self,
                number: u32,
                wire_type: $crate::prost::encoding::WireType,
                buf: &mut impl $crate::prost::bytes::Buf,
                _: $crate::prost::encoding::DecodeContext,
            ) -> Result<(), $crate::prost::DecodeError> {
                $crate::wire::protobuf::merge_one(self, number, wire_type, buf)
            }

            #[inline]
            fn clear(&mut self) {
                *self = Self::default();
            }
        }
    };
}
pub use __impl_prost as impl_prost;

/// The value of one member of a oneof, which is made the chosen one first if it is not.
#[doc(hidden)]
#[macro_export]
macro_rules! __member {
    ($oneof:expr, $variant:path) => {{
        if !matches!($oneof, Some($variant(_))) {
            $oneof = Some($variant(Default::default()));
        }
        let Some($variant(value)) = &mut $oneof else { unreachable!() };
        value
    }};
}
pub use __member as member;
