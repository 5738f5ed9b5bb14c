//! Program binaries, which users store: every later release must read every version.
//!
//! Version 1 is the magic, then little-endian `u32`s for the version and the `cl_program_binary_type`, then fields,
//! each after its length as a `u64`: the build options, and one module for each linked unit. A module is LLVM IR or
//! SPIR-V, so a binary does not depend on the device, the processor or our own IR.

use std::sync::Arc;

use opencl_sys::*;

const MAGIC: &[u8; 8] = b"LANEWISE";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Binary {
    pub kind: cl_program_binary_type,
    pub options: String,
    pub modules: Vec<Arc<[u8]>>,
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Option<&'a [u8]> {
    bytes.split_off(..count)
}

fn take_u32(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_le_bytes(take(bytes, 4)?.try_into().ok()?))
}

fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u64::from_le_bytes(take(bytes, 8)?.try_into().ok()?);
    take(bytes, length.try_into().ok()?)
}

impl Binary {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes(), &self.kind.to_le_bytes()].concat();
        for field in [self.options.as_bytes()].into_iter().chain(self.modules.iter().map(|module| &**module)) {
            bytes.extend((field.len() as u64).to_le_bytes());
            bytes.extend(field);
        }
        bytes
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Option<Binary> {
        let bytes = &mut bytes;
        (take(bytes, MAGIC.len())? == MAGIC && take_u32(bytes)? == VERSION).then_some(())?;
        let kind = take_u32(bytes)?;
        let options = String::from_utf8(take_field(bytes)?.to_vec()).ok()?;
        let mut modules = vec![take_field(bytes)?.into()];
        while !bytes.is_empty() {
            modules.push(take_field(bytes)?.into());
        }
        let kinds =
            [CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_PROGRAM_BINARY_TYPE_LIBRARY, CL_PROGRAM_BINARY_TYPE_EXECUTABLE];
        kinds.contains(&kind).then_some(Binary { kind, options, modules })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_VERSION: &[u8] = b"LANEWISE\x01\0\0\0\x04\0\0\0\x02\0\0\0\0\0\0\0-w\x03\0\0\0\0\0\0\0; m";

    #[test]
    fn the_first_version_opens() {
        let modules = vec![b"; m".as_slice().into()];
        let binary = Binary { kind: CL_PROGRAM_BINARY_TYPE_EXECUTABLE, options: "-w".into(), modules };
        assert_eq!(Binary::from_bytes(FIRST_VERSION).as_ref(), Some(&binary));
        assert_eq!(Binary::from_bytes(&binary.to_bytes()), Some(binary));
    }

    #[test]
    fn a_cut_binary_is_refused() {
        assert!((0..FIRST_VERSION.len()).all(|length| Binary::from_bytes(&FIRST_VERSION[..length]).is_none()));
    }
}
