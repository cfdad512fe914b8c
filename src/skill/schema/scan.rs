//! Finds what two readers of one JSON text could read differently: repeated keys, and numbers that
//! an `f64` rounds. It also enforces the limits on a document.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::Violation;
use crate::DecodeError;
use crate::path::Trail;
use crate::value::Decimal;
use crate::wire::json::{Cursor, Next};

/// Every decimal with this many digits survives the round trip through an `f64`.
const EXACT_DIGITS: usize = f64::DIGITS as usize;
/// No `f64` has more significant digits than this.
const MAX_DIGITS: usize = 767;
/// Up to this many keys, comparing every pair is faster than sorting.
const MAX_PAIRWISE_KEYS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct InstanceLimits {
    pub max_depth: usize,
    pub max_key_bytes: usize,
}

pub(super) struct ScanResult {
    /// If an `f64` rounds any number, a copy of the text with each rounded in the other direction.
    pub rounded_outward: Option<String>,
    /// The most bytes that the keys of one path have.
    pub max_path_bytes: usize,
}

pub(super) fn scan_instance(json: &str, limits: InstanceLimits) -> Result<ScanResult, Violation> {
    let cursor = Cursor::new(json);
    let mut scanner = Scanner {
        cursor,
        limits,
        keys: Vec::new(),
        rewritten: String::new(),
        copied_bytes: 0,
        path_bytes: 0,
        max_path_bytes: 0,
    };
    scanner.scan_value(&Trail::Root, 0).map_err(|error| *error.0)?;
    let Scanner { rewritten, copied_bytes, max_path_bytes, .. } = scanner;
    let rounded_outward = (copied_bytes > 0).then(|| rewritten + &json[copied_bytes..]);
    Ok(ScanResult { rounded_outward, max_path_bytes })
}

struct Scanner<'j> {
    cursor: Cursor<'j>,
    limits: InstanceLimits,
    /// The keys of every open object.
    keys: Vec<Cow<'j, str>>,
    rewritten: String,
    /// How much of the text `rewritten` replaces.
    copied_bytes: usize,
    path_bytes: usize,
    max_path_bytes: usize,
}

struct ScanError(Box<Violation>);

impl ScanError {
    #[cold]
    fn new(trail: &Trail<'_>, keyword: &str, reason: String) -> Self {
        Self(Box::new(Violation::new(trail.to_path(), keyword, reason)))
    }
}

impl From<DecodeError> for ScanError {
    fn from(error: DecodeError) -> Self {
        Self(Box::new(Violation::syntax(error.kind())))
    }
}

impl Scanner<'_> {
    #[inline(always)]
    fn scan_value(&mut self, trail: &Trail<'_>, depth: usize) -> Result<(), ScanError> {
        match self.cursor.peek() {
            Next::String => self.cursor.skip_string()?,
            Next::Bool => _ = self.cursor.bool()?,
            Next::Null => self.cursor.null()?,
            Next::Number => {
                let literal = self.cursor.number()?;
                if literal.len() > EXACT_DIGITS || literal.bytes().any(|byte| byte >= b'E') {
                    self.rewrite_if_rounded(literal);
                }
            }
            Next::Array | Next::Object if depth == self.limits.max_depth => {
                let reason = format!("the value is nested more than {depth} levels deep");
                return Err(ScanError::new(trail, Violation::LIMIT, reason));
            }
            Next::Array => self.scan_array(trail, depth + 1)?,
            Next::Object => self.scan_object(trail, depth + 1)?,
        }
        Ok(())
    }

    fn scan_array(&mut self, trail: &Trail<'_>, depth: usize) -> Result<(), ScanError> {
        let (mut has_item, mut index) = (self.cursor.first(b']'), 0);
        while has_item {
            self.scan_value(&Trail::Index(trail, index), depth)?;
            (has_item, index) = (self.cursor.more(b']')?, index + 1);
        }
        Ok(())
    }

    fn scan_object(&mut self, trail: &Trail<'_>, depth: usize) -> Result<(), ScanError> {
        let first_key = self.keys.len();
        let mut has_member = self.cursor.first(b'}');
        while has_member {
            let (key, _) = self.cursor.key()?;
            if key.len() > self.limits.max_key_bytes {
                let reason = format!("a key is longer than {} bytes", self.limits.max_key_bytes);
                return Err(ScanError::new(trail, Violation::LIMIT, reason));
            }
            self.path_bytes += key.len();
            self.max_path_bytes = self.max_path_bytes.max(self.path_bytes);
            self.scan_value(&Trail::Key(trail, &key), depth)?;
            self.path_bytes -= key.len();
            self.keys.push(key);
            has_member = self.cursor.more(b'}')?;
        }
        if let Some(key) = find_repeated_key(&mut self.keys[first_key..]) {
            let reason = "the key is repeated".into();
            return Err(ScanError::new(&Trail::Key(trail, key), Violation::SYNTAX, reason));
        }
        self.keys.truncate(first_key);
        Ok(())
    }

    /// `literal` is the number that ends at the cursor.
    fn rewrite_if_rounded(&mut self, literal: &str) {
        if let Some(neighbor) = find_other_neighbor(literal) {
            let end = self.cursor.offset();
            self.rewritten += self.cursor.slice(self.copied_bytes, end - literal.len());
            self.rewritten += zmij::Buffer::new().format_finite(neighbor);
            self.copied_bytes = end;
        }
    }
}

fn find_repeated_key<'k>(keys: &'k mut [Cow<'_, str>]) -> Option<&'k str> {
    if keys.len() <= MAX_PAIRWISE_KEYS {
        let index = (1..keys.len()).find(|&index| keys[..index].contains(&keys[index]))?;
        return Some(&keys[index]);
    }
    keys.sort_unstable();
    keys.array_windows().find(|[left, right]| left == right).map(|[key, _]| &**key)
}

/// For a number between two doubles, the one to which it is not rounded.
///
/// A literal that is a double, printed with any precision, stands for that double.
fn find_other_neighbor(literal: &str) -> Option<f64> {
    if literal.parse::<i64>().is_ok() || literal.parse::<u64>().is_ok() {
        return None;
    }
    let magnitude = literal.trim_start_matches('-');
    let nearest = magnitude.parse::<f64>().ok().filter(|nearest| nearest.is_finite())?;
    if zmij::Buffer::new().format_finite(nearest) == magnitude {
        return None;
    }
    let exact = Decimal::from_token(magnitude);
    let precision = exact.digits.len().clamp(1, MAX_DIGITS) - 1;
    let neighbor = match exact.compare(&Decimal::from_token(&format!("{nearest:.precision$e}"))) {
        Ordering::Less => nearest.next_down(),
        Ordering::Equal => return None,
        Ordering::Greater => nearest.next_up().min(f64::MAX),
    };
    Some(if literal.starts_with('-') { -neighbor } else { neighbor })
}
