//! The part of a path that may match several values, as the `jsonpath_rust` crate runs it.
//!
//! The crate's syntax tree is rewritten so that every single step and every operand is a "name"
//! that [`Node`] looks up in a table of [`Term`]s, and every comparison a function that it
//! supplies. That is how work is counted, and how integers are compared with all their digits.

use jsonpath_rust::parser::errors::JsonPathError;
use jsonpath_rust::parser::model::{
    Comparable, Filter, FilterAtom, FnArg, JpQuery, Literal, Segment, Selector, SingularQuery,
    SingularQuerySegment, Test, TestFunction,
};
use jsonpath_rust::parser::parse_json_path;
use jsonpath_rust::query::js_path_process;
use pest::error::InputLocation;

use super::Match;
use super::dialect::Translation;
use super::node::{Node, Scope, Term, until_refused};
use crate::error::{Error, Result};
use crate::types::json::{Item, Place, Step, scan};

/// The longest path that is more than single names and indexes.
const QUERY_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct Query {
    /// A segment each. The crate would run a union's selectors one after another over all the
    /// values so far, which is the wrong order, so it gets one segment and one value at a time.
    stages: Vec<JpQuery>,
    terms: Vec<Term>,
}

impl Query {
    /// Reads `path` from the byte `start` on.
    pub fn parse(path: &str, start: usize) -> Result<Self> {
        if path.len() > QUERY_BYTES {
            return Err(Error::err(format_args!(
                "the path is malformed at position {start}, or has a wildcard or filter and is over 64 KiB"
            )));
        }
        let translation = Translation::of(path, start)?;
        let parsed = parse_json_path(&translation.standard).map_err(|error| match error {
            // For a bracket that is never closed, the parser would point to where its contents start.
            _ if is_cut_short(&translation.standard) => {
                translation.error_at(path, translation.standard.len())
            }
            JsonPathError::PestError(error) => {
                let (InputLocation::Pos(at) | InputLocation::Span((at, _))) = error.location;
                translation.error_at(path, at)
            }
            JsonPathError::MaxNestingDepthExceeded(_) => Error::err(error),
            _ => translation.error_at(path, 0),
        })?;
        let mut rewriter = Rewriter { translation, terms: vec![Term::Here, Term::Root] };
        let segments =
            rewriter.segments(&parsed.segments).ok_or_else(|| rewriter.translation.error_at(path, 0))?;
        let stages = segments.into_iter().map(|segment| JpQuery::new(vec![segment])).collect();
        let mentions_root = rewriter.translation.standard[1..].contains('$');
        if !mentions_root {
            rewriter.terms[ROOT] = Term::Here;
        }
        Ok(Self { stages, terms: rewriter.terms })
    }

    /// Whether a filter looks at `$`, so that the query must be run on the whole document.
    pub fn mentions_root(&self) -> bool {
        matches!(self.terms[ROOT], Term::Root)
    }

    /// What it matches in `text`. The matches have places only if `start`, the text's own, is given.
    pub fn run<'t>(&self, text: &'t str, start: Option<&Place<'t>>) -> Result<Vec<Match<'t>>> {
        // A node's text lives no longer than its scope, so results are cut from `text` afresh.
        let lasting = |part: &str| &text[scan::range_of(text, part)];
        until_refused(|| {
            let scope = Scope::new(&self.terms, text.len());
            let root = scope.root(text);
            let mut nodes = vec![root];
            for stage in &self.stages {
                let next = |node| js_path_process(stage, node).into_iter().flatten().map(|found| found.val);
                nodes = nodes.into_iter().flat_map(next).collect();
                scope.end_stage();
            }
            let found = |node: &Node| {
                scope.keep(node, start.map(Vec::len));
                let mut place = start.cloned().unwrap_or_default();
                if start.is_some() {
                    place.extend(root.steps_to(node).map(|step| match step {
                        Step::Name(name) => Step::Name(lasting(name)),
                        Step::Index(index) => Step::Index(index),
                    }));
                }
                Match { place, item: Item::Packed(lasting(node.text).into()) }
            };
            nodes.into_iter().map(found).collect()
        })
    }
}

fn is_cut_short(standard: &str) -> bool {
    ["]", ")]"].iter().any(|end| parse_json_path(&[standard, end].concat()).is_ok())
}

/// The positions of the two terms that every table starts with.
const HERE: usize = 0;
const ROOT: usize = 1;

fn look_up(term: usize) -> Segment {
    Segment::name(&term.to_string())
}

/// Its methods give `None` for what RedisJSON's paths lack.
struct Rewriter {
    translation: Translation,
    terms: Vec<Term>,
}

impl Rewriter {
    fn term(&mut self, term: Term) -> usize {
        self.terms.push(term);
        self.terms.len() - 1
    }

    fn value(&self, number: usize) -> Option<String> {
        self.translation.values.get(number).cloned()
    }

    fn name(&self, stand_in: &str) -> Option<Step<String>> {
        self.value(stand_in.parse().ok()?).map(Step::Name)
    }

    fn segments(&mut self, segments: &[Segment]) -> Option<Vec<Segment>> {
        let mut rewritten = Vec::new();
        for mut segment in segments {
            if let Segment::Descendant(inner) = segment {
                rewritten.push(Segment::Descendant(Box::new(look_up(HERE))));
                segment = inner;
            }
            if let Segment::Selectors(union) = segment {
                let is_wide = |one: &&Selector| !matches!(one, Selector::Name(_) | Selector::Index(_));
                let (selectors, wide) = (union.len(), union.iter().filter(is_wide).count());
                rewritten.push(look_up(self.term(Term::BeforeUnion { selectors, wide })));
            }
            rewritten.push(match segment {
                Segment::Selector(selector) => Segment::Selector(self.selector(selector, false)?),
                Segment::Selectors(union) => Segment::Selectors(
                    union.iter().map(|one| self.selector(one, true)).collect::<Option<_>>()?,
                ),
                Segment::Descendant(_) => return None,
            });
        }
        Some(rewritten)
    }

    fn selector(&mut self, selector: &Selector, in_union: bool) -> Option<Selector> {
        let step = match selector {
            Selector::Name(stand_in) => self.name(stand_in)?,
            Selector::Index(index) => Step::Index(*index),
            Selector::Filter(filter) => return self.filter(filter).map(Selector::Filter),
            Selector::Wildcard | Selector::Slice(..) => return Some(selector.clone()),
        };
        Some(Selector::Name(self.term(Term::Child { step, in_union }).to_string()))
    }

    fn filter(&mut self, filter: &Filter) -> Option<Filter> {
        let mut each = |parts: &[Filter]| parts.iter().map(|part| self.filter(part)).collect::<Option<_>>();
        Some(Filter::Atom(match filter {
            Filter::Or(parts) => return each(parts).map(Filter::Or),
            Filter::And(parts) => return each(parts).map(Filter::And),
            Filter::Atom(FilterAtom::Filter { expr, not }) => FilterAtom::filter(self.filter(expr)?, *not),
            Filter::Atom(FilterAtom::Test { expr, not }) => {
                let (from, segments) = match &**expr {
                    Test::RelQuery(segments) => (HERE, segments),
                    Test::AbsQuery(query) => (ROOT, &query.segments),
                    Test::Function(_) => return None,
                };
                FilterAtom::test(
                    Test::RelQuery([vec![look_up(from)], self.segments(segments)?].concat()),
                    *not,
                )
            }
            Filter::Atom(FilterAtom::Comparison(comparison)) => {
                let (left, right) = comparison.vals();
                let operator = self.translation.operators.pop_front()?.to_owned();
                let call = TestFunction::Custom(operator, vec![self.operand(left)?, self.operand(right)?]);
                FilterAtom::test(Test::Function(Box::new(call)), false)
            }
        }))
    }

    fn operand(&mut self, operand: &Comparable) -> Option<FnArg> {
        let (from, steps) = match operand {
            Comparable::SingularQuery(SingularQuery::Current(steps)) => (HERE, &steps[..]),
            Comparable::SingularQuery(SingularQuery::Root(steps)) => (ROOT, &steps[..]),
            Comparable::Literal(literal) => {
                let text = match literal {
                    Literal::String(stand_in) => self.value(stand_in.parse().ok()?)?,
                    Literal::Float(stand_in) => self.value(*stand_in as usize)?,
                    // Every number that is compared has been set aside.
                    Literal::Int(_) => return None,
                    Literal::Bool(value) => value.to_string(),
                    Literal::Null => "null".to_owned(),
                };
                (self.term(Term::Literal(text)), &[][..])
            }
            Comparable::Function(_) => return None,
        };
        let mut segments = vec![look_up(from)];
        for step in steps {
            let step = match step {
                SingularQuerySegment::Name(stand_in) => self.name(stand_in)?,
                SingularQuerySegment::Index(index) => Step::Index(*index),
            };
            segments.push(look_up(self.term(Term::Child { step, in_union: false })));
        }
        Some(FnArg::Test(Box::new(Test::RelQuery(segments))))
    }
}
