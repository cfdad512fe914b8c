//! Schemas as Boolean formulas over JSON values, in which equal subschemas are one node.

use std::collections::{BTreeSet, HashMap};
use std::ops::Not;
use std::rc::Rc;

use serde_json::Value;

/// A node of the [`Graph`], or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(usize);

impl Term {
    pub const TRUE: Self = Self(0);
    pub const FALSE: Self = Self(1);

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn negate_if(self, condition: bool) -> Self {
        Self(self.0 ^ usize::from(condition))
    }
}

impl Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        self.negate_if(true)
    }
}

/// A set of JSON types. Integers and other numbers are separate, so that no two types overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    pub const FRACTION: Self = Self(4);
    pub const BOOLEAN: Self = Self(8);
    pub const NULL: Self = Self(16);
    pub const OBJECT: Self = Self(32);
    pub const ARRAY: Self = Self(64);
    pub const NUMBER: Self = Self(2 | 4);
    pub const SCALAR: Self = Self(31);
    pub const ALL: Self = Self(127);
    pub const NAMES: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("null", Self::NULL),
    ];
    pub const SIZE_KEYWORDS: [(Self, &str, &str); 3] = [
        (Self::STRING, "minLength", "maxLength"),
        (Self::ARRAY, "minItems", "maxItems"),
        (Self::OBJECT, "minProperties", "maxProperties"),
    ];

    pub fn from_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.as_f64().is_some_and(|x| x.fract() != 0.0) => {
                Self::FRACTION
            }
            Value::Number(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn difference(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Self> {
        (0..7).map(|bit| Self(1 << bit)).filter(move |single| single.intersects(self))
    }
}

/// One constraint. Like a JSON Schema keyword, it accepts every value outside its [`Node::domain`].
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A conjunction. Its negation is a disjunction.
    All(Vec<Term>),
    /// A `$ref` to an enclosing schema, by its index in [`Graph::recursion_targets`].
    Recursion(usize),
    Type(Types),
    /// Scalars, as [`to_canonical_text`] encodes them.
    Enum(BTreeSet<String>),
    /// A keyword for numbers or strings, with its value. The validator evaluates it.
    Keyword(Types, &'static str, Value),
    /// The minimum length of a string or an array, or the minimum property count of an object.
    MinSize(Types, usize),
    MaxSize(Types, usize),
    Required(Rc<str>),
    Property(Rc<str>, Term),
    /// Every member whose name satisfies `name` has a value that satisfies `value`.
    Members {
        name: Term,
        value: Term,
    },
    Item(usize, Term),
    /// Every item from this index on.
    Items(usize, Term),
    /// At least this many items satisfy the term.
    Contains(usize, Term),
    UniqueItems,
    /// A keyword that is not modelled. Two such nodes are equivalent if `identity` is equal.
    Opaque {
        keyword: &'static str,
        identity: String,
    },
}

impl Node {
    pub fn domain(&self) -> Types {
        match self {
            Self::Keyword(types, ..) | Self::MinSize(types, _) | Self::MaxSize(types, _) => *types,
            Self::Required(_) | Self::Property(..) | Self::Members { .. } => Types::OBJECT,
            Self::Item(..) | Self::Items(..) | Self::Contains(..) | Self::UniqueItems => {
                Types::ARRAY
            }
            _ => Types::ALL,
        }
    }
}

/// The nodes of both schemas of a comparison.
pub struct Graph {
    nodes: Vec<Rc<Node>>,
    terms: HashMap<Rc<Node>, Term>,
    /// For each node, whether it contains a [`Node::Recursion`].
    recursion_flags: Vec<bool>,
    /// An entry is `None` while its schema is being compiled.
    pub recursion_targets: Vec<Option<Term>>,
}

impl Graph {
    pub fn new() -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            terms: HashMap::new(),
            recursion_flags: Vec::new(),
            recursion_targets: Vec::new(),
        };
        graph.add(Node::All(Vec::new()));
        graph
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn get_node(&self, term: Term) -> Rc<Node> {
        Rc::clone(&self.nodes[term.0 >> 1])
    }

    pub fn is_recursive(&self, term: Term) -> bool {
        self.recursion_flags[term.0 >> 1]
    }

    /// Replaces a [`Node::Recursion`] with its target.
    pub fn resolve(&self, term: Term) -> Term {
        match *self.nodes[term.0 >> 1] {
            Node::Recursion(index) => self.recursion_targets[index]
                .map_or(term, |target| target.negate_if(term.is_negated())),
            _ => term,
        }
    }

    pub fn add(&mut self, node: Node) -> Term {
        match node {
            // `Property` is not in this list: with any value, it still declares a name.
            Node::Members { value: Term::TRUE, .. }
            | Node::Members { name: Term::FALSE, .. }
            | Node::Item(_, Term::TRUE)
            | Node::Items(_, Term::TRUE)
            | Node::Contains(0, _)
            | Node::MinSize(_, 0)
            | Node::Type(Types::ALL) => Term::TRUE,
            Node::Enum(values) if values.is_empty() => Term::FALSE,
            node => *self.terms.entry(Rc::new(node)).or_insert_with_key(|node| {
                let is_recursive = |term: &Term| self.recursion_flags[term.0 >> 1];
                let flag = match &**node {
                    Node::Recursion(_) => true,
                    Node::All(terms) => terms.iter().any(is_recursive),
                    Node::Property(_, term)
                    | Node::Members { value: term, .. }
                    | Node::Item(_, term)
                    | Node::Items(_, term)
                    | Node::Contains(_, term) => is_recursive(term),
                    _ => false,
                };
                self.recursion_flags.push(flag);
                self.nodes.push(Rc::clone(node));
                Term((self.nodes.len() - 1) << 1)
            }),
        }
    }

    pub fn add_all(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        let mut terms: Vec<_> = terms.into_iter().filter(|&term| term != Term::TRUE).collect();
        terms.sort_unstable();
        terms.dedup();
        match terms[..] {
            [single] => single,
            _ => self.add(Node::All(terms)),
        }
    }

    pub fn add_any(&mut self, terms: impl IntoIterator<Item = Term>) -> Term {
        !self.add_all(terms.into_iter().map(Term::not))
    }

    /// Adds the constraint that a value equals one of `values`.
    pub fn add_enum<'a>(&mut self, values: impl IntoIterator<Item = &'a Value>) -> Term {
        let (mut scalars, mut branches) = (BTreeSet::new(), Vec::new());
        for value in values {
            let types = Types::from_value(value);
            let mut terms = Vec::new();
            let size = match value {
                Value::Array(items) => {
                    for (index, item) in items.iter().enumerate() {
                        let item = self.add_enum([item]);
                        terms.push(self.add(Node::Item(index, item)));
                    }
                    items.len()
                }
                Value::Object(members) => {
                    for (name, member) in members {
                        let member = self.add_enum([member]);
                        terms.push(self.add(Node::Property(name.as_str().into(), member)));
                        terms.push(self.add(Node::Required(name.as_str().into())));
                    }
                    members.len()
                }
                scalar => {
                    scalars.insert(to_canonical_text(scalar));
                    continue;
                }
            };
            let shape = [Node::Type(types), Node::MinSize(types, size), Node::MaxSize(types, size)];
            terms.extend(shape.map(|node| self.add(node)));
            branches.push(self.add_all(terms));
        }
        branches.push(self.add(Node::Enum(scalars)));
        self.add_any(branches)
    }

    /// Adds the constraint that a value is one of the strings in `names`.
    pub fn add_names<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Term {
        self.add(Node::Enum(names.into_iter().map(|name| Value::from(name).to_string()).collect()))
    }

    /// The alternatives of `term` if it is a disjunction, and otherwise `term` alone.
    pub fn get_branches(&self, term: Term) -> Vec<Term> {
        match &*self.nodes[term.0 >> 1] {
            Node::All(terms) if term.is_negated() => {
                terms.iter().map(|&term| self.resolve(!term)).collect()
            }
            _ => vec![term],
        }
    }
}

/// The JSON text of a scalar, which is the same for `1` and `1.0`.
pub fn to_canonical_text(scalar: &Value) -> String {
    match scalar.as_f64() {
        Some(float) if scalar.is_f64() && float.fract() == 0.0 && float.abs() < 2e19 => {
            (float as i128).to_string()
        }
        _ => scalar.to_string(),
    }
}
