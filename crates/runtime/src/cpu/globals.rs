//! A module's globals in the host's memory.

use lanewise_base::Result;
use lanewise_kir::{EntityRef, Module, Space};

use crate::Buffer;

pub struct Globals {
    buffers: Vec<Buffer>,
    addresses: Vec<u64>,
}

impl Globals {
    pub fn new(module: &Module) -> Result<Globals> {
        let mut buffers = Vec::new();
        for global in module.globals.values() {
            let size = if global.space == Space::Local { 0 } else { global.size as usize };
            let buffer = Buffer::aligned(size, global.align.bytes() as usize)?;
            buffer.write(&global.data);
            buffers.push(buffer);
        }
        let addresses: Vec<u64> = buffers.iter().map(|buffer| buffer.as_ptr().expose_provenance() as u64).collect();
        for (global, buffer) in module.globals.values().zip(&buffers) {
            for pointer in &global.relocations {
                let address = addresses[pointer.target.index()].wrapping_add_signed(pointer.addend);
                let field = buffer.slice(pointer.offset as usize, pointer.ty.bytes() as usize);
                field.inspect(|field| field.write(&address.to_le_bytes()));
            }
        }
        Ok(Globals { buffers, addresses })
    }

    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    pub fn addresses(&self) -> &[u64] {
        &self.addresses
    }
}
