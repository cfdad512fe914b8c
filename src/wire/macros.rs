//! The impls that are the same for every generated type.

/// Completes a message that implements `Shape`.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_message {
    ($type:ty, $name:literal) => {
        impl $crate::Document for $type {
            const NAME: &'static str = $name;
        }

        impl $type {
            /// Reads the message from ProtoJSON. Unknown fields are kept; missing ones are for
            /// [`validate`](Self::validate) to report.
            #[inline]
            pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self, $crate::DecodeError> {
                $crate::Document::from_json(json.as_ref())
            }

            /// Writes the message as one line of ProtoJSON.
            #[inline]
            pub fn to_json(&self) -> Vec<u8> {
                $crate::Document::to_json(self)
            }

            /// Like [`to_json`](Self::to_json), as text.
            #[inline]
            pub fn to_json_string(&self) -> String {
                $crate::Document::to_json_string(self)
            }

            /// Lists the violations, and all that was kept without being understood.
            #[inline]
            pub fn inspect(&self) -> Vec<$crate::Finding> {
                $crate::Document::inspect(self)
            }

            /// Checks that every required field is set, at any depth.
            #[inline]
            pub fn validate(&self) -> Result<(), $crate::ValidationError> {
                $crate::Document::validate(self)
            }
        }

        impl $crate::wire::Value for $type {
            const EXPECTED: &'static str = "an object";

            #[inline]
            fn read<S: $crate::wire::Source>(&mut self, source: S) -> $crate::wire::Read<S> {
                source.message(self)
            }

            #[inline]
            fn write<S: $crate::wire::Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
                sink.message(self)
            }

            #[inline]
            fn is_default(&self) -> bool {
                false
            }
        }

        $crate::__impl_serde!($type);
    };
}

/// Completes an enum that has an `Unrecognized` variant, given its values with the zero one first.
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_enum {
    ($type:ty { $($variant:ident = $number:literal as $name:literal $(| $alias:literal)*),* }) => {
        impl $type {
            /// Every value that the schema has.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// The value with this name in the proto. Any other name is kept as unrecognized.
            #[inline]
            pub fn from_name(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Unrecognized($crate::Unrecognized::Name(name.into())),
                }
            }

            /// The value with this number. Any other number is kept as unrecognized.
            #[inline]
            pub fn from_number(number: i32) -> Self {
                match number {
                    $($number => Self::$variant,)*
                    _ => Self::Unrecognized($crate::Unrecognized::Number(number)),
                }
            }

            /// The name on the wire, unless the value came as an unrecognized number.
            pub fn name(&self) -> Option<&str> {
                match $crate::wire::OpenEnum::known(self) {
                    Ok((name, _)) => Some(name),
                    Err($crate::Unrecognized::Name(name)) => Some(name),
                    Err($crate::Unrecognized::Number(_)) => None,
                }
            }

            /// The number on the wire, unless the value came as an unrecognized name.
            #[inline]
            pub fn number(&self) -> Option<i32> {
                $crate::wire::OpenEnum::to_number(self)
            }
        }

        impl $crate::wire::OpenEnum for $type {
            const LENIENT_NAMES: &'static [(&'static str, i32)] =
                &[$(($name, $number) $(, ($alias, $number))*),*];

            #[inline]
            fn named(name: &str) -> Self {
                Self::from_name(name)
            }

            #[inline]
            fn numbered(number: i32) -> Self {
                Self::from_number(number)
            }

            #[inline]
            fn known(&self) -> Result<(&'static str, i32), &$crate::Unrecognized> {
                match self {
                    $(Self::$variant => Ok(($name, $number)),)*
                    Self::Unrecognized(value) => Err(value),
                }
            }
        }

        impl ::std::fmt::Display for $type {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                match $crate::wire::OpenEnum::known(self) {
                    Ok((name, _)) => f.pad(name),
                    Err(value) => ::std::fmt::Display::fmt(value, f),
                }
            }
        }

        $crate::__impl_serde!($type);
    };
}

#[cfg(feature = "serde")]
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_serde {
    ($type:ty $(where $($parameter:ident: $bound:path),*)?) => {
        impl<$($($parameter: $bound),*)?> $crate::serde::Serialize for $type {
            fn serialize<S: $crate::serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                $crate::wire::serde::serialize(self, to)
            }
        }

        impl<'de, $($($parameter: $bound),*)?> $crate::serde::Deserialize<'de> for $type {
            fn deserialize<D: $crate::serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                $crate::wire::serde::deserialize(from)
            }
        }
    };
}

#[cfg(not(feature = "serde"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __impl_serde {
    ($type:ty) => {};
}
