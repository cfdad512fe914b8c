//! What generated code invokes after each type. The types in an invocation are codecs.

/// Implements the codec of a struct, and `new`, which takes the required fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __exact_object {
    (
        $name:ident
        $(constants { $($constant_key:literal $constant_presence:ident: $kind:ident($constant:literal),)* })?
        $(required { $($required:ident $required_key:literal: $required_codec:ty,)* })?
        $(optional { $($field:ident $key:literal $presence:ident: $codec:ty,)* })?
        $(..$extra:ident: $extra_codec:ty)?
    ) => {
        #[allow(unused, clippy::all)]
        const _: () = {
            use $crate::exact as __exact;

            const CONSTANTS: &[__exact::Constant] = &[
                $($(__exact::Constant::$constant_presence($constant_key, __exact::Literal::$kind($constant)),)*)?
            ];

            impl $name {
                /// A value with the required fields, and every optional field absent.
                pub fn new($($($required: <$required_codec as __exact::Codec>::Value,)*)?) -> Self {
                    Self { $($($required,)*)? $($($field: None,)*)? $($extra: Default::default(),)? }
                }
            }

            impl __exact::Codec for $name {
                type Value = Self;

                fn measure_fit(probe: &__exact::Probe<'_>) -> Option<__exact::Fit> {
                    probe.fit_object(CONSTANTS, const { &[
                        $($(__exact::Property::required::<$required_codec>($required_key),)*)?
                        $($(__exact::Property::$presence::<$codec>($key),)*)?
                    ] })
                }

                fn decode(reader: &mut __exact::Reader<'_>) -> ::std::result::Result<Self, __exact::Error> {
                    $($(let mut $required = None;)*)?
                    $($(let mut $field = None;)*)?
                    $(let mut $extra = Default::default();)?
                    reader.read_object(CONSTANTS, &mut |reader, key| {
                        let is_consumed = match key {
                            $($($required_key => reader.required::<$required_codec>(&mut $required),)*)?
                            $($($key => reader.$presence::<$codec>(&mut $field),)*)?
                            _ => Ok(false),
                        };
                        $(if let Ok(false) = is_consumed {
                            return reader.read_entry::<$extra_codec>(&mut $extra, key).map(|()| true);
                        })?
                        is_consumed
                    })?;
                    Ok(Self {
                        $($($required: __exact::Error::require($required, $required_key)?,)*)?
                        $($($field,)*)?
                        $($extra,)?
                    })
                }

                fn encode<__S: $crate::serde::Serializer>(
                    value: &Self,
                    serializer: __S,
                ) -> ::std::result::Result<__S::Ok, __S::Error> {
                    let has_extra = false $(|| !value.$extra.is_empty())?;
                    let mut writer = __exact::ObjectWriter::new(serializer, CONSTANTS, has_extra)?;
                    $($(writer.write_field::<$required_codec>($required_key, Some(&value.$required))?;)*)?
                    $($(writer.write_field::<$codec>($key, value.$field.as_ref())?;)*)?
                    $(writer.write_extra::<$extra_codec>(&value.$extra)?;)?
                    writer.finish()
                }
            }
        };
        $crate::__exact_serde!($name);
    };
}

/// Implements the codec of an enum whose variants are literals or have one field.
#[doc(hidden)]
#[macro_export]
macro_rules! __exact_union {
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
    (
        $name:ident
        $(literals { $($unit:ident = $kind:ident($literal:literal),)* })?
        $(values { $($variant:ident $($key:literal)?: $codec:ty,)* })?
        $(else $unrecognized:ident)?
    ) => {
        #[allow(unused, clippy::all)]
        const _: () = {
            use $crate::exact as __exact;

            const VARIANTS: &[__exact::Variant<$name>] = &[
                $($(__exact::Variant(
                    __exact::Pattern::Literal(__exact::Literal::$kind($literal)),
                    |_| Ok($name::$unit),
                ),)*)?
                $($(__exact::Variant(
                    __exact::Pattern::Value(
                        $crate::__exact_union!(@option $($key)?),
                        <$codec as __exact::Codec>::measure_fit,
                    ),
                    |reader| <$codec as __exact::Codec>::decode(reader).map($name::$variant),
                ),)*)?
            ];

            impl __exact::Codec for $name {
                type Value = Self;

                fn measure_fit(probe: &__exact::Probe<'_>) -> Option<__exact::Fit> {
                    probe.fit_union(VARIANTS)
                }

                fn decode(reader: &mut __exact::Reader<'_>) -> ::std::result::Result<Self, __exact::Error> {
                    reader.read_union(VARIANTS, $crate::__exact_union!(@option $($name::$unrecognized)?))
                }

                fn encode<__S: $crate::serde::Serializer>(
                    value: &Self,
                    serializer: __S,
                ) -> ::std::result::Result<__S::Ok, __S::Error> {
                    match value {
                        $($($name::$unit => {
                            $crate::serde::Serialize::serialize(&__exact::Literal::$kind($literal), serializer)
                        })*)?
                        $($($name::$variant(content) => {
                            let key = $crate::__exact_union!(@option $($key)?);
                            __exact::encode_keyed::<$codec, __S>(key, content, serializer)
                        })*)?
                        $($name::$unrecognized(json) => {
                            <$crate::Json as __exact::Codec>::encode(json, serializer)
                        })?
                    }
                }
            }
        };
        $crate::__exact_serde!($name);
    };
}

/// Implements the codec of an enum of strings, and `as_str` and `from_name`.
#[doc(hidden)]
#[macro_export]
macro_rules! __exact_names {
    (@as_str { $($unit:ident = $text:literal,)* }) => {
        /// The string that represents this value in JSON.
        pub const fn as_str(self) -> &'static str {
            match self { $(Self::$unit => $text,)* }
        }
    };
    (@as_str { $($unit:ident = $text:literal,)* } $unrecognized:ident) => {
        /// The string that represents this value in JSON.
        pub fn as_str(&self) -> &str {
            match self { $(Self::$unit => $text,)* Self::$unrecognized(text) => text }
        }
    };
    ($name:ident literals { $($unit:ident = $text:literal,)* } $(else $unrecognized:ident)?) => {
        #[allow(unused, clippy::all)]
        const _: () = {
            use $crate::exact as __exact;

            impl $name {
                $crate::__exact_names!(@as_str { $($unit = $text,)* } $($unrecognized)?);

                /// The value that `name` represents in JSON, if the schema lists it.
                pub fn from_name(name: &str) -> Option<Self> {
                    match name { $($text => Some(Self::$unit),)* _ => None }
                }
            }

            impl __exact::Codec for $name {
                type Value = Self;

                fn measure_fit(probe: &__exact::Probe<'_>) -> Option<__exact::Fit> {
                    probe.fit_string(|name| Self::from_name(name).is_some())
                }

                fn decode(reader: &mut __exact::Reader<'_>) -> ::std::result::Result<Self, __exact::Error> {
                    let value = reader.read_string(|name| {
                        Self::from_name(name) $(.or_else(|| Some(Self::$unrecognized(name.into()))))?
                    });
                    value?.ok_or_else(__exact::Error::unknown_value)
                }

                fn encode<__S: $crate::serde::Serializer>(
                    value: &Self,
                    serializer: __S,
                ) -> ::std::result::Result<__S::Ok, __S::Error> {
                    serializer.serialize_str(value.as_str())
                }
            }
        };
        $crate::__exact_serde!($name);
    };
}

/// Implements the codec of a struct with one unnamed field.
#[doc(hidden)]
#[macro_export]
macro_rules! __exact_newtype {
    ($name:ident: $codec:ty) => {
        const _: () = {
            use $crate::exact as __exact;

            impl __exact::Codec for $name {
                type Value = Self;

                fn measure_fit(probe: &__exact::Probe<'_>) -> Option<__exact::Fit> {
                    <$codec as __exact::Codec>::measure_fit(probe)
                }

                fn decode(
                    reader: &mut __exact::Reader<'_>,
                ) -> ::std::result::Result<Self, __exact::Error> {
                    <$codec as __exact::Codec>::decode(reader).map(Self)
                }

                fn encode<__S: $crate::serde::Serializer>(
                    value: &Self,
                    serializer: __S,
                ) -> ::std::result::Result<__S::Ok, __S::Error> {
                    <$codec as __exact::Codec>::encode(&value.0, serializer)
                }
            }
        };
        $crate::__exact_serde!($name);
    };
}

/// Implements `Serialize` and `Deserialize` with a type's codec.
#[doc(hidden)]
#[macro_export]
macro_rules! __exact_serde {
    ($name:ident) => {
        impl $crate::serde::Serialize for $name {
            fn serialize<__S: $crate::serde::Serializer>(
                &self,
                serializer: __S,
            ) -> ::std::result::Result<__S::Ok, __S::Error> {
                <Self as $crate::exact::Codec>::encode(self, serializer)
            }
        }

        impl<'de> $crate::serde::Deserialize<'de> for $name {
            fn deserialize<__D: $crate::serde::Deserializer<'de>>(
                deserializer: __D,
            ) -> ::std::result::Result<Self, __D::Error> {
                $crate::exact::deserialize::<Self, __D>(deserializer)
            }
        }
    };
}
