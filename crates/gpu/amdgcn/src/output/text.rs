//! Assembly text that `llvm-mc` turns into the same bytes as [`Program::relocatable`].

use std::fmt::{self, Write};

use lanewise_gcn_isa::Feature;

use super::names::symbol;
use super::{Compiled, Padding, Program, Variable};
use crate::hardware::Hardware;
use crate::mir::{Part, Reference};
use crate::{Abi, Linkage};

impl Program {
    pub fn text(&self) -> String {
        let mut out = String::new();
        self.write_text(&mut out).expect("a string takes any text");
        out
    }

    fn write_text(&self, out: &mut String) -> fmt::Result {
        if self.target.abi == Abi::Hsa {
            writeln!(
                out,
                "\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version {}",
                self.target.id(),
                self.target.version as u8
            )?;
        }
        let configuration = self.configuration();
        if !configuration.is_empty() {
            writeln!(out, "\t.section .AMDGPU.config,\"\",@progbits")?;
            configuration
                .iter()
                .try_for_each(|[register, value]| writeln!(out, "\t.long {register:#x}, {value:#x}"))?;
        }
        writeln!(out, "\t.text")?;
        self.functions
            .iter()
            .enumerate()
            .try_for_each(|(number, function)| self.write_function(out, number, function))?;
        if let Some(Padding { filler, align, dwords }) = self.code_padding() {
            writeln!(out, "\t.p2alignl {}, {filler:#x}\n\t.fill {dwords}, 4, {filler:#x}", align.ilog2())?;
        }
        self.hsa_kernels().try_for_each(|kernel| self.write_descriptor(out, kernel))?;
        self.variables.iter().try_for_each(|variable| write_variable(out, variable))?;
        if let Some(metadata) = self.metadata() {
            out.push_str("\t.amdgpu_metadata\n---\n");
            metadata.yaml(0, out);
            out.push_str("\n...\n\t.end_amdgpu_metadata\n");
        }
        Ok(())
    }

    fn write_function(&self, out: &mut String, number: usize, function: &Compiled) -> fmt::Result {
        let name = symbol(&function.name);
        let listing = &function.listing;
        match function.entry.linkage {
            Linkage::Exported => writeln!(out, "\t.globl {name}")?,
            Linkage::Weak => writeln!(out, "\t.weak {name}")?,
            Linkage::Internal => {}
        }
        writeln!(out, "\t.p2align {}\n\t.type {name},@function\n{name}:", function.alignment().ilog2())?;
        for words in function.mesa_header(&self.target).iter().flat_map(|header| header.chunks(8)) {
            writeln!(out, "\t.long {}", words.iter().map(|word| format!("{word:#x}")).collect::<Vec<_>>().join(", "))?;
        }
        let mut is_target = vec![false; listing.lines.len() + 1];
        listing.lines.iter().filter_map(|line| line.target()).for_each(|label| is_target[listing.labels[label]] = true);
        for (index, is_target) in is_target.into_iter().enumerate() {
            if is_target {
                writeln!(out, ".LBB{number}_{index}:")?;
            }
            let Some(line) = listing.lines.get(index) else { break };
            let reference = match line.reference {
                Reference::Block(label) => Some(format!(".LBB{number}_{}", listing.labels[label as usize])),
                Reference::Symbol(index, part) => {
                    let name = symbol(&function.symbols[index as usize]);
                    Some(match part {
                        Part::RelativeLow(distance) => format!("{name}@rel32@lo+{distance}"),
                        Part::RelativeHigh(distance) => format!("{name}@rel32@hi+{distance}"),
                        Part::Absolute => name,
                    })
                }
                _ => None,
            };
            out.push('\t');
            line.inst.print(self.target.isa, self.target.syntax, reference.as_deref(), out);
            out.push('\n');
        }
        writeln!(out, ".Lfunc_end{number}:\n\t.size {name}, .Lfunc_end{number}-{name}")?;
        let usage = function.usage;
        writeln!(
            out,
            "; NumSgprs: {}\n; NumVgprs: {}\n; ScratchSize: {}",
            function.total_sgprs(&self.target),
            usage.vgprs,
            usage.scratch_bytes
        )
    }

    fn write_descriptor(&self, out: &mut String, kernel: &Compiled) -> fmt::Result {
        writeln!(out, "\t.section .rodata,\"a\",@progbits\n\t.p2align 6\n\t.amdhsa_kernel {}", symbol(&kernel.name))?;
        let usage = kernel.usage;
        let counts =
            [("next_free_vgpr", usage.vgprs), ("next_free_sgpr", usage.sgprs), ("reserve_vcc", usage.uses_vcc.into())];
        let sets_flat_scratch = self.target.isa.has(Hardware::FlatScratchSetUp);
        let flat_scratch =
            sets_flat_scratch.then_some(("reserve_flat_scratch", kernel.interface.uses_flat_scratch.into()));
        let has_unified_file = self.target.isa.has(Feature::UnifiedVgprFile);
        let accumulators = has_unified_file.then_some(("accum_offset", usage.accumulator_offset()));
        let fields = kernel.fields(&self.target).into_iter().map(|(name, _, value)| (name, value));
        fields
            .chain(counts)
            .chain(flat_scratch)
            .chain(accumulators)
            .try_for_each(|(name, value)| writeln!(out, "\t\t.amdhsa_{name} {value}"))?;
        writeln!(out, "\t.end_amdhsa_kernel")
    }
}

fn write_bytes(out: &mut String, bytes: &[u8]) -> fmt::Result {
    let (data, zeros) = bytes.split_at(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    for line in data.chunks(16) {
        writeln!(out, "\t.byte {}", line.iter().map(u8::to_string).collect::<Vec<_>>().join(", "))?;
    }
    if zeros.is_empty() { Ok(()) } else { writeln!(out, "\t.zero {}", zeros.len()) }
}

fn write_variable(out: &mut String, variable: &Variable) -> fmt::Result {
    let name = symbol(&variable.name);
    writeln!(
        out,
        "\t.section {}",
        if variable.read_only { ".rodata,\"a\",@progbits" } else { ".data,\"aw\",@progbits" }
    )?;
    if variable.exported {
        writeln!(out, "\t.globl {name}\n\t.protected {name}")?;
    }
    writeln!(out, "\t.p2align {}\n\t.type {name},@object\n{name}:", variable.align.ilog2())?;
    let mut done = 0;
    for (offset, target, addend) in &variable.pointers {
        write_bytes(out, &variable.bytes[done..*offset as usize])?;
        writeln!(out, "\t.quad {}{addend:+}", symbol(target))?;
        done = *offset as usize + 8;
    }
    write_bytes(out, &variable.bytes[done..])?;
    writeln!(out, "\t.size {name}, {}", variable.bytes.len())
}
