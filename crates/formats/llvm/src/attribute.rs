//! Attributes of functions, calls, parameters and results. An attribute's name is its keyword.

use std::ops::Index;

use rustc_hash::FxHashMap;

use crate::{Const, Text, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    /// `nounwind`, and the old spellings that later releases replaced, such as `readnone` and `nocapture`
    Flag(&'static str),
    /// `align 4`, `dereferenceable(8)`. `memory`, `captures` and the like hold their bits as bitcode does.
    Int(&'static str, u64),
    /// `byval(T)`
    Type(&'static str, Type),
    /// `range(i32 0, 10)`: two integer constants, the second excluded
    Range(Const, Const),
    /// `initializes((0, 4), (8, 12))`
    Initializes(Vec<(i64, i64)>),
    /// `"key"="value"`
    String(Text, Text),
}

impl Attribute {
    pub fn name(&self) -> &str {
        match self {
            Attribute::Flag(name) | Attribute::Int(name, _) | Attribute::Type(name, _) => name,
            Attribute::Range(..) => "range",
            Attribute::Initializes(_) => "initializes",
            Attribute::String(key, _) => key.as_str(),
        }
    }

    fn is(&self, keyword: &str) -> bool {
        !matches!(self, Attribute::String(..)) && self.name() == keyword
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttributeSet(pub Vec<Attribute>);

impl AttributeSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The attribute with this keyword. String attributes have none: see [`Self::string`].
    pub fn get(&self, keyword: &str) -> Option<&Attribute> {
        self.0.iter().find(|attribute| attribute.is(keyword))
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.get(keyword).is_some()
    }

    pub fn int(&self, keyword: &str) -> Option<u64> {
        if let Attribute::Int(_, value) = self.get(keyword)? { Some(*value) } else { None }
    }

    pub fn ty(&self, keyword: &str) -> Option<Type> {
        if let Attribute::Type(_, ty) = self.get(keyword)? { Some(*ty) } else { None }
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.0.iter().find_map(|attribute| match attribute {
            Attribute::String(name, value) if *name == key => Some(value.as_str()),
            _ => None,
        })
    }

    /// Adds the attribute, in place of any of the same name.
    pub fn insert(&mut self, attribute: Attribute) {
        let same = |old: &&mut Attribute| match (&**old, &attribute) {
            (Attribute::String(old, _), Attribute::String(new, _)) => old == new,
            (_, Attribute::String(..)) => false,
            (old, new) => old.is(new.name()),
        };
        match self.0.iter_mut().find(same) {
            Some(old) => *old = attribute,
            None => self.0.push(attribute),
        }
    }

    pub fn remove(&mut self, keyword: &str) -> Option<Attribute> {
        self.0.iter().position(|attribute| attribute.is(keyword)).map(|index| self.0.remove(index))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttributeList {
    pub function: AttributeSet,
    pub result: AttributeSet,
    /// May be shorter than the list of parameters.
    pub parameters: Vec<AttributeSet>,
}

impl AttributeList {
    pub fn parameter(&self, index: usize) -> &AttributeSet {
        static EMPTY: AttributeSet = AttributeSet(Vec::new());
        self.parameters.get(index).unwrap_or(&EMPTY)
    }

    pub fn parameter_mut(&mut self, index: usize) -> &mut AttributeSet {
        if self.parameters.len() <= index {
            self.parameters.resize_with(index + 1, AttributeSet::default);
        }
        &mut self.parameters[index]
    }

    /// The function's set, the result's, then the parameters'.
    pub fn sets(&self) -> impl Iterator<Item = &AttributeSet> {
        [&self.function, &self.result].into_iter().chain(&self.parameters)
    }

    pub fn sets_mut(&mut self) -> impl Iterator<Item = &mut AttributeSet> {
        [&mut self.function, &mut self.result].into_iter().chain(&mut self.parameters)
    }
}

/// The default is the empty list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttributesId(u32);
cranelift_entity::entity_impl!(AttributesId);

#[derive(Clone, Debug)]
pub struct Attributes {
    lists: Vec<AttributeList>,
    unique: FxHashMap<AttributeList, AttributesId>,
}

impl Default for Attributes {
    fn default() -> Attributes {
        let mut table = Attributes { lists: Vec::new(), unique: FxHashMap::default() };
        table.intern(AttributeList::default());
        table
    }
}

impl Index<AttributesId> for Attributes {
    type Output = AttributeList;

    fn index(&self, id: AttributesId) -> &AttributeList {
        &self.lists[id.0 as usize]
    }
}

impl Attributes {
    pub fn intern(&mut self, mut list: AttributeList) -> AttributesId {
        list.parameters.truncate(list.parameters.iter().rposition(|set| !set.is_empty()).map_or(0, |last| last + 1));
        *self.unique.entry(list).or_insert_with_key(|list| {
            self.lists.push(list.clone());
            AttributesId(self.lists.len() as u32 - 1)
        })
    }

    /// The list `id` with a change.
    pub fn changed(&mut self, id: AttributesId, change: impl FnOnce(&mut AttributeList)) -> AttributesId {
        let mut list = self[id].clone();
        change(&mut list);
        self.intern(list)
    }

    /// Changes every list in place. Lists that become equal keep their separate handles.
    pub fn change_all(&mut self, change: impl FnMut(&mut AttributeList)) {
        self.lists.iter_mut().for_each(change);
        self.unique = self.lists.iter().cloned().zip((0..self.lists.len() as u32).map(AttributesId)).rev().collect();
    }
}
