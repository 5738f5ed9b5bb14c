//! The note that tells an HSA runtime about the kernels, as MessagePack and as YAML. Keys are in sorted order.

use std::fmt::Write;

use lanewise_kir::Space;
use rmp::encode as msgpack;

use super::{Compiled, Program};
use crate::hardware::Hardware;
use crate::{Abi, CodeObjectVersion, Resource};

pub enum Metadata {
    Number(u32),
    Flag(bool),
    Text(String),
    List(Vec<Metadata>),
    Map(Vec<(&'static str, Metadata)>),
}

use Metadata::*;

fn name(text: &str) -> Metadata {
    Text(text.to_owned())
}

fn argument(offset: u32, size: u32, kind: &str) -> Vec<(&'static str, Metadata)> {
    vec![(".offset", Number(offset)), (".size", Number(size)), (".value_kind", name(kind))]
}

fn arguments(kernel: &Compiled, program: &Program) -> Vec<Metadata> {
    let mut list = Vec::new();
    for (parameter, offset) in kernel.entry.parameters.iter().zip(kernel.entry.argument_offsets(Abi::Hsa).0) {
        let kind = match (parameter.resource, parameter.points_to) {
            (Some(Resource::Image { .. }), _) => "image",
            (Some(Resource::Sampler), _) => "sampler",
            (Some(Resource::Pipe), _) => "pipe",
            (Some(Resource::Queue), _) => "queue",
            (None, None) => "by_value",
            (None, Some(Space::Local)) => "dynamic_shared_pointer",
            (None, Some(_)) => "global_buffer",
        };
        let mut fields = argument(offset, parameter.size, kind);
        if let Some(Resource::Image { readable, writable }) = parameter.resource {
            let access = match (readable, writable) {
                (true, true) => "read_write",
                (true, false) => "read_only",
                (false, _) => "write_only",
            };
            fields.push((".access", name(access)));
        }
        fields.extend(parameter.points_to.map(|space| (".address_space", name(space.name()))));
        fields.extend((parameter.points_to == Some(Space::Local)).then_some((".pointee_align", Number(128))));
        fields.extend(
            parameter.name.starts_with(|c: char| !c.is_ascii_digit()).then(|| (".name", name(&parameter.name))),
        );
        fields.sort_by_key(|field| field.0);
        list.push(Map(fields));
    }
    if kernel.interface.uses_hidden_arguments {
        let start = kernel.entry.hidden_offset(Abi::Hsa);
        let declared = kernel.hidden_reads.declared(&kernel.entry, &program.target, &program.print_formats);
        list.extend(declared.iter().map(|x| Map(argument(start + x.offset, x.size, &format!("hidden_{}", x.kind)))));
    }
    list
}

fn kernel(kernel: &Compiled, program: &Program) -> Metadata {
    let target = &program.target;
    let usage = &kernel.usage;
    let entry = &kernel.entry;
    let mut fields = vec![
        (".group_segment_fixed_size", Number(kernel.interface.lds_bytes)),
        (".kernarg_segment_align", Number(entry.parameters.iter().map(|x| x.align).fold(16, u32::max))),
        (".kernarg_segment_size", Number(kernel.argument_bytes(target))),
        (".max_flat_workgroup_size", Number(entry.largest_group)),
        (".name", name(&kernel.name)),
        (".private_segment_fixed_size", Number(usage.scratch_bytes)),
        (".sgpr_count", Number(kernel.total_sgprs(target))),
        (".sgpr_spill_count", Number(usage.spilled_sgprs)),
        (".symbol", Text(format!("{}.kd", kernel.name))),
        (".vgpr_count", Number(usage.vgprs)),
        (".vgpr_spill_count", Number(usage.spilled_vgprs)),
        (".wavefront_size", Number(target.isa.lanes())),
    ];
    fields.extend(Some(arguments(kernel, program)).filter(|list| !list.is_empty()).map(|list| (".args", List(list))));
    fields.extend(entry.required_group.map(|sizes| (".reqd_workgroup_size", List(sizes.map(Number).into()))));
    fields.extend(target.isa.has(Hardware::AccumulationRegisters).then_some((".agpr_count", Number(0))));
    if target.version != CodeObjectVersion::V4 {
        fields.push((".uses_dynamic_stack", Flag(usage.has_calls)));
        fields.extend(entry.needs_whole_groups.then_some((".uniform_work_group_size", Number(1))));
        fields
            .extend(target.isa.has(Hardware::WorkgroupProcessors).then_some((".workgroup_processor_mode", Number(1))));
    }
    fields.sort_by_key(|field| field.0);
    Map(fields)
}

impl Program {
    pub(super) fn metadata(&self) -> Option<Metadata> {
        let kernels = List(self.hsa_kernels().map(|function| kernel(function, self)).collect());
        let minor = if self.target.version == CodeObjectVersion::V4 { 1 } else { 2 };
        let version = List(vec![Number(1), Number(minor)]);
        let mut fields =
            vec![("amdhsa.kernels", kernels), ("amdhsa.target", Text(self.target.id())), ("amdhsa.version", version)];
        if !self.print_formats.is_empty() {
            fields.insert(1, ("amdhsa.printf", List(self.print_formats.iter().map(|format| name(format)).collect())));
        }
        (self.target.abi == Abi::Hsa).then_some(Map(fields))
    }
}

impl Metadata {
    pub fn pack(&self, out: &mut Vec<u8>) {
        const INFALLIBLE: &str = "a vector takes any bytes";
        match self {
            Number(number) => _ = msgpack::write_uint(out, (*number).into()).expect(INFALLIBLE),
            Flag(flag) => msgpack::write_bool(out, *flag).expect(INFALLIBLE),
            Text(text) => msgpack::write_str(out, text).expect(INFALLIBLE),
            List(items) => {
                msgpack::write_array_len(out, items.len() as u32).expect(INFALLIBLE);
                items.iter().for_each(|item| item.pack(out));
            }
            Map(fields) => {
                msgpack::write_map_len(out, fields.len() as u32).expect(INFALLIBLE);
                for (key, value) in fields {
                    msgpack::write_str(out, key).expect(INFALLIBLE);
                    value.pack(out);
                }
            }
        }
    }

    /// Continues the current line; further lines start with `indent` spaces.
    pub fn yaml(&self, indent: usize, out: &mut String) {
        let new_line = |out: &mut String, indent| _ = write!(out, "\n{:indent$}", "");
        match self {
            Number(number) => _ = write!(out, "{number}"),
            Flag(flag) => _ = write!(out, "{flag}"),
            // LLVM reads even a quoted `n` or `inf` as a boolean or a number, unless it has a tag.
            Text(text)
                if text.len() > 8
                    && text.starts_with(char::is_alphabetic)
                    && text.bytes().all(|x| x.is_ascii_alphanumeric() || b"_.-".contains(&x)) =>
            {
                out.push_str(text)
            }
            Text(text) => {
                let plain = |c: char| c.is_ascii_alphanumeric() || "_.-:% ,=".contains(c);
                let escaped: String = text
                    .chars()
                    .map(|c| if plain(c) { c.into() } else { format!("\\U{:08x}", u32::from(c)) })
                    .collect();
                _ = write!(out, "!str \"{escaped}\"");
            }
            List(items) if items.is_empty() => out.push_str("[]"),
            List(items) => {
                for item in items {
                    new_line(out, indent + 2);
                    out.push_str("- ");
                    item.yaml(indent + 4, out);
                }
            }
            Map(fields) => {
                for (index, (key, value)) in fields.iter().enumerate() {
                    if index > 0 {
                        new_line(out, indent);
                    }
                    _ = write!(
                        out,
                        "{key}:{}",
                        if matches!(value, List(items) if !items.is_empty()) { "" } else { " " }
                    );
                    value.yaml(indent, out);
                }
            }
        }
    }
}
