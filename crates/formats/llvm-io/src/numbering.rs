//! Numbers handles in the order in which they are first met.

use cranelift_entity::{EntityRef, SecondaryMap};

pub struct Numbering<K: EntityRef> {
    pub numbers: SecondaryMap<K, Option<u32>>,
    pub order: Vec<K>,
}

impl<K: EntityRef> Numbering<K> {
    pub fn new() -> Self {
        Numbering { numbers: SecondaryMap::new(), order: Vec::new() }
    }

    pub fn number(&mut self, key: K) -> u32 {
        *self.numbers[key].get_or_insert_with(|| {
            self.order.push(key);
            self.order.len() as u32 - 1
        })
    }
}
