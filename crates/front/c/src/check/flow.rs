//! What must be known of a function as a whole: its labels, its `switch`es and its returns.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use lanewise_base::Diagnostic;
use rustc_hash::FxHashMap;

use crate::handle;
use crate::messages::{Outcome, nearest, suggesting};
use crate::parse::Parser;
use crate::sources::Position;
use crate::token::Symbol;
use crate::tree::*;
use crate::types::{Scalar, Ty};

handle!(
    /// A stretch that no jump may enter: a statement expression, or the scope of an array of variable size.
    Region
);

const WHOLE_FUNCTION: Region = Region(0);
const ENTERS_REGION: &str = "a jump cannot enter a statement expression, or pass an array of variable length";

struct Label {
    name: Symbol,
    /// `None` until it is defined.
    region: Option<Region>,
}

struct OpenSwitch {
    scalar: Scalar,
    region: Region,
    /// By their first values, made to sort as unsigned ones.
    cases: BTreeMap<u128, Case>,
    default: Option<LabelId>,
    label_count: u32,
}

pub struct Body {
    pub function: FunctionId,
    pub region: Region,
    /// How many loops enclose the present point.
    pub loops: u32,
    /// How many labels there have been, without those of `switch`es that have ended.
    pub open_labels: u32,
    labels: PrimaryMap<LabelId, Label>,
    labels_by_name: FxHashMap<Symbol, LabelId>,
    jumps: Vec<(LabelId, Region, Position)>,
    /// The region around each. An inner one has the greater number.
    parents: PrimaryMap<Region, Region>,
    switches: Vec<OpenSwitch>,
}

impl Body {
    pub fn new(function: FunctionId) -> Body {
        Body {
            function,
            region: WHOLE_FUNCTION,
            loops: 0,
            open_labels: 0,
            labels: PrimaryMap::new(),
            labels_by_name: FxHashMap::default(),
            jumps: Vec::new(),
            parents: [WHOLE_FUNCTION].into_iter().collect(),
            switches: Vec::new(),
        }
    }

    pub fn is_in_switch(&self) -> bool {
        !self.switches.is_empty()
    }

    /// The last statement of a statement expression is its value.
    pub fn is_outside_expressions(&self) -> bool {
        self.region == WHOLE_FUNCTION
    }

    fn is_within(&self, mut inner: Region, outer: Region) -> bool {
        while inner > outer {
            inner = self.parents[inner];
        }
        inner == outer
    }
}

impl Parser<'_> {
    pub fn body(&mut self) -> &mut Body {
        self.body.as_mut().expect("statements stand in functions")
    }

    pub fn enter_region(&mut self) {
        let body = self.body();
        body.region = body.parents.push(body.region);
    }

    fn label_named(&mut self, name: Symbol) -> LabelId {
        let local = self.scopes.local_label(name);
        let body = self.body();
        local.unwrap_or_else(|| {
            *body.labels_by_name.entry(name).or_insert_with(|| body.labels.push(Label { name, region: None }))
        })
    }

    pub fn declare_local_label(&mut self, name: Symbol) {
        let label = self.body().labels.push(Label { name, region: None });
        self.scopes.bind_local_label(name, label);
    }

    pub fn define_label(&mut self, name: Symbol, at: Position) -> Outcome<LabelId> {
        let label = self.label_named(name);
        let body = self.body();
        body.open_labels += 1;
        match body.labels[label].region.replace(body.region) {
            Some(_) => Err(self.error(at, format!("the label `{}` is defined twice", self.name(name)))),
            None => Ok(label),
        }
    }

    pub fn use_label(&mut self, name: Symbol, at: Position) -> LabelId {
        let label = self.label_named(name);
        let body = self.body();
        body.jumps.push((label, body.region, at));
        label
    }

    /// Returns the value after its promotion.
    pub fn begin_switch(&mut self, value: ExprId) -> Outcome<ExprId> {
        let value = self.value(value)?;
        let value = self.promote(value);
        let Some(scalar) = self.program.types.integer(self.ty(value)) else {
            return Err(self.error(
                self.program[value].at,
                format!("a `switch` takes an integer, not a `{}`", self.spell_type_of(value)),
            ));
        };
        let body = self.body();
        body.switches.push(OpenSwitch {
            scalar,
            region: body.region,
            cases: BTreeMap::new(),
            default: None,
            label_count: 0,
        });
        Ok(value)
    }

    pub fn end_switch(&mut self) -> (Vec<Case>, Option<LabelId>) {
        let body = self.body();
        let switch = body.switches.pop().expect("it was begun");
        body.open_labels -= switch.label_count;
        let mut cases: Vec<Case> = switch.cases.into_values().collect();
        cases.sort_by_key(|case| case.label);
        (cases, switch.default)
    }

    fn label_in_switch(&mut self, at: Position) -> Outcome<(LabelId, &mut OpenSwitch)> {
        let region = self.body().region;
        match self.body().switches.last().map(|switch| switch.region) {
            None => return Err(self.error(at, "this label is in no `switch`")),
            Some(own) if own != region => return Err(self.error(at, ENTERS_REGION)),
            Some(_) => {}
        }
        let body = self.body();
        let switch = body.switches.last_mut().expect("there is one");
        switch.label_count += 1;
        body.open_labels += 1;
        Ok((body.labels.push(Label { name: Symbol::EMPTY, region: Some(region) }), switch))
    }

    pub fn add_default(&mut self, at: Position) -> Outcome<LabelId> {
        let (label, switch) = self.label_in_switch(at)?;
        match switch.default.replace(label) {
            Some(_) => Err(self.error(at, "this `switch` has a `default` already")),
            None => Ok(label),
        }
    }

    pub fn add_case(&mut self, first: u128, last: u128, at: Position) -> Outcome<LabelId> {
        let (label, switch) = self.label_in_switch(at)?;
        let scalar = switch.scalar;
        let case = Case { first: scalar.wrap(first), last: scalar.wrap(last), label };
        let key = |value: u128| value ^ u128::from(scalar.is_signed()) << 127;
        if key(case.first) > key(case.last) {
            return Ok(label);
        }
        if switch
            .cases
            .range(..=key(case.last))
            .next_back()
            .is_some_and(|(_, before)| key(before.last) >= key(case.first))
        {
            return Err(self.error(at, "an earlier `case` has this value"));
        }
        switch.cases.insert(key(case.first), case);
        Ok(label)
    }

    pub fn returned(&mut self, value: Option<ExprId>, at: Position) -> Outcome<Option<ExprId>> {
        let function = self.body().function;
        let signature = self.program.types.signature(self.program.functions[function].ty);
        let result = signature.map_or(Ty::VOID, |signature| signature.result);
        match value {
            None if result.is_void() => Ok(None),
            None => Err(self.error(at, format!("this function must return a `{}`", self.spell(result)))),
            Some(value) if result.is_void() && self.ty(value).is_void() => Ok(Some(value)),
            Some(_) if result.is_void() => Err(self.error(at, "a `void` function cannot return a value")),
            Some(value) => self.converted(value, result).map(Some),
        }
    }

    /// `end` is the closing brace.
    pub fn end_definition(&mut self, body: Body, block: Statement, end: Position) {
        for &(label, from, at) in &body.jumps {
            match body.labels[label] {
                Label { region: Some(region), .. } if body.is_within(from, region) => {}
                Label { region: Some(_), .. } => _ = self.error(at, ENTERS_REGION),
                Label { name, .. } if !self.input.messages.is_stopped() => {
                    let defined = body.labels.values().filter(|label| label.region.is_some());
                    let error = Diagnostic::invalid(format!("there is no label `{}`", self.name(name)));
                    let error = suggesting(error, nearest(self.name(name), defined.map(|label| self.name(label.name))));
                    self.report(at, error);
                }
                _ => {}
            }
        }
        let signature = self.program.types.signature(self.program.functions[body.function].ty);
        let has_result = signature.is_some_and(|signature| !signature.result.is_void());
        // A statement with an error has been left out, and may have been the `return`.
        if has_result && !self.input.messages.has_errors() && self.program.surely_ends(&block) {
            self.warn(end, "this function can end without returning a value");
        }
        self.program.functions[body.function].body = Some(block);
    }
}

impl Program {
    /// Whether control can plainly come out at the end of a statement. Where that is hard to tell, it cannot.
    fn surely_ends(&self, statement: &Statement) -> bool {
        match &statement.kind {
            StatementKind::Declare(_) | StatementKind::Label(_) => true,
            StatementKind::Expression(effect) => match self[*effect].kind {
                ExprKind::Call(callee, _) => {
                    !matches!(self[callee].kind, ExprKind::Function(id) if self.functions[id].traits.contains(Traits::NO_RETURN))
                }
                kind => matches!(kind, ExprKind::Assign(..) | ExprKind::Update { .. }),
            },
            StatementKind::Block(statements) => statements.iter().all(|inner| self.surely_ends(inner)),
            StatementKind::If(arms) => {
                let is_open =
                    |(condition, _): &(Option<ExprId>, Statement)| condition.is_none_or(|id| self.truth(id).is_none());
                let has_else = arms.iter().any(|(condition, _)| condition.is_none());
                arms.iter().all(is_open) && (!has_else || arms.iter().any(|(_, arm)| self.surely_ends(arm)))
            }
            StatementKind::Loop(inner) => {
                inner.tests_first && inner.condition.is_some_and(|id| self.truth(id).is_none())
            }
            _ => false,
        }
    }
}
