//! Canonical text as the `jsonpath_rust` crate sees it. A container is split into its children only
//! when the query looks inside, and each look is charged to a budget.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::cmp::Ordering;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use foldhash::HashMap;
use jsonpath_rust::query::queryable::Queryable;

use super::pattern::Pattern;
use crate::error::{Error, Result};
use crate::types::json::item::position;
use crate::types::json::{Step, Type, scan};

pub const TOO_MUCH_WORK: Error =
    Error::fixed("ERR the path takes too much work on this document; use fewer wildcards, '..' or filters");

// A unit of work is some tens of nanoseconds, or of bytes of memory. The budget lets a query visit
// every value a few times.
const LEAST_BUDGET: usize = 4_000_000;
const BUDGET_PER_BYTE: usize = 8;
const MOST_BUDGET: usize = 100_000_000;
/// For a value that joins a list.
const LISTING_COST: usize = 4;
/// For a match that a command may plan a change to.
const PLANNING_COST: usize = 3 * LISTING_COST;
/// The most that may go on nodes, and on the lists of one stage. Those stay in memory, and this
/// keeps them under a gigabyte.
const ROOM: usize = 6_000_000 * LISTING_COST;
const BYTES_PER_UNIT: usize = 32;
const COPIES_PER_UNIT: usize = 64;
const CACHED_REGEXES: usize = 16;

/// The crate gives a node no way to fail, so this unwinds to [`until_refused`]. It is no panic, and prints nothing.
fn refuse(error: Error) -> ! {
    resume_unwind(Box::new(error))
}

fn take(units: usize, from: &Cell<usize>) {
    from.set(from.get().checked_sub(units).unwrap_or_else(|| refuse(TOO_MUCH_WORK)));
}

pub fn until_refused<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|cause| *cause.downcast().unwrap_or_else(|panic| resume_unwind(panic)))
}

/// What the crate can ask a node for, by its position in a table.
#[derive(Debug)]
pub enum Term {
    Here,
    Root,
    Literal(String),
    Child {
        step: Step<String>,
        in_union: bool,
    },
    /// The node itself, charged for the union that comes next. `wide` of its selectors may match every child.
    BeforeUnion {
        selectors: usize,
        wide: usize,
    },
}

/// What the nodes of one run share.
pub struct Scope<'s> {
    terms: &'s [Term],
    /// For each term that is the same everywhere, its node.
    constants: Vec<OnceCell<Node<'s>>>,
    root: OnceCell<Node<'s>>,
    budget: Cell<usize>,
    room_for_nodes: Cell<usize>,
    room_for_lists: Cell<usize>,
    regexes: RefCell<HashMap<String, Pattern>>,
}

impl<'s> Scope<'s> {
    pub fn new(terms: &'s [Term], text_len: usize) -> Self {
        Self {
            terms,
            constants: vec![OnceCell::new(); terms.len()],
            root: OnceCell::new(),
            budget: Cell::new(MOST_BUDGET.min(LEAST_BUDGET + BUDGET_PER_BYTE * text_len)),
            room_for_nodes: Cell::new(ROOM),
            room_for_lists: Cell::new(ROOM),
            regexes: RefCell::default(),
        }
    }

    pub fn root(&'s self, text: &'s str) -> &'s Node<'s> {
        self.root.get_or_init(|| self.node(text, 0))
    }

    /// The lists that the stage made have been dropped.
    pub fn end_stage(&self) {
        self.room_for_lists.set(ROOM);
    }

    /// Charges for a match, which its command will read. One that is given a place has `levels` above the root.
    pub fn keep(&self, node: &Node, levels: Option<usize>) {
        self.list(levels.map_or(LISTING_COST, |levels| PLANNING_COST + levels + node.depth));
        self.spend(node.text.len() / BYTES_PER_UNIT / 4);
    }

    fn node(&'s self, text: &'s str, depth: usize) -> Node<'s> {
        Node { text, scope: Some(self), depth, children: OnceCell::new() }
    }

    fn spend(&self, units: usize) {
        take(units, &self.budget);
    }

    fn list(&self, units: usize) {
        self.spend(units);
        take(units, &self.room_for_lists);
    }

    fn is_match(&self, string: &str, pattern: &str) -> bool {
        let mut regexes = self.regexes.borrow_mut();
        if !regexes.contains_key(pattern) {
            if regexes.len() == CACHED_REGEXES {
                regexes.clear();
            }
            let compiled = Pattern::new(pattern, |units| self.spend(units));
            regexes.insert(pattern.to_owned(), compiled.unwrap_or_else(|error| refuse(error)));
        }
        let compiled = &regexes[pattern];
        self.spend(compiled.cost(string));
        compiled.is_match(string)
    }
}

#[derive(Clone, Default)]
pub struct Node<'s> {
    pub text: &'s str,
    /// Only the verdicts of filters have none.
    scope: Option<&'s Scope<'s>>,
    depth: usize,
    children: OnceCell<Box<Children<'s>>>,
}

#[derive(Clone, Default)]
struct Children<'s> {
    /// An array has none.
    names: Vec<&'s str>,
    nodes: Vec<Node<'s>>,
}

impl<'s> Node<'s> {
    /// The steps from here to a node that was found below.
    pub fn steps_to(&self, target: &Node) -> impl Iterator<Item = Step<&'s str>> {
        let (mut node, target) = (self, target.text.as_ptr());
        std::iter::from_fn(move || {
            let children = node.children.get().filter(|_| node.text.as_ptr() != target)?;
            let index =
                children.nodes.partition_point(|child| child.text.as_ptr() <= target).checked_sub(1)?;
            let name = children.names.get(index);
            node.scope?.spend(name.map_or(0, |name| name.len() / BYTES_PER_UNIT));
            node = &children.nodes[index];
            Some(name.map_or(Step::Index(index as i64), |name| Step::Name(*name)))
        })
    }

    fn children(&self, kind: Type) -> Option<(&'s Scope<'s>, &Children<'s>)> {
        let scope = self.scope.filter(|_| Type::of(self.text) == kind)?;
        let children = self.children.get_or_init(|| {
            scope.spend(self.text.len() / BYTES_PER_UNIT);
            let mut children = Children::default();
            for child in scan::children(self.text) {
                scope.spend(LISTING_COST);
                take(LISTING_COST, &scope.room_for_nodes);
                children.names.extend((kind == Type::Object).then_some(child.name));
                children.nodes.push(scope.node(child.value, self.depth + 1));
            }
            children.names.shrink_to_fit();
            children.nodes.shrink_to_fit();
            Box::new(children)
        });
        Some((scope, children))
    }

    /// The crate keeps a path beside each value that it lists, so deep ones cost more.
    fn listed(&self, kind: Type) -> Option<&Vec<Self>> {
        let (scope, Children { nodes, .. }) = self.children(kind)?;
        scope.spend(1);
        scope.list(nodes.len() * (LISTING_COST + self.depth / 4));
        Some(nodes)
    }

    fn child(&self, step: &Step<String>) -> Option<&Self> {
        match step {
            Step::Name(name) => {
                let (scope, Children { names, nodes }) = self.children(Type::Object)?;
                scope.spend(names.len() * name.len().max(4) / BYTES_PER_UNIT / 4);
                nodes.get(names.iter().position(|other| other == name)?)
            }
            Step::Index(index) => {
                let (_, Children { nodes, .. }) = self.children(Type::Array)?;
                nodes.get(position(*index, nodes.len() as u64)? as usize)
            }
        }
    }

    fn holds(&self, operator: &str, other: &Self) -> Option<bool> {
        let (scope, types) = (self.scope?, [self.text, other.text].map(Type::of));
        // Containers of different lengths differ, without a look inside.
        if !types[0].is_container() || self.text.len() == other.text.len() {
            let depth = if types[0].is_container() { scan::depth(self.text) } else { 1 };
            scope.spend(depth * (self.text.len() + other.text.len()) / BYTES_PER_UNIT);
        }
        if operator == "=~" {
            let is_match = || scope.is_match(&scan::unquote(self.text), &scan::unquote(other.text));
            return Some(types == [Type::String; 2] && is_match());
        }
        let order = scan::compare(self.text, other.text)?;
        Some(match operator {
            "==" => order.is_eq(),
            "!=" => order.is_ne(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            _ => order.is_ge(),
        })
    }
}

impl Queryable for Node<'_> {
    fn get(&self, term: &str) -> Option<&Self> {
        let (scope, number) = (self.scope?, term.parse::<usize>().ok()?);
        scope.spend(1);
        match scope.terms.get(number)? {
            Term::Here => Some(self),
            Term::Root => scope.root.get(),
            Term::Literal(text) => Some(scope.constants[number].get_or_init(|| scope.node(text, 0))),
            Term::Child { step, in_union } => {
                scope.list(if *in_union { LISTING_COST + self.depth / 4 } else { 0 });
                self.child(step)
            }
            // The crate copies a union's matches so far once for each selector.
            Term::BeforeUnion { selectors, wide } => {
                let children = self.children(Type::Array).or_else(|| self.children(Type::Object));
                let matches = selectors + wide.saturating_mul(children?.1.nodes.len());
                scope.spend(selectors.saturating_mul(matches) / COPIES_PER_UNIT);
                Some(self)
            }
        }
    }

    fn as_array(&self) -> Option<&Vec<Self>> {
        self.listed(Type::Array)
    }

    /// The crate would only copy the names into paths, which are not used.
    fn as_object(&self) -> Option<Vec<(&str, &Self)>> {
        Some(self.listed(Type::Object)?.iter().map(|node| ("", node)).collect())
    }

    fn as_bool(&self) -> Option<bool> {
        self.text.parse().ok()
    }

    /// A comparison. An operand that is missing is left out of `operands`.
    fn extension_custom(operator: &str, operands: Vec<Cow<Self>>) -> Self {
        let verdict = match &operands[..] {
            [left, right] => left.holds(operator, right),
            _ => None,
        };
        verdict.unwrap_or(operator == "!=").into()
    }

    // The rest serves the crate's own comparisons and functions, which no query here has.

    fn as_str(&self) -> Option<&str> {
        None
    }

    fn as_i64(&self) -> Option<i64> {
        None
    }

    fn as_f64(&self) -> Option<f64> {
        None
    }

    fn null() -> Self {
        Self::default()
    }
}

impl From<bool> for Node<'_> {
    fn from(verdict: bool) -> Self {
        Self { text: scan::boolean(verdict), ..Self::default() }
    }
}

macro_rules! null_from {
    ($($literal:ty),*) => {$(
        impl From<$literal> for Node<'_> {
            fn from(_: $literal) -> Self {
                Self::null()
            }
        }
    )*};
}

null_from!(&str, String, i64, f64, Vec<Self>);

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        scan::compare(self.text, other.text).is_some_and(Ordering::is_eq)
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.text)
    }
}
