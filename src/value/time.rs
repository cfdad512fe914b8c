//! Time as ProtoJSON spells it, which is stricter than RFC 3339: upper case, no leap second,
//! at most nine fraction digits, and only the years 1 to 9999.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

const NANOS: u32 = 1_000_000_000;
const DAY: i64 = 86_400;
/// From the first second of the year 1 to the last of the year 9999.
const UNIX_RANGE: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
/// Ten thousand years, the limit of `google.protobuf.Duration`.
const LONGEST_SPAN: u64 = 315_576_000_000;
/// Days from 0000-03-01 to 1970-01-01. With March first, a leap day ends its year.
const MARCH_EPOCH: i64 = 719_468;

/// Text or a number that is no valid [`Timestamp`] or [`Duration`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidTime(&'static str);

impl fmt::Display for InvalidTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expected {}", self.0)
    }
}

impl std::error::Error for InvalidTime {}

/// An instant in the years 1 to 9999, to the nanosecond. The default is the Unix epoch.
///
/// ```
/// use a2a_forge::Timestamp;
///
/// let noon: Timestamp = "2026-04-09T14:00:00.5+02:00".parse()?;
/// assert_eq!(noon.to_string(), "2026-04-09T12:00:00.500Z");
/// # Ok::<(), a2a_forge::InvalidTime>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    seconds: i64,
    nanos: u32,
}

impl Timestamp {
    pub(crate) const EXPECTED: &str = "an RFC 3339 timestamp such as \"2026-04-09T08:15:30Z\"";
    const OUT_OF_RANGE: InvalidTime = InvalidTime("a time in the years 1 to 9999");

    /// The present, to the millisecond, which is the precision that A2A asks for.
    pub fn now() -> Self {
        let now = Self::try_from(SystemTime::now()).unwrap_or_default();
        Self { nanos: now.nanos - now.nanos % 1_000_000, ..now }
    }

    /// The instant at these seconds since the Unix epoch, plus these nanoseconds.
    pub fn from_unix(seconds: i64, nanos: u32) -> Result<Self, InvalidTime> {
        let valid = UNIX_RANGE.contains(&seconds) && nanos < NANOS;
        valid.then_some(Self { seconds, nanos }).ok_or(Self::OUT_OF_RANGE)
    }

    /// Whole seconds since the Unix epoch, rounded down.
    pub fn seconds(self) -> i64 {
        self.seconds
    }

    /// Nanoseconds past [`seconds`](Self::seconds).
    pub fn nanos(self) -> u32 {
        self.nanos
    }

    fn read(text: &[u8]) -> Option<Self> {
        let (head, tail) = text.split_first_chunk::<19>()?;
        if [head[4], head[7], head[10], head[13], head[16]] != *b"--T::" {
            return None;
        }
        let field = |at: usize, len: usize, range: RangeInclusive<u32>| {
            digits(&head[at..at + len]).filter(|value| range.contains(value)).map(i64::from)
        };
        let date = (field(0, 4, 0..=9999)?, field(5, 2, 1..=12)?, field(8, 2, 1..=31)?);
        let days = days_from_date(date);
        // A day past the end of its month comes back as another date.
        if date.2 > 28 && date_from_days(days) != date {
            return None;
        }
        let clock =
            field(11, 2, 0..=23)? * 3600 + field(14, 2, 0..=59)? * 60 + field(17, 2, 0..=59)?;
        let (nanos, zone) = read_fraction(tail)?;
        let offset = match *zone {
            [b'Z'] => 0,
            [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => {
                let hours = digits(&[h1, h2]).filter(|&hours| hours < 24)?;
                let minutes = digits(&[m1, m2]).filter(|&minutes| minutes < 60)?;
                i64::from(hours * 3600 + minutes * 60) * if sign == b'-' { -1 } else { 1 }
            }
            _ => return None,
        };
        Self::from_unix(days * DAY + clock - offset, nanos).ok()
    }

    /// Spells the instant into `buffer`, in UTC.
    pub(crate) fn spell(self, buffer: &mut [u8; 30]) -> &str {
        str::from_utf8(self.spell_ascii(buffer)).unwrap_or_default()
    }

    pub(crate) fn spell_ascii(self, buffer: &mut [u8; 30]) -> &[u8] {
        *buffer = *b"0000-00-00T00:00:00.000000000Z";
        let (year, month, day) = date_from_days(self.seconds.div_euclid(DAY));
        let (year, clock) = (year as u32, self.seconds.rem_euclid(DAY) as u32);
        let mut put = |at: usize, pair: u32| {
            buffer[at..at + 2].copy_from_slice(&[b'0' + pair as u8 / 10, b'0' + pair as u8 % 10]);
        };
        put(0, year / 100);
        put(2, year % 100);
        put(5, month as u32);
        put(8, day as u32);
        put(11, clock / 3600);
        put(14, clock / 60 % 60);
        put(17, clock % 60);
        let end = 19 + put_fraction(&mut buffer[19..29], self.nanos);
        buffer[end] = b'Z';
        &buffer[..=end]
    }
}

impl FromStr for Timestamp {
    type Err = InvalidTime;

    fn from_str(text: &str) -> Result<Self, InvalidTime> {
        Self::read(text.as_bytes()).ok_or(InvalidTime(Self::EXPECTED))
    }
}

impl TryFrom<SystemTime> for Timestamp {
    type Error = InvalidTime;

    fn try_from(time: SystemTime) -> Result<Self, InvalidTime> {
        let nanos = match time.duration_since(UNIX_EPOCH) {
            Ok(after) => after.as_nanos().cast_signed(),
            Err(before) => -before.duration().as_nanos().cast_signed(),
        };
        let seconds = nanos.div_euclid(NANOS.into()).try_into().or(Err(Self::OUT_OF_RANGE))?;
        Self::from_unix(seconds, nanos.rem_euclid(NANOS.into()) as u32)
    }
}

impl TryFrom<Timestamp> for SystemTime {
    type Error = InvalidTime;

    fn try_from(time: Timestamp) -> Result<Self, InvalidTime> {
        let whole = std::time::Duration::from_secs(time.seconds.unsigned_abs());
        let second = match time.seconds {
            0.. => UNIX_EPOCH.checked_add(whole),
            _ => UNIX_EPOCH.checked_sub(whole),
        };
        second
            .and_then(|second| second.checked_add(std::time::Duration::new(0, time.nanos)))
            .ok_or(InvalidTime("a time that this system's clock can hold"))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.spell(&mut [0; 30]))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A signed span of time, written as `"1.500s"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration {
    seconds: i64,
    nanos: i32,
}

impl Duration {
    pub(crate) const EXPECTED: &str = "a duration of at most 10,000 years, such as \"1.5s\"";

    /// The span of these seconds and nanoseconds, whose signs must not differ.
    pub fn new(seconds: i64, nanos: i32) -> Result<Self, InvalidTime> {
        let valid = seconds.unsigned_abs() <= LONGEST_SPAN
            && nanos.unsigned_abs() < NANOS
            && seconds.signum() * i64::from(nanos.signum()) >= 0;
        valid.then_some(Self { seconds, nanos }).ok_or(InvalidTime(Self::EXPECTED))
    }

    /// Whole seconds, rounded towards zero.
    pub fn seconds(self) -> i64 {
        self.seconds
    }

    /// The rest, in nanoseconds.
    pub fn nanos(self) -> i32 {
        self.nanos
    }

    fn read(text: &str) -> Option<Self> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |text| (-1, text));
        let (whole, tail) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        let (nanos, b"s") = read_fraction(tail.as_bytes())? else { return None };
        Self::new(i64::from(sign) * whole.parse::<i64>().ok()?, sign * nanos.cast_signed()).ok()
    }
}

impl FromStr for Duration {
    type Err = InvalidTime;

    fn from_str(text: &str) -> Result<Self, InvalidTime> {
        Self::read(text).ok_or(InvalidTime(Self::EXPECTED))
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.seconds < 0 || self.nanos < 0 { "-" } else { "" };
        let mut fraction = [0; 10];
        let len = put_fraction(&mut fraction, self.nanos.unsigned_abs());
        write!(f, "{sign}{}{}s", self.seconds.unsigned_abs(), fraction[..len].escape_ascii())
    }
}

/// The value of up to nine decimal digits.
fn digits(text: &[u8]) -> Option<u32> {
    text.iter().try_fold(0, |value, &digit| Some(value * 10 + char::from(digit).to_digit(10)?))
}

fn put_digits(out: &mut [u8], mut value: u32) {
    for digit in out.iter_mut().rev() {
        *digit = b'0' + (value % 10) as u8;
        value /= 10;
    }
}

/// Reads an optional fraction of a second, and returns its nanoseconds and what follows it.
fn read_fraction(text: &[u8]) -> Option<(u32, &[u8])> {
    let [b'.', text @ ..] = text else { return Some((0, text)) };
    let len @ 1..=9 = text.iter().take_while(|digit| digit.is_ascii_digit()).count() else {
        return None;
    };
    Some((digits(&text[..len])? * 10_u32.pow(9 - len as u32), &text[len..]))
}

/// Writes a point and 3, 6 or 9 digits, or nothing, and returns the length.
fn put_fraction(out: &mut [u8], nanos: u32) -> usize {
    let (len, value) = match nanos {
        0 => return 0,
        _ if nanos.is_multiple_of(1_000_000) => (3, nanos / 1_000_000),
        _ if nanos.is_multiple_of(1000) => (6, nanos / 1000),
        _ => (9, nanos),
    };
    out[0] = b'.';
    put_digits(&mut out[1..=len], value);
    len + 1
}

fn days_from_date((year, month, day): (i64, i64, i64)) -> i64 {
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 1 - MARCH_EPOCH
}

fn date_from_days(days: i64) -> (i64, i64, i64) {
    // A century has 146,097 quarter days on average, and a year within one has 1,461.
    let quarters = 4 * (days + MARCH_EPOCH) + 3;
    let (century, quarters) = (quarters.div_euclid(146_097), quarters.rem_euclid(146_097) | 3);
    let (year, day) = (100 * century + quarters / 1461, quarters % 1461 / 4);
    let month = (5 * day + 2) / 153;
    let day = day - (153 * month + 2) / 5 + 1;
    if month < 10 { (year, month + 3, day) } else { (year + 1, month - 9, day) }
}
