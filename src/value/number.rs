//! JSON numbers of any size and precision.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::str::FromStr;

use crate::wire::json::{Cursor, Next};

/// A JSON number that keeps its value, however many digits it has.
///
/// Numbers are compared by value, so `1` equals `1.0`. JSON has no NaN or infinity, so serializing
/// one is an error.
///
/// ```
/// use a2a_forge::Number;
///
/// assert_eq!(Number::from(2.5).as_f64(), 2.5);
/// let precise: Number = "0.12345678901234567891".parse()?;
/// assert_eq!(precise.to_string(), "0.12345678901234567891");
/// # Ok::<(), a2a_forge::ParseNumberError>(())
/// ```
#[derive(Clone)]
pub struct Number(pub(crate) Repr);

#[derive(Clone)]
pub(crate) enum Repr {
    Integer(i64),
    Double(f64),
    /// A JSON number that neither of the others represents exactly.
    Text(Box<str>),
}

/// A [`Number`] with no fractional part.
///
/// ```
/// use a2a_forge::Integer;
///
/// assert_eq!(Integer::from(3).as_i64(), Some(3));
/// assert_eq!("100000000000000000000".parse::<Integer>()?.as_i64(), None);
/// # Ok::<(), a2a_forge::ParseNumberError>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Integer(Number);

/// The text is not a JSON number, or has a fractional part where an [`Integer`] is expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseNumberError {
    expected: &'static str,
}

impl Number {
    /// `text` must be a valid JSON number.
    pub(crate) fn from_token(text: &str) -> Self {
        if let Ok(integer) = text.parse() {
            return Self(Repr::Integer(integer));
        }
        // A double round-trips 15 significant digits, so most numbers need no comparison.
        let is_exact = |&double: &f64| {
            (text.len() <= 15 && double.is_normal())
                || Decimal::from_double(double) == Decimal::from_token(text)
        };
        let is_float = text.contains(['.', 'e', 'E']);
        let double = text.parse().ok().filter(|double| is_float && is_exact(double));
        Self(double.map_or_else(|| Repr::Text(text.into()), Repr::Double))
    }

    /// The nearest `f64`, which is infinite past that type's range.
    pub fn as_f64(&self) -> f64 {
        match &self.0 {
            Repr::Integer(integer) => *integer as f64,
            Repr::Double(double) => *double,
            Repr::Text(text) => text.parse().unwrap_or(f64::NAN),
        }
    }

    /// The value, if it is an integer in the range of `i64`.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_i128()?.try_into().ok()
    }

    /// The value, if it is an integer in the range of `u64`.
    pub fn as_u64(&self) -> Option<u64> {
        self.as_i128()?.try_into().ok()
    }

    /// The value, if it is an integer in the range of `i128`.
    pub fn as_i128(&self) -> Option<i128> {
        match self.0 {
            Repr::Integer(integer) => Some(integer.into()),
            _ => self.to_decimal().to_i128(),
        }
    }

    /// The same value as an [`Integer`], if it has no fractional part.
    pub fn to_integer(&self) -> Option<Integer> {
        let is_integer = || self.to_decimal().count_trailing_zeros().is_some();
        self.as_i128().map(Integer::from).or_else(|| is_integer().then(|| Integer(self.clone())))
    }

    fn to_decimal(&self) -> Decimal {
        match &self.0 {
            Repr::Integer(integer) => Decimal::from_token(itoa::Buffer::new().format(*integer)),
            Repr::Double(double) => Decimal::from_double(*double),
            Repr::Text(text) => Decimal::from_token(text),
        }
    }
}

/// The one representation of a value: `0.digits` times ten to the power of `exponent`.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    is_negative: bool,
    exponent: i64,
    /// Without leading and trailing zeros, so empty for zero.
    pub digits: String,
}

impl Decimal {
    /// The exponent of infinity and NaN. Those of finite numbers are clamped below it.
    const NON_FINITE: i64 = i64::MAX;

    fn from_double(double: f64) -> Self {
        if double.is_finite() {
            return Self::from_token(zmij::Buffer::new().format_finite(double));
        }
        let digits = double.abs().to_string();
        Self { is_negative: double < 0.0, exponent: Self::NON_FINITE, digits }
    }

    pub fn from_token(text: &str) -> Self {
        let unsigned = text.trim_start_matches('-');
        let (mantissa, power) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (integer, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all_digits = [integer, fraction].concat();
        let significant = all_digits.trim_start_matches('0');
        if significant.is_empty() {
            return Self::default();
        }
        let power =
            power.parse().unwrap_or(if power.starts_with('-') { i64::MIN } else { i64::MAX });
        let shift = significant.len() as i64 - fraction.len() as i64;
        Self {
            is_negative: text.starts_with('-'),
            exponent: power.saturating_add(shift).min(Self::NON_FINITE - 1),
            digits: significant.trim_end_matches('0').to_owned(),
        }
    }

    /// The zeros between `digits` and the decimal point, or `None` if this is not an integer.
    fn count_trailing_zeros(&self) -> Option<u64> {
        let exponent =
            u64::try_from(self.exponent).ok().filter(|_| self.exponent != Self::NON_FINITE);
        exponent?.checked_sub(self.digits.len() as u64)
    }

    fn to_i128(&self) -> Option<i128> {
        let scale = 10_i128.checked_pow(self.count_trailing_zeros()?.try_into().ok()?)?;
        let sign = if self.is_negative { "-" } else { "" };
        format!("{sign}0{}", self.digits).parse::<i128>().ok()?.checked_mul(scale)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let [left, right] =
            [self, other].map(|side| (!side.digits.is_empty(), side.exponent, &side.digits));
        match (self.is_negative, other.is_negative) {
            (false, false) => left.cmp(&right),
            (true, true) => right.cmp(&left),
            (left, right) => right.cmp(&left),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Integer(left), Repr::Integer(right)) => left.cmp(right),
            _ => self.to_decimal().compare(&other.to_decimal()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_decimal().hash(state);
    }
}

impl Default for Number {
    fn default() -> Self {
        Self(Repr::Integer(0))
    }
}

impl From<f64> for Number {
    fn from(value: f64) -> Self {
        Self(Repr::Double(value))
    }
}

impl From<Integer> for Number {
    fn from(value: Integer) -> Self {
        value.0
    }
}

macro_rules! impl_from_integer {
    ($($type:ty),*) => {$(
        impl From<$type> for Number {
            fn from(value: $type) -> Self {
                let to_text = |_| Repr::Text(value.to_string().into());
                Self(i64::try_from(value).map_or_else(to_text, Repr::Integer))
            }
        }

        impl From<$type> for Integer {
            fn from(value: $type) -> Self {
                Self(value.into())
            }
        }
    )*};
}
impl_from_integer!(i8, i16, i32, i64, i128, u8, u16, u32, u64, u128, usize);

/// Lets a number be compared with a literal.
macro_rules! impl_comparison {
    ($($type:ty: $primitive:ty),*) => {$(
        impl PartialEq<$primitive> for $type {
            fn eq(&self, other: &$primitive) -> bool {
                self.cmp(&Self::from(*other)).is_eq()
            }
        }

        impl PartialOrd<$primitive> for $type {
            fn partial_cmp(&self, other: &$primitive) -> Option<Ordering> {
                Some(self.cmp(&Self::from(*other)))
            }
        }
    )*};
}
impl_comparison!(Number: f64, Number: i64, Integer: i64);

impl Deref for Integer {
    type Target = Number;

    fn deref(&self) -> &Number {
        &self.0
    }
}

impl FromStr for Number {
    type Err = ParseNumberError;

    fn from_str(text: &str) -> Result<Self, ParseNumberError> {
        let mut cursor = Cursor::new(text);
        let is_number = cursor.peek() == Next::Number && cursor.number() == Ok(text);
        is_number.then(|| Self::from_token(text)).ok_or(ParseNumberError { expected: "number" })
    }
}

impl FromStr for Integer {
    type Err = ParseNumberError;

    fn from_str(text: &str) -> Result<Self, ParseNumberError> {
        let integer = text.parse::<Number>().ok().and_then(|number| number.to_integer());
        integer.ok_or(ParseNumberError { expected: "integer" })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Repr::Integer(integer) => integer.fmt(f),
            Repr::Double(double) => double.fmt(f),
            Repr::Text(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Integer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for ParseNumberError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected a JSON {}", self.expected)
    }
}

impl std::error::Error for ParseNumberError {}
