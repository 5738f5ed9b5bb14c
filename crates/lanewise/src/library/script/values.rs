//! The host's values and allocations, as a script takes them.

use std::sync::{Arc, MutexGuard, Weak};

use lanewise_base::Diagnostic;
use lanewise_renderscript::{DataType, ObjectKind, TypeKind, abi};
use lanewise_runtime::Buffer;
use lanewise_runtime::script::Instance;

use crate::library::allocation::{Cells, InUse};
use crate::library::argument::Given;
use crate::library::element::Layout;
use crate::library::invalid;
use crate::{Error, Result};

fn clashes(instance: &Instance, wanted: &DataType, given: Layout) -> bool {
    match &wanted.kind {
        &TypeKind::Number(scalar, _) => {
            instance.script.reflection.has_exact_types && given.clash_with(scalar).is_some()
        }
        TypeKind::Array(inner, _) => clashes(instance, inner, given),
        TypeKind::Object(_) | TypeKind::Pointer(_) => true,
        TypeKind::Matrix(_) | TypeKind::Struct(_) | TypeKind::Opaque => false,
    }
}

fn spelled(layout: Layout) -> String {
    match (layout.channels(), layout.scalar) {
        (Some((scalar, count)), _) => format!("`{}`", DataType::number(scalar, count)),
        (None, Some(scalar)) => format!("{} bytes of `{}`", layout.bytes, scalar.name()),
        (None, None) => format!("{} bytes", layout.bytes),
    }
}

/// `name` has values of the type `wanted`.
pub fn check_value(instance: &Instance, name: &str, wanted: &DataType, given: Layout) -> Result<()> {
    if given.bytes != wanted.bytes as usize || clashes(instance, wanted, given) {
        return Err(invalid(format!("`{name}` has the type `{wanted}`, not {}", spelled(given))));
    }
    Ok(())
}

/// An allocation that a script knows.
struct Loan {
    handle: u32,
    /// `None` once it is known that the host has dropped it.
    owner: Option<Weak<Cells>>,
    memory: Buffer,
    in_use: Arc<InUse>,
}

/// The objects that the host has made for one script.
#[derive(Default)]
pub struct Lent {
    /// In the order of their locks' addresses, so that two scripts never wait for each other.
    loans: Vec<Loan>,
    /// Those of the last call.
    samplers: Vec<u32>,
}

impl Lent {
    /// Keeps other threads away from every allocation that the script may touch.
    pub fn lock(&self) -> Vec<MutexGuard<'_, ()>> {
        self.loans.iter().map(|loan| loan.in_use.lock()).collect()
    }

    /// Frees what neither the host nor the script can reach any more. Call it before any handle of a call is made.
    pub fn drop_unused(&mut self, instance: &mut Instance) {
        let newly_dropped =
            |loan: &mut Loan| loan.owner.take_if(|owner| owner.strong_count() == 0).map(|_| loan.handle);
        let handles: Vec<u32> =
            self.loans.iter_mut().filter_map(newly_dropped).chain(self.samplers.drain(..)).collect();
        if handles.is_empty() {
            return;
        }
        // Freeing looks for handles in the allocations of structs.
        let in_use = self.lock();
        instance.objects.disown(&handles);
        drop(in_use);
        // A free handle may be another object's by now.
        let memory_of = |handle| instance.objects.get(handle)?.data.as_ref();
        self.loans.retain(|loan| memory_of(loan.handle).is_some_and(|memory| memory.overlaps(&loan.memory)));
    }

    fn handle_of(&mut self, instance: &mut Instance, cells: &Arc<Cells>) -> Result<u32> {
        let place = match self.loans.binary_search_by_key(&Arc::as_ptr(&cells.in_use), |loan| Arc::as_ptr(&loan.in_use))
        {
            Ok(place) => return Ok(self.loans[place].handle),
            Err(place) => place,
        };
        let opaque = DataType { kind: TypeKind::Opaque, bytes: cells.layout.bytes as u32 };
        let ty = cells.layout.channels().map_or(opaque, |(scalar, count)| DataType::number(scalar, count));
        let descriptor = instance.objects.element(&ty).map_err(Error)?.sized(cells.size);
        let descriptor = descriptor.expect("an allocation is within the limit");
        let handle = instance.objects.add(descriptor, Some(cells.memory.clone())).map_err(Error)?;
        let owner = Some(Arc::downgrade(cells));
        self.loans.insert(place, Loan { handle, owner, memory: cells.memory.clone(), in_use: cells.in_use.clone() });
        Ok(handle)
    }

    /// The handle of an allocation whose cells `name` takes as `wanted`. A type of no bytes takes any.
    pub fn cells(&mut self, instance: &mut Instance, name: &str, wanted: &DataType, given: &Given) -> Result<u32> {
        let Given::Allocation(cells) = given else { return Err(invalid(format!("`{name}` takes only allocations"))) };
        if wanted.bytes != 0 {
            check_value(instance, name, wanted, cells.layout)?;
        }
        self.handle_of(instance, cells)
    }

    /// The bytes of a variable or a parameter.
    pub fn encode(&mut self, instance: &mut Instance, name: &str, wanted: &DataType, given: &Given) -> Result<Vec<u8>> {
        let bits = match (&wanted.kind, given) {
            (_, Given::Value(bytes, layout)) => {
                check_value(instance, name, wanted, layout.unwrap_or(Layout { scalar: None, bytes: bytes.len() }))?;
                return Ok(bytes.clone());
            }
            (TypeKind::Object(ObjectKind::Allocation), Given::Allocation(cells)) => {
                self.handle_of(instance, cells)?.into()
            }
            (TypeKind::Object(ObjectKind::Sampler), Given::Sampler(sampler)) => {
                let handle = instance.objects.add(sampler.for_script()?, None).map_err(Error)?;
                self.samplers.push(handle);
                handle.into()
            }
            // A pointer to scalars may walk over the components of vectors.
            (TypeKind::Pointer(pointee), Given::Allocation(cells)) if !clashes(instance, pointee, cells.layout) => {
                let bits = abi::pointer_bits(wanted.bytes, self.handle_of(instance, cells)?, 0);
                bits.ok_or_else(|| Error(Diagnostic::limit("there are too many allocations")))?
            }
            _ => return Err(invalid(format!("`{name}` has the type `{wanted}`, which this value is not"))),
        };
        let mut bytes = u64::to_le_bytes(bits).to_vec();
        bytes.resize(wanted.bytes as usize, 0);
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Allocation, Device, Options, Script, Source, arguments};

    #[test]
    fn an_allocation_lives_as_long_as_the_host_or_a_script_holds_it() {
        let text = "#pragma version(1)\n#pragma rs java_package_name(t)\nrs_allocation table;
            int RS_KERNEL look_up(int in) { return rsGetElementAt_int(table, in); }";
        let device = Device::open("cpu").unwrap();
        let new = || Script::new(&device, &Source::new("t.rs", text), &Options::new()).unwrap();
        let mut scripts = [new(), new()];
        let table = Allocation::from_slice([3], &[2, 0, 1]).unwrap();
        scripts.iter_mut().for_each(|script| script.set("table", &table).unwrap());
        drop(table);
        for _ in 0..20 {
            let frame = Allocation::from_slice([3], &[0, 1, 2]).unwrap();
            scripts.iter_mut().for_each(|script| script.launch("look_up", arguments![&frame, &frame]).unwrap());
            assert_eq!(frame.to_vec().unwrap(), [1, 2, 0]);
            assert!(scripts.iter().all(|script| script.lent.loans.len() == 2));
        }
    }
}
