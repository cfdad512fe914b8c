//! How ProtoJSON spells each leaf.

use std::borrow::Cow;
use std::hash::Hash;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurposeConfig};
use bytes::Bytes;
use jiter::Jiter;

use super::Sink;
use crate::{Duration, Id, Secret, Timestamp, Unrecognized};

/// A value that JSON holds as one string, number or boolean.
pub trait Scalar: Default {
    /// What it looks like in JSON, for errors.
    const FORM: &'static str;

    /// Whether its text can be long, and is refused when it holds an escape or a control character.
    const IS_BULK: bool = false;

    fn from_text(_text: &str) -> Option<Self> {
        None
    }

    /// Also accepts the forms that only the lenient reader does.
    fn from_lenient_text(text: &str) -> Option<Self> {
        Self::from_text(text)
    }

    /// Takes the text of a JSON number, so that no digit is lost on the way.
    fn from_number(_number: &str) -> Option<Self> {
        None
    }

    fn from_bool(_value: bool) -> Option<Self> {
        None
    }

    fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error>;

    fn is_zero(&self) -> bool;
}

macro_rules! text {
    ($($type:ty: $as_str:path),*) => {$(
        impl Scalar for $type {
            const FORM: &'static str = "a string";

            #[inline]
            fn from_text(text: &str) -> Option<Self> {
                Some(text.into())
            }

            #[inline]
            fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
                sink.text($as_str(self))
            }

            #[inline]
            fn is_zero(&self) -> bool {
                self.is_empty()
            }
        }
    )*};
}
text!(String: String::as_str, Id: Id::as_str, Secret: Secret::expose);

impl Scalar for bool {
    const FORM: &'static str = "true or false";

    #[inline]
    fn from_bool(value: bool) -> Option<Self> {
        Some(value)
    }

    #[inline]
    fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        sink.bool(*self)
    }

    #[inline]
    fn is_zero(&self) -> bool {
        !self
    }
}

macro_rules! integer {
    ($($type:ty: $form:literal),*) => {$(
        impl Scalar for $type {
            const FORM: &'static str = $form;

            fn from_text(text: &str) -> Option<Self> {
                is_number(text).then(|| Self::from_number(text))?
            }

            fn from_number(number: &str) -> Option<Self> {
                number.parse().ok().or_else(|| whole_number(number)?.try_into().ok())
            }

            fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
                // JavaScript would round a 64-bit number, so ProtoJSON quotes it.
                match Self::BITS {
                    64 => sink.word(itoa::Buffer::new().format(*self)),
                    _ => sink.integer(*self as i64),
                }
            }

            #[inline]
            fn is_zero(&self) -> bool {
                *self == 0
            }
        }

        impl Key for $type {
            fn from_key(key: String) -> Result<Self, &'static str> {
                Self::from_text(&key).ok_or(Self::FORM)
            }

            fn to_key(&self) -> Cow<'_, str> {
                self.to_string().into()
            }
        }
    )*};
}
integer!(
    i32: "a whole number that fits 32 bits",
    u32: "a whole number from 0 that fits 32 bits",
    i64: "a whole number that fits 64 bits",
    u64: "a whole number from 0 that fits 64 bits"
);

fn is_number(text: &str) -> bool {
    Jiter::new(text.as_bytes()).next_number_bytes().is_ok_and(|number| number.len() == text.len())
}

/// The exact value of a JSON number such as `5.0` or `1e2`, if that is whole.
fn whole_number(number: &str) -> Option<i128> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if matches!(significant, "" | "-") {
        return Some(0);
    }
    let zeros = (digits.len() - significant.len()) as i128 - fraction.len() as i128;
    let scale = u32::try_from(i128::from(exponent.parse::<i64>().ok()?) + zeros).ok()?;
    significant.parse::<i128>().ok()?.checked_mul(10_i128.checked_pow(scale)?)
}

macro_rules! float {
    ($($type:ty: $form:literal),*) => {$(
        impl Scalar for $type {
            const FORM: &'static str = $form;

            fn from_text(text: &str) -> Option<Self> {
                match text {
                    "NaN" => Some(Self::NAN),
                    "Infinity" => Some(Self::INFINITY),
                    "-Infinity" => Some(Self::NEG_INFINITY),
                    _ => is_number(text).then(|| Self::from_number(text))?,
                }
            }

            fn from_number(number: &str) -> Option<Self> {
                number.parse().ok().filter(|value: &Self| value.is_finite())
            }

            fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
                match *self {
                    Self::INFINITY => sink.word("Infinity"),
                    Self::NEG_INFINITY => sink.word("-Infinity"),
                    value if value.is_nan() => sink.word("NaN"),
                    // By way of its shortest digits, so that 0.1_f32 is written as 0.1.
                    value => {
                        let shortest = zmij::Buffer::new().format_finite(value).parse();
                        sink.double(shortest.unwrap_or(value.into()))
                    }
                }
            }

            fn is_zero(&self) -> bool {
                self.to_bits() == 0
            }
        }
    )*};
}
float!(f32: "a number that fits a float", f64: "a number that fits a double");

const LENIENT: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_decode_padding_mode(DecodePaddingMode::Indifferent)
    .with_decode_allow_trailing_bits(true);

cfg_select! {
    any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => {
        pub(super) static BASE64: LazyLock<base64::engine::Simd> =
            LazyLock::new(|| base64::engine::Simd::standard(LENIENT));
        static BASE64_URL: LazyLock<base64::engine::Simd> =
            LazyLock::new(|| base64::engine::Simd::url_safe(LENIENT));
    }
    _ => {
        use base64::{alphabet, engine::GeneralPurpose};
        pub(super) static BASE64: LazyLock<GeneralPurpose> =
            LazyLock::new(|| GeneralPurpose::new(&alphabet::STANDARD, LENIENT));
        static BASE64_URL: LazyLock<GeneralPurpose> =
            LazyLock::new(|| GeneralPurpose::new(&alphabet::URL_SAFE, LENIENT));
    }
}

impl Scalar for Bytes {
    const FORM: &'static str = "base64 text";
    const IS_BULK: bool = true;

    fn from_text(text: &str) -> Option<Self> {
        // The lenient engines would take half of the padding too.
        if text.ends_with('=') && !text.len().is_multiple_of(4) {
            return None;
        }
        BASE64.decode(text).or_else(|_| BASE64_URL.decode(text)).ok().map(Self::from)
    }

    #[inline]
    fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        sink.bytes(self)
    }

    fn is_zero(&self) -> bool {
        self.is_empty()
    }
}

impl Scalar for Timestamp {
    const FORM: &'static str = Self::EXPECTED;

    #[inline]
    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    /// Python's `datetime` writes no zone by default, and `str` puts a space before the time.
    fn from_lenient_text(text: &str) -> Option<Self> {
        let text = text.replacen(' ', "T", 1);
        text.parse().or_else(|_| format!("{text}Z").parse()).ok()
    }

    #[inline]
    fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        sink.time(*self)
    }

    fn is_zero(&self) -> bool {
        false
    }
}

impl Scalar for Duration {
    const FORM: &'static str = Self::EXPECTED;

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        sink.word(&self.to_string())
    }

    fn is_zero(&self) -> bool {
        false
    }
}

/// A generated enum.
pub trait OpenEnum: Default {
    /// Each name that the lenient reader accepts, with its number.
    const LENIENT_NAMES: &'static [(&'static str, i32)];

    fn named(name: &str) -> Self;

    fn numbered(number: i32) -> Self;

    /// The name and number of a value that the schema has.
    fn known(&self) -> Result<(&'static str, i32), &Unrecognized>;

    #[inline]
    fn to_number(&self) -> Option<i32> {
        match self.known() {
            Ok((_, number)) | Err(&Unrecognized::Number(number)) => Some(number),
            Err(Unrecognized::Name(_)) => None,
        }
    }
}

impl<E: OpenEnum> Scalar for E {
    const FORM: &'static str = "an enum name or a 32-bit number";

    #[inline]
    fn from_text(text: &str) -> Option<Self> {
        Some(Self::named(text))
    }

    fn from_lenient_text(text: &str) -> Option<Self> {
        let normalize = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_uppercase() };
        let mut names = Self::LENIENT_NAMES.iter();
        let found =
            names.find(|(name, _)| name.bytes().map(normalize).eq(text.bytes().map(normalize)));
        Some(found.map_or_else(|| Self::named(text), |&(_, number)| Self::numbered(number)))
    }

    fn from_number(number: &str) -> Option<Self> {
        i32::from_number(number).map(Self::numbered)
    }

    #[inline]
    fn put<S: Sink>(&self, sink: S) -> Result<S::Ok, S::Error> {
        match self.known() {
            Ok((name, _)) => sink.word(name),
            Err(value) => sink.unrecognized(value),
        }
    }

    #[inline]
    fn is_zero(&self) -> bool {
        self.to_number() == Some(0)
    }
}

/// The key of a map, which JSON always spells as a string.
pub trait Key: Hash + Eq + Clone {
    /// The error says what was expected.
    fn from_key(key: String) -> Result<Self, &'static str>;

    fn to_key(&self) -> Cow<'_, str>;
}

impl Key for String {
    #[inline]
    fn from_key(key: String) -> Result<Self, &'static str> {
        Ok(key)
    }

    #[inline]
    fn to_key(&self) -> Cow<'_, str> {
        self.into()
    }
}

impl Key for bool {
    fn from_key(key: String) -> Result<Self, &'static str> {
        key.parse().or(Err(Self::FORM))
    }

    fn to_key(&self) -> Cow<'_, str> {
        self.to_string().into()
    }
}
