//! Bounds the time and memory of one validation.
//!
//! The validator has no limits of its own, and for a failed union it collects every error of every
//! alternative, which is exponential in the depth of a recursive document. So it reads the document
//! through a wrapper whose arrays and objects end early once the budget is exhausted.

use std::borrow::Cow;
use std::cell::Cell;
use std::time::{Duration, Instant};

use jsonschema::json::{Array, Json, JsonText, JsonTextNode, Node, NodeIdentity, Object};
use jsonschema::{JsonType, ValidationError};
use jsonschema_value::LazyInstance;
use serde_json::{Number, Value};

/// The time for a small document. Each byte adds a microsecond.
const BASE_TIMEOUT: Duration = Duration::from_secs(2);
/// The most memory for the errors that explain a violation.
const MAX_ERROR_BYTES: usize = 16 << 20;
/// The estimated size of an error, without the text that it copies from the document.
const BASE_ERROR_BYTES: usize = 512;
/// The number of values between two readings of the clock, unless a pattern is slow.
const CLOCK_INTERVAL: u32 = 1024;

struct Budget {
    timeout: Cell<Duration>,
    /// Set at the first reading of the clock, which a small document never reaches.
    deadline: Cell<Option<Instant>>,
    clock_interval: Cell<u32>,
    steps_until_clock: Cell<u32>,
    /// The size of an error at the longest path of the document.
    bytes_per_error: Cell<usize>,
    error_bytes: Cell<usize>,
    abort_reason: Cell<Option<&'static str>>,
}

thread_local! {
    static BUDGET: Budget = const {
        Budget {
            timeout: Cell::new(BASE_TIMEOUT),
            deadline: Cell::new(None),
            clock_interval: Cell::new(CLOCK_INTERVAL),
            steps_until_clock: Cell::new(CLOCK_INTERVAL),
            bytes_per_error: Cell::new(BASE_ERROR_BYTES),
            error_bytes: Cell::new(0),
            abort_reason: Cell::new(None),
        }
    };
}

/// Starts the budget for one pass over a document of `byte_count` bytes.
pub(super) fn reset(byte_count: usize, max_path_bytes: usize, has_slow_patterns: bool) {
    let clock_interval = if has_slow_patterns { 0 } else { CLOCK_INTERVAL };
    BUDGET.with(|budget| {
        budget.timeout.set(BASE_TIMEOUT + Duration::from_micros(byte_count as u64));
        budget.deadline.set(None);
        budget.clock_interval.set(clock_interval);
        budget.steps_until_clock.set(clock_interval);
        budget.bytes_per_error.set(BASE_ERROR_BYTES + max_path_bytes);
        budget.error_bytes.set(0);
        budget.abort_reason.set(None);
    });
}

/// Ends the pass. Its result is then meaningless, since `not` would invert a failure.
pub(super) fn abort(reason: &'static str) {
    BUDGET.with(|budget| {
        budget.abort_reason.update(|first| first.or(Some(reason)));
        budget.steps_until_clock.set(0);
    });
}

pub(super) fn get_abort_reason() -> Option<&'static str> {
    BUDGET.with(|budget| budget.abort_reason.get())
}

/// Counts one step, and returns whether the pass may continue.
#[inline]
pub(super) fn consume_step() -> bool {
    BUDGET.with(|budget| match budget.steps_until_clock.get().checked_sub(1) {
        Some(remaining) => {
            budget.steps_until_clock.set(remaining);
            true
        }
        None => check_deadline(budget),
    })
}

#[cold]
fn check_deadline(budget: &Budget) -> bool {
    if budget.abort_reason.get().is_some() {
        return false;
    }
    let now = Instant::now();
    let deadline = budget.deadline.get().unwrap_or(now + budget.timeout.get());
    budget.deadline.set(Some(deadline));
    budget.steps_until_clock.set(budget.clock_interval.get());
    if now > deadline {
        abort("validation timed out");
    }
    now <= deadline
}

/// Whether `error` was found before the pass was aborted, and so describes the real document.
pub(super) fn is_reliable(error: &ValidationError<'_>) -> bool {
    **error.instance() != false
}

/// [`JsonText`], read under the budget of this thread.
pub(super) struct Budgeted;

/// One value of the document.
#[derive(Clone, Copy)]
pub(super) struct Instance<'a>(pub JsonTextNode<'a>);

type TextObject<'a> = <JsonTextNode<'a> as Node<'a, JsonText>>::Object;
type TextArray<'a> = <JsonTextNode<'a> as Node<'a, JsonText>>::Array;

impl Json for Budgeted {
    type Node<'a> = Instance<'a>;
    type PreparedKey = String;
    type StringBuffer = <JsonText as Json>::StringBuffer;

    const KEYS_PER_LOOKUP: usize = JsonText::KEYS_PER_LOOKUP;
    const MEMBERS_PER_PROPERTY: usize = JsonText::MEMBERS_PER_PROPERTY;
    const ACYCLIC: bool = JsonText::ACYCLIC;

    fn prepare_key(key: &str) -> String {
        JsonText::prepare_key(key)
    }

    fn with_string_node<T>(
        buffer: &mut Self::StringBuffer,
        string: &str,
        visit: impl FnOnce(Instance<'_>) -> T,
    ) -> T {
        JsonText::with_string_node(buffer, string, |node| visit(Instance(node)))
    }
}

macro_rules! delegate {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {$(
        #[inline]
        fn $name(&self $(, $argument: $type)*) -> $result {
            self.0.$name($($argument),*)
        }
    )*};
}

impl<'a> Node<'a, Budgeted> for Instance<'a> {
    type Object = BudgetedObject<'a>;
    type Array = BudgetedArray<'a>;
    type Number = Number;

    delegate! {
        fn as_string(&self) -> Option<Cow<'a, str>>;
        fn as_number(&self) -> Option<Number>;
        fn as_boolean(&self) -> Option<bool>;
        fn is_null(&self) -> bool;
        fn is_number(&self) -> bool;
        fn is_string(&self) -> bool;
        fn json_type(&self) -> JsonType;
        fn string_length(&self) -> Option<u64>;
        fn equals_value(&self, expected: &Value) -> bool;
        fn to_value(&self) -> Cow<'a, Value>;
        fn identity(&self) -> Option<NodeIdentity>;
    }

    #[inline]
    fn as_object(&self) -> Option<Self::Object> {
        self.0.as_object().map(BudgetedObject)
    }

    #[inline]
    fn as_array(&self) -> Option<Self::Array> {
        self.0.as_array().map(BudgetedArray)
    }

    /// The validator calls this once for each error. In place of a copy of the value, the error
    /// gets the marker that [`is_reliable`] reads.
    fn lazy_value(&self) -> LazyInstance<'a> {
        let is_aborted = get_abort_reason().is_some();
        if !is_aborted {
            let quoted_bytes = self.estimate_quoted_bytes();
            BUDGET.with(|budget| {
                budget
                    .error_bytes
                    .update(|total| total + budget.bytes_per_error.get() + quoted_bytes);
                if budget.error_bytes.get() > MAX_ERROR_BYTES {
                    abort("too many errors");
                }
            });
        }
        LazyInstance::Ready(Cow::Owned(if is_aborted { Value::Bool(false) } else { Value::Null }))
    }
}

impl Instance<'_> {
    /// An error may list the unexpected keys or items of its value.
    fn estimate_quoted_bytes(&self) -> usize {
        let keys = self.0.as_object().into_iter().flat_map(|object| object.members());
        keys.map(|(key, _)| key.len() + size_of::<String>()).sum::<usize>()
            + self.0.as_array().map_or(0, |array| array.len())
    }
}

pub(super) struct BudgetedObject<'a>(TextObject<'a>);

impl<'a> Object<'a, Budgeted> for BudgetedObject<'a> {
    type Node = Instance<'a>;
    type MemberName = Cow<'a, str>;
    type MembersIter = Members<'a>;

    delegate! { fn len(&self) -> usize; }

    #[inline]
    fn get(&self, key: &String) -> Option<Instance<'a>> {
        consume_step().then(|| self.0.get(key))?.map(Instance)
    }

    #[inline]
    fn members(&self) -> Members<'a> {
        Members(self.0.members())
    }
}

pub(super) struct Members<'a>(<TextObject<'a> as Object<'a, JsonText>>::MembersIter);

impl<'a> Iterator for Members<'a> {
    type Item = (Cow<'a, str>, Instance<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (name, value) = self.0.next()?;
        consume_step().then_some((name, Instance(value)))
    }
}

pub(super) struct BudgetedArray<'a>(TextArray<'a>);

impl<'a> Array<'a, Budgeted> for BudgetedArray<'a> {
    type Node = Instance<'a>;
    type ElementsIter = Elements<'a>;

    delegate! {
        fn len(&self) -> usize;
        fn is_unique(&self) -> bool;
    }

    #[inline]
    fn elements(&self) -> Elements<'a> {
        Elements(self.0.elements())
    }
}

pub(super) struct Elements<'a>(<TextArray<'a> as Array<'a, JsonText>>::ElementsIter);

impl<'a> Iterator for Elements<'a> {
    type Item = Instance<'a>;

    #[inline]
    fn next(&mut self) -> Option<Instance<'a>> {
        self.0.next().filter(|_| consume_step()).map(Instance)
    }
}
