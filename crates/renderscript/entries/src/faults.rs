//! Turns the marks of what may fail into records in the log, and reads those records back.
//!
//! Needs split pointers. Leaves no `Primitive::Fault` or `Primitive::TooLong`.

use lanewise_base::{Diagnostic, Span};
use lanewise_kir::{Builder, Flags, Function, InstData, Op, Query, Type, Values};
use lanewise_opt::rewrite;
use lanewise_renderscript::abi::{Call, Record};
use lanewise_rs_library::{Machine, Primitive};

use crate::link::holder_of;
use crate::split::ADDRESS;
use crate::{Entry, Part, Script};

/// Something that may fail: an array of variable length, or an access whose failure is reported.
pub struct FaultSite {
    span: Span,
    /// `{cell}` stands for the cell's position.
    message: String,
}

fn stray_access(script: &Script, func: &Function, fault: &InstData) -> String {
    let stated = fault.args.get(2).and_then(|&start| func.as_const(start)).map(|start| start as u32);
    let held = holder_of(func, fault.args[0]).filter(|holder| holder.in_state).map(|holder| holder.offset);
    let variable = stated.or(held).and_then(|offset| script.state.variable_at(&script.module, offset));
    let access = if func.as_const(fault.args[1]) == Some(0) { "a read" } else { "a write" };
    match variable {
        Some(name) => format!("{access} is outside `{name}`"),
        None => format!("{access} is out of bounds"),
    }
}

/// The record holds the site's number, the cell's position, and then `details`.
fn log(b: &mut Builder, record: Record, number: usize, details: &[u32]) {
    lanewise_library::build(b, |site| {
        let m = Machine { site, pointer: ADDRESS };
        let id = |axis| site.make(|b| b.pure(Op::Query(Query::GlobalId, axis), Flags::NONE, &[], Type::I32));
        let [x, y, z] = [0, 1, 2].map(|axis| id(axis) + m.read(Call::Start, axis.into()));
        let mut words = vec![m.int(number as u32), x, y, z];
        words.extend(details.iter().map(|&detail| m.int(detail)));
        m.log(record, &words, m.int(0), |_| {});
    });
}

pub fn log_faults(func: &mut Function, script: &Script, part: Part) -> Vec<FaultSite> {
    let name = script.name_of(part);
    let cell = if let Part::Kernel(_) = part { ", cell {cell}" } else { "" };
    let mut sites = Vec::new();
    rewrite(func, |b, data| {
        let what = match Primitive::of(b.func, data)? {
            Primitive::Fault => {
                log(b, Record::Fault, sites.len(), &[]);
                stray_access(script, b.func, data)
            }
            Primitive::TooLong => {
                let limit = b.func.as_const(data.args[0])? as u32;
                log(b, Record::TooLong, sites.len(), &[data.span.line, limit]);
                format!("an array of variable length is over its limit of {limit} bytes")
            }
            _ => return None,
        };
        sites.push(FaultSite { span: data.span, message: format!("in `{name}`{cell}: {what}") });
        Some(Values::new())
    });
    sites
}

impl Entry {
    /// By their numbers in the log, for a host that cannot call [`Entry::fault`]. `{cell}` stands for the cell's position.
    pub fn possible_faults(&self) -> impl Iterator<Item = Diagnostic> {
        self.fault_sites.iter().map(|site| Diagnostic::invalid(&site.message).at(self.kernel.module.place(site.span)))
    }

    /// What the words of a [`Record::Fault`] or a [`Record::TooLong`] mean.
    pub fn fault(&self, words: &[u32]) -> Option<Diagnostic> {
        let &[number, x, y, z, ..] = words else { return None };
        let site = self.fault_sites.get(number as usize)?;
        let message = site.message.replace("{cell}", &format!("({x}, {y}, {z})"));
        Some(Diagnostic::invalid(message).at(self.kernel.module.place(site.span)))
    }
}
