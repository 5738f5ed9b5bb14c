//! The note that tells an HSA runtime about the kernels, as MessagePack and as YAML. Keys are in sorted order.

use std::fmt::Write;

use lanewise_kir::Space;
use rmp::encode as msgpack;

use super::{Compiled, Program};
use crate::{Abi, Target};

pub enum Metadata {
    Number(u32),
    Flag(bool),
    Text(String),
    List(Vec<Metadata>),
    Map(Vec<(&'static str, Metadata)>),
}

use Metadata::*;

/// The hidden arguments that code may read: kind, offset, size, and whether there is one for each axis.
const HIDDEN: [(&str, u32, u32, bool); 7] = [
    ("block_count", 0, 4, true),
    ("group_size", 12, 2, true),
    ("remainder", 18, 2, true),
    ("global_offset", 40, 8, true),
    ("grid_dims", 64, 2, false),
    ("private_base", 192, 4, false),
    ("shared_base", 196, 4, false),
];

fn name(text: &str) -> Metadata {
    Text(text.to_owned())
}

fn argument(offset: u32, size: u32, kind: &str) -> Vec<(&'static str, Metadata)> {
    vec![(".offset", Number(offset)), (".size", Number(size)), (".value_kind", name(kind))]
}

fn arguments(kernel: &Compiled, target: &Target) -> Vec<Metadata> {
    let mut list = Vec::new();
    for (parameter, offset) in kernel.entry.parameters.iter().zip(kernel.entry.argument_offsets(Abi::Hsa).0) {
        let kind = match parameter.points_to {
            None => "by_value",
            Some(Space::Local) => "dynamic_shared_pointer",
            Some(_) => "global_buffer",
        };
        let mut fields = argument(offset, parameter.size, kind);
        fields.extend(parameter.points_to.map(|space| (".address_space", name(space.name()))));
        fields.extend((parameter.points_to == Some(Space::Local)).then_some((".pointee_align", Number(128))));
        fields.extend(
            parameter.name.starts_with(|c: char| !c.is_ascii_digit()).then(|| (".name", name(&parameter.name))),
        );
        fields.sort_by_key(|field| field.0);
        list.push(Map(fields));
    }
    let count = if !kernel.interface.uses_hidden_arguments {
        0
    } else if target.isa.generation < 9 {
        7
    } else {
        5
    };
    for &(kind, offset, size, per_axis) in &HIDDEN[..count] {
        for (axis, suffix) in (0..).zip(if per_axis { &["_x", "_y", "_z"][..] } else { &[""] }) {
            let offset = kernel.entry.hidden_offset(Abi::Hsa) + offset + axis * size;
            list.push(Map(argument(offset, size, &format!("hidden_{kind}{suffix}"))));
        }
    }
    list
}

fn kernel(kernel: &Compiled, target: &Target) -> Metadata {
    let (usage, entry) = (&kernel.usage, &kernel.entry);
    let mut fields = vec![
        (".group_segment_fixed_size", Number(kernel.interface.lds_bytes)),
        (".kernarg_segment_align", Number(entry.parameters.iter().map(|x| x.align).fold(16, u32::max))),
        (".kernarg_segment_size", Number(kernel.argument_bytes(Abi::Hsa))),
        (".max_flat_workgroup_size", Number(entry.largest_group)),
        (".name", name(&kernel.name)),
        (".private_segment_fixed_size", Number(usage.scratch_bytes)),
        (".sgpr_count", Number(kernel.total_sgprs(target))),
        (".sgpr_spill_count", Number(usage.spilled_sgprs)),
        (".symbol", Text(format!("{}.kd", kernel.name))),
        (".uses_dynamic_stack", Flag(usage.has_calls)),
        (".vgpr_count", Number(usage.vgprs)),
        (".vgpr_spill_count", Number(usage.spilled_vgprs)),
        (".wavefront_size", Number(target.isa.lanes())),
    ];
    fields.extend(Some(arguments(kernel, target)).filter(|list| !list.is_empty()).map(|list| (".args", List(list))));
    fields.extend(entry.required_group.map(|sizes| (".reqd_workgroup_size", List(sizes.map(Number).into()))));
    fields.extend((target.isa.generation >= 10).then_some((".workgroup_processor_mode", Number(1))));
    fields.sort_by_key(|field| field.0);
    Map(fields)
}

impl Program {
    pub(super) fn metadata(&self) -> Option<Metadata> {
        let kernels = List(self.hsa_kernels().map(|function| kernel(function, &self.target)).collect());
        let version = List(vec![Number(1), Number(2)]);
        let fields =
            vec![("amdhsa.kernels", kernels), ("amdhsa.target", Text(self.target.id())), ("amdhsa.version", version)];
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
                let plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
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
